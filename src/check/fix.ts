import { compareChartVersions } from "../charts/chart-version.ts";
import { type LockTime, updateLock } from "../charts/lock.ts";
import type { BumpReason } from "../charts/next-version.ts";
import { graded } from "../config/review.ts";
import type { Config } from "../config/schema.ts";
import { Draft } from "../model/draft.ts";
import { distinct, type Finding } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { hasFailed, type Plan } from "../model/plan.ts";
import type { RuleName } from "../model/rule-names.ts";
import type { FileTree } from "../model/tree.ts";
import type { Level } from "../model/version.ts";
import { finishPlan, orFailure, type TargetEdits } from "../plan/assemble.ts";
import type { PlanContext } from "../plan/context.ts";
import { addEnsured } from "../plan/ensure.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { type ChangedChart, changedCharts } from "./changed-charts.ts";
import { CheckContext, type CheckOptions } from "./context.ts";
import { packageChanges } from "./package-changes.ts";
import { buildTagMends, buildTagMismatch } from "./rules/buildtag-mismatch.ts";
import { staleChartVersions } from "./rules/chart-version-stale.ts";
import { lockStale, staleLock } from "./rules/lock-stale.ts";

export interface FixOptions extends Omit<CheckOptions, "within"> {
  time: LockTime;
  /** A person's word on how far every changed chart moves. */
  level?: Level;
  title?: string;
}

/** Applies `ensure`, and mends BuildTags, locks, repeated versions and, given a base, missing bumps. */
export function planFix(planContext: PlanContext, options: FixOptions): Promise<Plan> {
  return orFailure(async () => {
    const moved = await addEnsured(planContext);
    await mendCharts(moved.draft, planContext.config, options);
    const released =
      options.base && (await addBumps(moved, planContext.config, options.base, options));
    const plan = await finishPlan(planContext, moved, { ...options, released });
    if (hasFailed(plan)) return plan;
    const left = await unmended(moved.draft, planContext.config);
    return { ...plan, findings: distinct([...plan.findings, ...left]) };
  });
}

function isOn({ review }: Config, rule: RuleName): boolean {
  return review.rules[rule] !== "off";
}

/** These bring a chart in line with its own version, so they are no reason to raise it. */
async function mendCharts(draft: Draft, config: Config, { base, time }: FixOptions): Promise<void> {
  const context = new CheckContext(draft.snapshot(), config, { base });
  for (const chart of await context.charts()) {
    await context.attempt(chart.file, async () => {
      if (isOn(config, "buildtag-mismatch"))
        await draft.edit(chart.file, await buildTagMends(context, chart));
      const stale = isOn(config, "lock-stale") ? await staleLock(context, chart) : undefined;
      if (stale?.versions)
        await updateLock(draft, chart.folder, time, (_, at) => stale.versions?.[at]);
    });
  }
  if (!isOn(config, "chart-version-stale")) return;
  const repeats = await staleChartVersions(new CheckContext(draft.snapshot(), config));
  for (const [file, own] of groupBy(repeats, ({ repeat }) => repeat.file))
    await draft.edit(
      file,
      own.map(({ stale }) => stale.edit),
    );
}

/** Gives each chart that lacks its bump a reason, and returns the tree to raise it from. */
async function addBumps(
  { draft, reasons }: TargetEdits,
  config: Config,
  base: FileTree,
  { changed, level }: FixOptions,
): Promise<FileTree> {
  if (!isOn(config, "version-not-bumped")) return base;
  const mended = (await draft.changes()).map(({ path }) => path);
  const options = { base, changed: changed && [...changed, ...mended] };
  const context = new CheckContext(draft.snapshot(), config, options);
  const charts = await changedCharts(context, context.base ?? base);
  const released = new Draft(base);
  const add = ({ chart }: ChangedChart, reason: BumpReason): void => {
    reasons.set(chart.file, [...(reasons.get(chart.file) ?? []), reason]);
  };
  for (const entry of charts) {
    if (entry.isUnbumped || level) add(entry, { bump: "patch" });
    // A subchart that a person has raised stays as it is, but pins and locks must follow it.
    for (const subchart of entry.subcharts) add(subchart, { bump: "none" });
    const { chart, released: old } = entry;
    // A person who changed only the `+up` keeps theirs.
    if (old && old.version !== chart.version && !compareChartVersions(old.version, chart.version)) {
      await released.edit(old.file, [setScalar(old.versionNode, chart.version)]);
    }
  }
  const packages = await packageChanges(context, context.base ?? base);
  if (!level && !packages.some(({ isUnbumped }) => isUnbumped)) return released;
  for (const { found, files, isUnbumped } of packages) {
    const reason: BumpReason = { bump: isUnbumped || level ? "patch" : "none" };
    for (const file of [found.file, ...files])
      reasons.set(file, [...(reasons.get(file) ?? []), reason]);
  }
  return released;
}

/** What only Helm or a person can mend, and charts that cannot be read, stop no other mending. */
async function unmended(draft: Draft, config: Config): Promise<Finding[]> {
  const context = new CheckContext(draft.snapshot(), config);
  const left = [...(await lockStale(context)), ...(await buildTagMismatch(context))];
  return graded([...context.faults, ...left], config.review).map((found) =>
    found.severity === "error" ? { ...found, severity: "warning" } : found,
  );
}
