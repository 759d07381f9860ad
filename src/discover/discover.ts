import { chartFolders, readChart } from "../charts/chart.ts";
import { withoutBuilt } from "../charts/package-layout.ts";
import { distinct, type Finding, findingOf } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import type { FileTree } from "../model/tree.ts";
import { CHART_READERS } from "../targets/gitops/readers.ts";
import { TARGET_KINDS } from "../targets/kinds.ts";
import { type Discovery, isFollowed, placeKey } from "../targets/target.ts";
import { discoverApplications } from "./applications.ts";
import { imageInventory } from "./image-inventory.ts";
import { discoverImages, joinSharedTags } from "./images.ts";
import { whyLeftAlone } from "./left-alone.ts";
import { discoverObs } from "./obs.ts";
import { withPackageRules } from "./package-rules.ts";
import { discoverPackages, releasedCharts } from "./packages.ts";
import { listProviderResources } from "./provider-resources.ts";
import { discoverProviders } from "./providers.ts";
import { discoverReleaseManifests } from "./release-manifest.ts";
import type { Discovered } from "./resolution.ts";
import { joinChartsAndTags } from "./shared-versions.ts";
import { discoverAirGapCharts, isTurtles } from "./turtles.ts";

/** Every reference in a tree. It asks no upstream. */
export async function discover(whole: FileTree, giteaUrl?: string): Promise<Discovered> {
  const tree = withoutBuilt(whole);
  const packages = await discoverPackages(tree);
  const byKind: Discovery[][] = [packages.found];
  for (const kind of TARGET_KINDS) byKind.push((await kind.discover?.(tree, giteaUrl)) ?? []);
  const others = await withLeftAlone(tree, byKind.flat());
  const applications = await discoverApplications(tree, others);
  const providers = await discoverProviders(tree, packages.found);
  const images = new Map(await discoverImages(tree));
  for (const [use, change] of [...applications.images, ...providers.images]) {
    const found = images.get(use);
    if (found) images.set(use, { ...found, ...change });
  }
  const general = [...applications.found, ...joinSharedTags(images), ...others];
  const obs = await discoverObs(tree, giteaUrl);
  const own = [
    ...(await discoverAirGapCharts(tree)),
    ...providers.found,
    ...obs.found,
    ...(await discoverReleaseManifests(tree)),
  ];
  const all = takenOver(general, own);
  return {
    found: [
      ...(await withPackageRules(tree, joinChartsAndTags(withoutNeedlessComments(all)))),
      ...(await releasedCharts(whole)),
    ],
    unread: distinct([...packages.unread, ...(await unreadFiles(tree)), ...obs.unread]),
  };
}

/** `own` knows these places better. What moved with an appVersion there moves with it still. */
function takenOver(general: readonly Discovery[], own: readonly Discovery[]): Discovery[] {
  const byPlace = new Map(own.map((one) => [placeKey(one), one]));
  const heirs = new Map(
    general
      .map((one) => [one.movesWith, byPlace.get(placeKey(one))] as const)
      .filter(([, heir]) => heir),
  );
  // Such a chart's `+up` repeats its appVersion, and marks no copy.
  const airGapped = new Set(
    own.filter(({ origin }) => isTurtles(origin)).map(({ update }) => update.appVersion),
  );
  const kept = general.flatMap((one) => {
    const isTaken = byPlace.has(placeKey(one)) && !one.update.crds;
    if (isTaken || (one.update.vendor && airGapped.has(one.update.vendor))) return [];
    const heir = one.movesWith && heirs.get(one.movesWith);
    return heir ? { ...one, movesWith: heir.movesWith } : one;
  });
  return [...own, ...kept];
}

async function withLeftAlone(tree: FileTree, found: readonly Discovery[]): Promise<Discovery[]> {
  const marked: Discovery[] = [];
  for (const one of found)
    marked.push({ ...one, ignoreReason: (await whyLeftAlone(tree, one.file)) ?? one.ignoreReason });
  return marked;
}

/** A place that has a source of its own needs no comment to name one. */
function withoutNeedlessComments(all: readonly Discovery[]): Discovery[] {
  const byPlace = groupBy(all, placeKey);
  const isComment = ({ update }: Discovery): boolean => "renovate" in update;
  return all.filter((found) => {
    const here = byPlace.get(placeKey(found)) ?? [];
    const isSettled = here.some((other) => !isComment(other) && !other.skipReason);
    const isExplained = !isSettled && here.some((other) => isComment(other) && isFollowed(other));
    const hasOther = here.some((other) => !isComment(other));
    return isComment(found) ? isExplained || !hasOther : !isExplained;
  });
}

async function unreadFiles(tree: FileTree): Promise<Finding[]> {
  const faults = (await imageInventory(tree)).broken.map(({ fault }) => fault);
  faults.push(...(await listProviderResources(tree)).unread);
  for (const { read } of CHART_READERS)
    faults.push(...(await read(tree)).unreadable.map(({ fault }) => fault));
  for (const folder of chartFolders(tree))
    await readChart(tree, folder).catch((error) => faults.push(findingOf(error)));
  const unread: Finding[] = [];
  for (const [file, [fault]] of groupBy(faults, ({ file = "" }) => file)) {
    if (fault && !(await whyLeftAlone(tree, file))) unread.push({ ...fault, severity: "warning" });
  }
  return unread;
}
