import type { Draft } from "../model/draft.ts";
import { Refusal } from "../model/finding.ts";
import type { ChartChange } from "../model/plan.ts";
import { type FileTree, isWithin } from "../model/tree.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { moveBuildTags } from "./build-tags.ts";
import { describeChanges } from "./changes-annotation.ts";
import { type Chart, chartFile, chartsAround, readChart } from "./chart.ts";
import { localDependents } from "./dependencies.ts";
import type { LockTime } from "./lock.ts";
import { type BumpReason, nextVersion, type VersionRules } from "./next-version.ts";
import { packageAround } from "./package-layout.ts";
import { nameBase, type VendoredBase } from "./vendored.ts";

export interface BumpOptions extends VersionRules {
  /** The folders that `package` targets name. */
  packages: { folders: readonly string[] };
  /** The folders of the charts that have taken an image's version, and are not raised as well. */
  settled?: ReadonlySet<string>;
  /** The tree whose chart versions are taken as released. */
  released: FileTree;
  /** Why each changed file changed. */
  reasons: ReadonlyMap<string, readonly BumpReason[]>;
  /** The folders of vendored charts, whose subcharts and lock are their upstream's. */
  vendored: readonly string[];
  time: LockTime;
  /** What changed, where no move says so. */
  title?: string;
  copyOf(folder: string): Promise<VendoredBase | undefined>;
}

/** Writes each changed chart's version, BuildTags and list of changes. A version may stay. */
export async function raiseVersions(
  draft: Draft,
  changed: ReadonlyMap<string, readonly BumpReason[]>,
  options: BumpOptions,
): Promise<ChartChange[]> {
  const changes: ChartChange[] = [];
  for (const [folder, reasons] of changed) {
    if (!(await options.released.read(chartFile(folder)))) continue;
    const [old, chart] = [
      await readChart(options.released, folder),
      await readChart(draft, folder),
    ];
    const copy = await options.copyOf(folder);
    const packaged = await packageAround(draft, chart.file, options.packages.folders);
    const stays = packaged?.chart === folder || options.settled?.has(folder);
    const to = stays ? chart.version : nextVersion(old, chart, reasons, options, copy);
    await refuseOverwrite(draft.base, chart, to);
    const moves = [...new Set(reasons.flatMap(({ move }) => move ?? []))];
    await draft.edit(chart.file, [
      ...(to === chart.version ? [] : [setScalar(chart.versionNode, to)]),
      ...moveBuildTags(chart.root.file.text, [old.version, chart.version], to),
      ...describeChanges(chart, old, moves, to === old.version ? undefined : options.title),
    ]);
    if (copy) await nameBase(draft, folder, copy);
    changes.push({ path: folder, name: chart.name, from: old.version, to });
  }
  return changes;
}

/** A target can reach the chart's own version: by its path, or through an anchor. */
async function refuseOverwrite(before: FileTree, chart: Chart, to: string): Promise<void> {
  if (to === chart.version || !(await before.read(chart.file))) return;
  if ((await readChart(before, chart.folder)).version === chart.version) return;
  const reason = `a target sets the chart's version to ${chart.version}, but its \`bump\` gives ${to}; use \`bump: upstream\`.`;
  throw new Refusal("chart-invalid", reason, { file: chart.file, line: chart.versionNode.line });
}

/** The charts that hold a changed file, and all that contain or depend on those. */
export async function chartsToBump(
  tree: FileTree,
  options: BumpOptions,
): Promise<Map<string, BumpReason[]>> {
  const ours = async (path: string): Promise<string[]> =>
    (await chartsAround(tree, path))
      .filter(
        (folder) => !options.vendored.some((copy) => folder !== copy && isWithin(folder, copy)),
      )
      .slice(0, 1);
  const pending: [string, BumpReason][] = [];
  for (const [path, reasons] of options.reasons) {
    // A Chart.yaml among a package's changes, or left from preparing it, is no chart of ours.
    const packaged = await packageAround(tree, path, options.packages.folders);
    if (packaged && !packaged.isLocal) continue;
    for (const folder of await ours(path))
      pending.push(...reasons.map((reason): [string, BumpReason] => [folder, reason]));
  }
  const dependents = pending.length > 0 ? await localDependents(tree) : undefined;
  const changed = new Map<string, BumpReason[]>();
  for (const [folder, reason] of pending) {
    const known = changed.get(folder) ?? [];
    if (known.some(({ move, bump }) => move === reason.move && bump === reason.bump)) continue;
    changed.set(folder, [...known, reason]);
    // Only the chart that packages an upstream can take its version.
    const passedOn: BumpReason = {
      move: reason.move,
      bump: reason.bump === "upstream" ? "follow" : reason.bump,
    };
    for (const dependent of [...(await ours(folder)), ...(dependents?.get(folder) ?? [])])
      pending.push([dependent, passedOn]);
  }
  return changed;
}
