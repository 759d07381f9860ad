import { chartFile, readChart } from "../../charts/chart.ts";
import { Draft } from "../../model/draft.ts";
import type { Plan } from "../../model/plan.ts";
import type { Survey } from "../../plan/survey.ts";
import { setScalar } from "../../text/yaml-splice.ts";
import type { Base, Visit } from "../visit.ts";

/** The chart version that a line of a Chart.yaml gives. */
export function versionOn(line: string): string | undefined {
  return /^version:\s*["']?([^\s"']+)/.exec(line)?.[1];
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
      const lines = await visit.access.clone.linesOnceHeld(base.tip, chartFile(path));
      if (!lines.some((line) => versionOn(line) === to)) continue;
      const { file, versionNode } = await readChart(released, path);
      if (await released.edit(file, [setScalar(versionNode, to)])) isSpent = true;
    }
    if (isSpent) continue;
    const charts = made.charts.map((chart) => ({
      ...chart,
      from: held.get(chart.path) ?? chart.from,
    }));
    return { ...made, charts };
  }
}
