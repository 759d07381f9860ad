import { posix } from "node:path";
import type { Draft } from "../model/draft.ts";
import type { ChartChange } from "../model/plan.ts";
import { isWithin } from "../model/tree.ts";
import { setScalar } from "../text/yaml/splice.ts";
import type { BumpOptions } from "./bump.ts";
import { type Dependency, declaredDependencies, localFolder } from "./dependencies.ts";
import { fits, type LockTime, updateLock } from "./lock.ts";
import { movedPin } from "./pin.ts";
import { repack } from "./repack.ts";
import { committedArchives } from "./subcharts.ts";

/** Moves a chart's pins and lock to the raised versions of the local charts that it depends on. */
export async function followSubcharts(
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
export async function repackArchives(
  draft: Draft,
  { released, vendored }: BumpOptions,
  changed: ReadonlyMap<string, ChartChange>,
): Promise<void> {
  const done = new Set(vendored);
  const repackFor = async (parent: string): Promise<void> => {
    if (done.has(parent)) return;
    done.add(parent);
    const { dependencies } = await declaredDependencies(draft, parent);
    const folders = dependencies.map(
      ({ name, repository }) =>
        localFolder(parent, repository) ?? posix.join(parent, "charts", name),
    );
    for (const folder of new Set(folders)) {
      const change = changed.get(folder);
      const archives = change ? committedArchives(draft, parent, change.name) : [];
      if (!change || archives.length === 0) continue;
      for (const inner of changed.keys()) {
        if (inner === change.path || isWithin(inner, change.path)) await repackFor(inner);
      }
      await repack(draft, released, { parent, folder: change.path, archives });
    }
  };
  for (const parent of changed.keys()) await repackFor(parent);
}
