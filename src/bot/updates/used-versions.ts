import { posix } from "node:path";
import { chartFile } from "../../charts/chart.ts";
import { Draft } from "../../model/draft.ts";
import type { Plan } from "../../model/plan.ts";
import { type FileTree, readYaml } from "../../model/tree.ts";
import type { PlanContext } from "../../plan/context.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";

/** The chart version that a line of a Chart.yaml gives. */
export function versionOn(line: string): string | undefined {
  return /^version:\s*["']?([^\s"']+)/.exec(line)?.[1];
}

/** A package keeps its chart's version in its package.yaml. */
export async function versionFile(tree: FileTree, folder: string): Promise<string> {
  return (await tree.read(chartFile(folder)))
    ? chartFile(folder)
    : posix.join(folder, "package.yaml");
}

/**
 * Plans so that no chart takes a version that the base has held before, as it has after a revert.
 * `plan` raises versions from those of the context that it is given.
 */
export async function skipUsedVersions(
  repo: RepoContext,
  base: BaseBranch,
  plan: (released: PlanContext) => Promise<Plan>,
): Promise<Plan> {
  const released = new Draft(base.planContext.tree);
  const held = new Map<string, string>();
  for (
    let made = await plan(base.planContext);
    ;
    made = await plan(repo.planContextLike(base, released))
  ) {
    let isUsed = false;
    for (const { path, from, to } of made.charts) {
      if (!held.has(path)) held.set(path, from);
      const file = await versionFile(released, path);
      const lines = await repo.services.clone.linesOnceHeld(base.tip, file);
      if (!lines.some((line) => versionOn(line) === to)) continue;
      const node = (await readYaml(released, file)).root.get("version");
      if (node && (await released.edit(file, [setScalar(node, to)]))) isUsed = true;
    }
    if (isUsed) continue;
    const charts = made.charts.map((chart) => ({
      ...chart,
      from: held.get(chart.path) ?? chart.from,
    }));
    return { ...made, charts };
  }
}
