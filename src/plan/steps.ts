import { type BumpOptions, chartsToBump, raiseVersions } from "../charts/bump.ts";
import { chartFile } from "../charts/chart.ts";
import { updateReadme } from "../charts/helm-docs.ts";
import type { BumpReason } from "../charts/next-version.ts";
import { revisePackages } from "../charts/package-version.ts";
import { followSubcharts, repackArchives } from "../charts/parents.ts";
import type { Draft } from "../model/draft.ts";
import type { ChartChange } from "../model/plan.ts";

export interface PlanStepContext extends BumpOptions {
  /** By folder, the charts that hold a changed file or depend on one that does, and why. */
  charts: ReadonlyMap<string, readonly BumpReason[]>;
}

/**
 * Edits the draft for what earlier steps have `changed`, and returns the versions that it has itself
 * decided. It throws a Refusal to fail the plan. Equal input must give equal bytes.
 */
export type PlanStep = (
  draft: Draft,
  changed: readonly ChartChange[],
  context: PlanStepContext,
) => Promise<ChartChange[]>;

const chartVersions: PlanStep = (draft, _changed, context) =>
  raiseVersions(draft, context.charts, context);

const locks: PlanStep = async (draft, changed, { vendored, time }) => {
  const raised = byFolder(changed.filter(isRaised));
  for (const { path } of changed) {
    if (!vendored.includes(path)) await followSubcharts(draft, path, raised, time);
  }
  return [];
};

const readmes: PlanStep = async (draft, changed, { released }) => {
  for (const { path } of changed) {
    // On a branch, a row may show what was released or what an earlier move left there.
    for (const before of new Set([released, draft.base])) {
      if (await before.read(chartFile(path))) await updateReadme(draft, before, path);
    }
  }
  return [];
};

const archives: PlanStep = async (draft, changed, context) => {
  await repackArchives(draft, context, byFolder(changed));
  return [];
};

const packageVersions: PlanStep = (draft, _changed, context) => {
  const inCharts = [...context.charts].map(([folder, why]) => [chartFile(folder), why] as const);
  return revisePackages(draft, [...context.reasons, ...inCharts], context);
};

/** An archive holds its chart's version, lock and README, so it is packed after them. */
const PLAN_STEPS: readonly PlanStep[] = [chartVersions, locks, readmes, archives, packageVersions];

/** Does all that follows the targets' edits, and gives the versions that were raised. */
export async function runPlanSteps(draft: Draft, options: BumpOptions): Promise<ChartChange[]> {
  const context = { ...options, charts: await chartsToBump(draft, options) };
  const changed: ChartChange[] = [];
  for (const step of PLAN_STEPS) changed.push(...(await step(draft, changed, context)));
  return changed.filter(isRaised).sort((a, b) => (a.path < b.path ? -1 : 1));
}

function isRaised({ from, to }: ChartChange): boolean {
  return from !== to;
}

function byFolder(changes: readonly ChartChange[]): Map<string, ChartChange> {
  return new Map(changes.map((change) => [change.path, change]));
}
