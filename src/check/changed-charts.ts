import { posix } from "node:path";
import { type Chart, readChart } from "../charts/chart.ts";
import { compareChartVersions, isPlaceholder } from "../charts/chart-version.ts";
import { localDependents } from "../charts/dependencies.ts";
import { packageAround } from "../charts/package-layout.ts";
import { mayKeepVersion } from "../config/upstream.ts";
import { ifReadable } from "../model/finding.ts";

import { type FileTree, isWithin } from "../model/tree.ts";
import { chartBumps } from "../plan/assemble.ts";
import { PlanContext } from "../plan/context.ts";
import { withoutBom } from "../text/lines.ts";
import { NO_UPSTREAMS } from "../upstreams/offline.ts";
import type { CheckContext } from "./context.ts";
import { readableReferences } from "./rules/version-drift.ts";

/** A chart whose archive would differ from the base's. */
export interface ChangedChart {
  chart: Chart;
  /** The chart on the base, unless it is new. */
  released: Chart | undefined;
  /** The changed files that it holds, outside other charts of ours. */
  files: string[];
  /** The changed charts that it contains or depends on by `file://`. */
  subcharts: ChangedChart[];
  /** Its version must exceed the base's, and does not. */
  isUnbumped: boolean;
}

/** What a bump writes beside its targets' own files. */
const FOLLOWS = /(^|\/)(README\.md|(Chart|requirements)\.lock|charts\/[^/]+\.tgz)$/;

export async function changedCharts(
  context: CheckContext,
  base: FileTree,
): Promise<ChangedChart[]> {
  const changed = new Map<string, ChangedChart>();
  const entryFor = async (folder: string | undefined): Promise<ChangedChart | undefined> => {
    const chart = folder === undefined ? undefined : await context.chart(folder);
    if (!chart || changed.has(chart.folder)) return chart && changed.get(chart.folder);
    const released = await ifReadable(() => readChart(base, chart.folder));
    changed.set(chart.folder, { chart, released, files: [], subcharts: [], isUnbumped: false });
    return changed.get(chart.folder);
  };
  for (const path of new Set(context.changed ?? [...context.tree.paths(), ...base.paths()])) {
    const folder = await holderOf(context, path);
    if (folder && (await differsFromBase(context, base, path)))
      (await entryFor(folder))?.files.push(path);
  }
  const dependents = await context.attempt(".", () => localDependents(context.tree));
  // The map grows as it is walked, so that parents of parents are reached.
  for (const [folder, subchart] of changed) {
    const around = await holderOf(context, subchart.chart.file, folder);
    for (const parent of new Set([around, ...(dependents?.get(folder) ?? [])])) {
      if (parent !== folder) (await entryFor(parent))?.subcharts.push(subchart);
    }
  }
  const counts = await countsAsChanged(context);
  for (const entry of changed.values()) {
    const { chart, released } = entry;
    const isRaised = !released || compareChartVersions(chart.version, released.version) > 0;
    const { folders } = context.planContext.packages;
    // There, package.yaml has the version to raise.
    const packaged = await ifReadable(() => packageAround(context.tree, chart.file, folders));
    entry.isUnbumped = !isRaised && !packaged && !isPlaceholder(chart.version) && counts(entry);
  }
  return [...changed.values()];
}

/** The nearest chart of ours around a path, if it packages that path. */
async function holderOf(
  context: CheckContext,
  path: string,
  except?: string,
): Promise<string | undefined> {
  for (const folder of context.chartsAround(path)) {
    if (folder === except || (await context.isForeign(folder))) continue;
    return (await context.isPackaged(path, folder)) ? folder : undefined;
  }
  return undefined;
}

export async function differsFromBase(
  context: CheckContext,
  base: FileTree,
  path: string,
): Promise<boolean> {
  const before = (await ifReadable(() => base.read(path)))?.bytes;
  const after = (await ifReadable(() => context.tree.read(path)))?.bytes;
  if (!before || !after) return before !== after;
  if (posix.basename(path) !== "Chart.yaml") return !before.equals(after);
  // Packaging writes Chart.yaml anew, without its comments.
  const data = (bytes: Buffer): string => withoutBom(`${bytes}`).replace(/^#.*\r?\n?|\r/gm, "");
  return data(before) !== data(after);
}

/** What `bump: none` covers, for a chart or for an upstream's files, needs no new version. */
async function countsAsChanged(context: CheckContext): Promise<(entry: ChangedChart) => boolean> {
  const bumpOf = chartBumps(context.config);
  const exempt = new Set<string>();
  const copies: string[] = [];
  for (const followed of context.planContext.followed.values()) {
    if (!mayKeepVersion(followed.config)) continue;
    for (const { file } of await readableReferences(context, followed)) exempt.add(file);
    copies.push(...followed.config.updates.flatMap(({ vendors }) => vendors ?? []));
  }
  // The context leaves discovered upstreams out, since the change may have removed their places.
  const whole = new PlanContext(context.tree, context.config, NO_UPSTREAMS);
  for (const followed of whole.followed.values()) {
    if (!followed.config.isDiscovered || !mayKeepVersion(followed.config)) continue;
    for (const { file } of (await ifReadable(followed.references)) ?? []) exempt.add(file);
  }
  const isExempt = (file: string): boolean =>
    exempt.has(file) || copies.some((folder) => isWithin(file, folder));
  const counts = (entry: ChangedChart, seen: Set<ChangedChart>): boolean => {
    if (seen.has(entry)) return false;
    seen.add(entry);
    const { chart, released, files, subcharts } = entry;
    const own = files.filter((file) => !isExempt(file));
    return (
      own.some((file) => own.length === files.length || !FOLLOWS.test(file)) ||
      (files.length > 0 && chart.version !== released?.version) ||
      (bumpOf(chart.folder) ?? "none") !== "none" ||
      subcharts.some((subchart) => counts(subchart, seen))
    );
  };
  return (entry) => bumpOf(entry.chart.folder) !== "none" && counts(entry, new Set());
}
