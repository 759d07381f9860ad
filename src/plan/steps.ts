import { chartsToBump, raiseVersions } from "../charts/bump.ts";
import { chartFile } from "../charts/chart.ts";
import { updateReadme } from "../charts/helm-docs.ts";
import type { BumpReason } from "../charts/next-version.ts";
import { followSubcharts, repackArchives } from "../charts/parents.ts";
import type { Draft } from "../model/draft.ts";
import type { ChartChange } from "../model/plan.ts";
import { freezeBuilt, packagesToRevise, withLocalCharts } from "./changed-packages.ts";
import type { PackageStepContext } from "./package-steps.ts";

export interface PlanStepContext extends PackageStepContext {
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

const packageSteps = (): Promise<typeof import("./package-steps.ts")> =>
  import("./package-steps.ts");

const localPackages: PlanStep = async (draft, _changed, context) => {
  if (context.changedPackages.length > 0)
    await (await packageSteps()).followLocalCharts(draft, context);
  return [];
};

const packageVersions: PlanStep = async (draft, _changed, context) =>
  context.changedPackages.length > 0 ? (await packageSteps()).revisePackages(draft, context) : [];

const builtCharts: PlanStep = async (draft, changed, context) => {
  if (context.changedPackages.length > 0)
    await (await packageSteps()).buildPackages(draft, changed, context);
  return [];
};

/** An archive holds its chart's version, lock and README, so it is packed after them. */
const PLAN_STEPS: readonly PlanStep[] = [
  chartVersions,
  localPackages,
  locks,
  readmes,
  archives,
  packageVersions,
  builtCharts,
];

/** Does all that follows the targets' edits, and gives the versions that were raised. */
export async function runPlanSteps(
  draft: Draft,
  options: Omit<PackageStepContext, "changedPackages">,
): Promise<ChartChange[]> {
  const context = await stepContext(draft, options);
  const changed: ChartChange[] = [];
  for (const step of PLAN_STEPS) changed.push(...(await step(draft, changed, context)));
  return changed.filter(isRaised).sort((a, b) => (a.path < b.path ? -1 : 1));
}

async function stepContext(
  draft: Draft,
  options: Omit<PackageStepContext, "changedPackages">,
): Promise<PlanStepContext> {
  const own = await freezeBuilt(draft, options.reasons);
  const direct = await chartsToBump(draft, { ...options, reasons: own });
  // A package's chart may depend by `file://` on one that is in no package.
  const inCharts = [...direct].map(([folder, why]) => [chartFile(folder), why] as const);
  const changedPackages = await packagesToRevise(
    draft,
    [...own, ...inCharts],
    options.packages.folders,
  );
  if (changedPackages.length === 0)
    return { ...options, reasons: own, changedPackages, charts: direct };
  const reasons = await withLocalCharts(draft, own, changedPackages);
  const context = { ...options, reasons, changedPackages };
  const settled = await (await packageSteps()).takeImageVersions(draft, context);
  return { ...context, settled, charts: await chartsToBump(draft, context) };
}

function isRaised({ from, to }: ChartChange): boolean {
  return from !== to;
}

function byFolder(changes: readonly ChartChange[]): Map<string, ChartChange> {
  return new Map(changes.map((change) => [change.path, change]));
}
