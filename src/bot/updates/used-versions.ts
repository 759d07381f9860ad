import { posix } from "node:path";
import { chartFile } from "../../charts/chart.ts";
import { Draft } from "../../model/draft.ts";
import type { Plan } from "../../model/plan.ts";
import { type FileTree, readYaml } from "../../model/tree.ts";
import type { Survey } from "../../plan/context.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import type { Base, Visit } from "../repo/context.ts";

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
 * `plan` raises versions from those of the survey that it is given.
 */
export async function pastSpentVersions(
  visit: Visit,
  base: Base,
  plan: (released: Survey) => Promise<Plan>,
): Promise<Plan> {
  const released = new Draft(base.survey.tree);
  const held = new Map<string, string>();
  for (let made = await plan(base.survey); ; made = await plan(visit.surveyLike(base, released))) {
    let isSpent = false;
    for (const { path, from, to } of made.charts) {
      if (!held.has(path)) held.set(path, from);
      const file = await versionFile(released, path);
      const lines = await visit.access.clone.linesOnceHeld(base.tip, file);
      if (!lines.some((line) => versionOn(line) === to)) continue;
      const node = (await readYaml(released, file)).root.get("version");
      if (node && (await released.edit(file, [setScalar(node, to)]))) isSpent = true;
    }
    if (isSpent) continue;
    const charts = made.charts.map((chart) => ({
      ...chart,
      from: held.get(chart.path) ?? chart.from,
    }));
    return { ...made, charts };
  }
}
