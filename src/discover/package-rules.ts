import { readChart } from "../charts/chart.ts";
import type { Package } from "../charts/package-file.ts";
import { packageFolders } from "../charts/package-layout.ts";
import { groupBy } from "../model/group-by.ts";
import type { FileTree } from "../model/tree.ts";
import { parseVersion } from "../model/version.ts";
import { followedVersion } from "../targets/package/own-values.ts";
import type { Discovery } from "../targets/target.ts";
import { REGISTRY_UNSURE } from "./images.ts";
import { listedPackageOf } from "./package-files.ts";

const OLDER_LINE = /-(legacy|v?\d+\.\d+(\.x)?)$/;

const FOLLOWS = "it follows its image's tag, or its chart's version";

/** Within packages each image moves by itself, and the plan makes the versions follow. */
export async function withPackageRules(
  tree: FileTree,
  all: readonly Discovery[],
): Promise<Discovery[]> {
  if ((await packageFolders(tree)).size === 0) return [...all];
  const packages = new Map<Discovery, Package | undefined>();
  for (const one of all) packages.set(one, await listedPackageOf(tree, one.file));
  const images = all.filter(({ update, isAdvisory }) => "image" in update && !isAdvisory);
  const imagesIn = groupBy(images, (one) => packages.get(one)?.folder);
  const followers = new Set<Discovery>();
  for (const [one, found] of packages) {
    if (!found?.isLocal || one.update.appVersion !== found.chart) continue;
    const { version } = await readChart(tree, found.chart);
    const tags = (imagesIn.get(found.folder) ?? []).flatMap(({ held = "" }) => [
      held,
      parseVersion(held)?.core,
    ]);
    const sources = one.movesWith ? tags : [...tags, version];
    if (sources.some((from) => followedVersion(one.held, { from, to: from }))) followers.add(one);
  }
  const parted = new Set([...followers].flatMap(({ movesWith }) => movesWith ?? []));
  const settled: Discovery[] = [];
  for (const [one, found] of packages) {
    const isParted = !!one.movesWith && parted.has(one.movesWith);
    if (isParted && "crds" in one.update) continue;
    const own = { ...one, movesWith: isParted ? undefined : one.movesWith };
    if (followers.has(one)) own.ignoreReason ??= FOLLOWS;
    settled.push(found ? await inPackage(tree, own, found) : own);
  }
  return settled;
}

async function inPackage(tree: FileTree, one: Discovery, { folder }: Package): Promise<Discovery> {
  const isOnDockerHub =
    one.skipReason === REGISTRY_UNSURE && one.origin?.repository.startsWith("docker.io/rancher/");
  const olderLine = OLDER_LINE.test(folder)
    ? "its package is named for an older line of releases; write an upstream whose `versions` names that line"
    : undefined;
  const excluded = one.file.replace("/generated-changes/overlay/", "/generated-changes/exclude/");
  const replaced = excluded === one.file ? undefined : (await tree.read(excluded))?.bytes;
  const isUpstreams = !!one.held && replaced?.includes(one.held);
  return {
    ...one,
    skipReason: (isOnDockerHub ? undefined : one.skipReason) ?? olderLine,
    ignoreReason:
      one.ignoreReason ??
      (isUpstreams ? "it moves with the upstream's chart around it" : undefined),
  };
}
