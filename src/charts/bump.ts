import { posix } from "node:path";
import type { Draft } from "../model/draft.ts";
import { Refusal } from "../model/finding.ts";
import type { ChartChange } from "../model/plan.ts";
import { type FileTree, isWithin } from "../model/tree.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { moveBuildTags } from "./build-tags.ts";
import { describeMoves } from "./changes-annotation.ts";
import { type Chart, chartFile, chartsAround, readChart } from "./chart.ts";
import {
  type Dependency,
  declaredDependencies,
  localDependents,
  localFolder,
} from "./dependencies.ts";
import { updateReadme } from "./helm-docs.ts";
import { fits, type LockTime, updateLock } from "./lock.ts";
import { type BumpReason, nextVersion } from "./next-version.ts";
import { type PackageRules, packageAround, revisePackages } from "./package-version.ts";
import { movedPin } from "./pin.ts";
import { committedArchives } from "./subcharts.ts";
import { nameBase, type VendoredBase } from "./vendored.ts";

export interface BumpOptions extends PackageRules {
  /** The tree whose chart versions are taken as released. */
  released: FileTree;
  /** Why each changed file changed. */
  causes: ReadonlyMap<string, readonly BumpReason[]>;
  /** The folders of vendored charts, whose subcharts and lock are their upstream's. */
  vendored: readonly string[];
  time: LockTime;
  copyOf(folder: string): Promise<VendoredBase | undefined>;
}

/** Does all that follows for changed charts: versions, BuildTags, dependents, changes, README. */
export async function bumpCharts(draft: Draft, options: BumpOptions): Promise<ChartChange[]> {
  const changed = await changedCharts(draft, options);
  const changes = new Map<string, ChartChange>();
  for (const [folder, causes] of changed) {
    if (!(await options.released.read(chartFile(folder)))) continue;
    const [old, chart] = [
      await readChart(options.released, folder),
      await readChart(draft, folder),
    ];
    const copy = await options.copyOf(folder);
    const packaged = await packageAround(draft, chart.file, options.packages.folders);
    const to =
      packaged?.chart === folder ? chart.version : nextVersion(old, chart, causes, options, copy);
    await refuseOverwrite(draft.base, chart, to);
    const moves = [...new Set(causes.flatMap(({ move }) => move ?? []))];
    await draft.edit(chart.file, [
      ...(to === chart.version ? [] : [setScalar(chart.versionNode, to)]),
      ...moveBuildTags(chart.root.file.text, [old.version, chart.version], to),
      ...describeMoves(chart, old, moves),
    ]);
    if (copy) await nameBase(draft, folder, copy);
    changes.set(folder, { path: folder, name: chart.name, from: old.version, to });
  }
  const raised = new Map([...changes].filter(([, { from, to }]) => from !== to));
  for (const folder of changes.keys()) {
    if (!options.vendored.includes(folder))
      await followSubcharts(draft, folder, raised, options.time);
    // On a branch, a row may show what was released or what an earlier move left there.
    for (const before of new Set([options.released, draft.base])) {
      if (await before.read(chartFile(folder))) await updateReadme(draft, before, folder);
    }
  }
  await repackArchives(draft, options, changes);
  const inCharts = [...changed].map(([folder, causes]) => [chartFile(folder), causes] as const);
  const packages = await revisePackages(draft, [...options.causes, ...inCharts], options);
  return [...raised.values(), ...packages].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** A target can reach the chart's own version: by its path, or through an anchor. */
async function refuseOverwrite(before: FileTree, chart: Chart, to: string): Promise<void> {
  if (to === chart.version || !(await before.read(chart.file))) return;
  if ((await readChart(before, chart.folder)).version === chart.version) return;
  const reason = `a target sets the chart's version to ${chart.version}, but its \`bump\` gives ${to}; use \`bump: upstream\`.`;
  throw new Refusal("chart-invalid", reason, { file: chart.file, line: chart.versionNode.line });
}

/** The charts that hold a changed file, and all that contain or depend on those. */
async function changedCharts(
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
  for (const [path, causes] of options.causes) {
    // A Chart.yaml among a package's changes, or left from preparing it, is no chart of ours.
    const packaged = await packageAround(tree, path, options.packages.folders);
    if (packaged && !packaged.isLocal) continue;
    for (const folder of await ours(path))
      pending.push(...causes.map((cause): [string, BumpReason] => [folder, cause]));
  }
  const dependents = pending.length > 0 ? await localDependents(tree) : undefined;
  const changed = new Map<string, BumpReason[]>();
  for (const [folder, cause] of pending) {
    const known = changed.get(folder) ?? [];
    if (known.some(({ move, bump }) => move === cause.move && bump === cause.bump)) continue;
    changed.set(folder, [...known, cause]);
    // Only the chart that packages an upstream can take its version.
    const passedOn: BumpReason = {
      move: cause.move,
      bump: cause.bump === "upstream" ? "follow" : cause.bump,
    };
    for (const user of [...(await ours(folder)), ...(dependents?.get(folder) ?? [])])
      pending.push([user, passedOn]);
  }
  return changed;
}

async function followSubcharts(
  draft: Draft,
  folder: string,
  raised: ReadonlyMap<string, ChartChange>,
  time: LockTime,
): Promise<void> {
  const subcharts = posix.join(folder, "charts");
  const changeOf = ({ name, repository }: Dependency): ChartChange | undefined => {
    const local = localFolder(folder, repository);
    if (local) return raised.get(local);
    return [...raised.values()].find(
      (change) => change.name === name && posix.dirname(change.path) === subcharts,
    );
  };
  const { file, dependencies } = await declaredDependencies(draft, folder);
  const moved = dependencies.flatMap((dependency) => {
    const change = changeOf(dependency);
    return change ? [{ dependency, change }] : [];
  });
  const edits = moved.flatMap(({ dependency, change }) => {
    const node = dependency.node.get("version");
    const isStale = dependency.version === change.from || !fits(change.to, dependency.version);
    if (!node || !isStale) return [];
    const pin = dependency.version === change.from ? change.to : movedPin(dependency, change.to);
    return [setScalar(node, pin)];
  });
  await draft.edit(file, edits);
  if (edits.length > 0 || moved.some(({ dependency }) => dependency.repository)) {
    await updateLock(draft, folder, time, (dependency) => changeOf(dependency)?.to);
  }
}

/** Helm installs a committed archive whatever the pin says. One may go into another, so inner first. */
async function repackArchives(
  draft: Draft,
  { released, vendored }: BumpOptions,
  changed: ReadonlyMap<string, ChartChange>,
): Promise<void> {
  const done = new Set(vendored);
  const repackFor = async (user: string): Promise<void> => {
    if (done.has(user)) return;
    done.add(user);
    const { dependencies } = await declaredDependencies(draft, user);
    const folders = dependencies.map(
      ({ name, repository }) => localFolder(user, repository) ?? posix.join(user, "charts", name),
    );
    for (const folder of new Set(folders)) {
      const change = changed.get(folder);
      const archives = change ? committedArchives(draft, user, change.name) : [];
      if (!change || archives.length === 0) continue;
      for (const inner of changed.keys()) {
        if (inner === change.path || isWithin(inner, change.path)) await repackFor(inner);
      }
      const { repack } = await import("./repack.ts");
      await repack(draft, released, { user, folder: change.path, archives });
    }
  };
  for (const user of changed.keys()) await repackFor(user);
}
