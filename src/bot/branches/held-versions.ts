import { chartFile, readChart } from "../../charts/chart.ts";
import type { Commit } from "../../git/commit-log.ts";
import { ifReadable } from "../../model/finding.ts";
import type { ChartChange, Plan } from "../../model/plan.ts";
import type { FileTree } from "../../model/tree.ts";
import type { RepoContext } from "../repo/context.ts";
import { versionOn } from "../updates/used-versions.ts";

/** A plan, with the chart versions that a branch which people have worked on holds instead. */
export async function withHeldVersions(
  { services: { clone } }: RepoContext,
  plan: Plan,
  held: FileTree,
  theirs: readonly Commit[],
): Promise<Plan> {
  const isSetByHand = async (file: string, version: string): Promise<boolean> => {
    for (const {
      id,
      parents: [parent],
    } of theirs) {
      const lines = parent ? await clone.linesAdded(parent, id, file) : [];
      if (lines.some((line) => versionOn(line) === version)) return true;
    }
    return false;
  };
  const charts: ChartChange[] = [];
  for (const chart of plan.charts) {
    const file = chartFile(chart.path);
    // A package's version is not the one in its Chart.yaml.
    const planned = plan.changes.find(({ path }) => path === file)?.after?.bytes.toString() ?? "";
    const isOwn = planned.split("\n").some((line) => versionOn(line) === chart.to);
    const to = isOwn && (await ifReadable(() => readChart(held, chart.path)))?.version;
    charts.push(
      to && to !== chart.to ? { ...chart, to, isByHand: await isSetByHand(file, to) } : chart,
    );
  }
  return { ...plan, charts };
}
