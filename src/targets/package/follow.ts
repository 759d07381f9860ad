import { posix } from "node:path";
import { chartFile, readChart } from "../../charts/chart.ts";
import type { BumpReason } from "../../charts/next-version.ts";
import { crdCharts, type Package, readPackage } from "../../charts/package-file.ts";
import type { Fields } from "../../charts/package-metadata.ts";
import type { Draft } from "../../model/draft.ts";
import { ifReadable } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { type FileTree, isWithin, readText } from "../../model/tree.ts";
import { compareVersions, parseVersion } from "../../model/version.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import type { ImageReference } from "../image/reference.ts";
import { imageReferences, mayNameImages } from "../image/references.ts";
import { followedVersion } from "./own-values.ts";
import { mayPatchImages, patchImages } from "./patch-images.ts";

/** A package that a plan changes, by itself or through one that it contains. */
export interface ChangedPackage {
  folder: string;
  why: BumpReason[];
  /** Its own changed files. */
  files: string[];
  /** The changed packages that it contains. */
  contains: string[];
}

type Change = { from?: string; to?: string };
const PATCHED_APP_VERSION = /^\+appVersion: *["']?([\w.+-]+)/dm;

/**
 * An `appVersion` that was an image's tag, or that tag's version, stays so, as does a local chart's
 * `version`. Returns whether that version moved.
 */
export async function followImages(
  draft: Draft,
  released: FileTree,
  { folder, files }: ChangedPackage,
  mayMoveVersion: boolean,
): Promise<boolean> {
  const found = await readPackage(draft, folder);
  const changes = await tagChanges(released, draft.snapshot(), files);
  if (changes.length === 0) return false;
  if (!found.isLocal) {
    await followInPatches(draft, released, found, files);
    return false;
  }
  if (!(await released.read(chartFile(found.chart)))) return false;
  const old = await readChart(released, found.chart);
  await setField(draft, found.chart, "appVersion", nextFor(old.appVersion, changes));
  const version = mayMoveVersion && !found.root.textAt("version") && nextFor(old.version, changes);
  if (!version || byTag(version, old.version) <= 0) return false;
  await setField(draft, found.chart, "version", version);
  return true;
}

function nextFor(held: string | undefined, changes: readonly Change[]): string | undefined {
  return changes
    .flatMap((change) => followedVersion(held, change) ?? [])
    .sort(byTag)
    .at(-1);
}

/** A patch to a Chart.yaml, a subchart's too, goes by the images that are set within that chart. */
async function followInPatches(
  draft: Draft,
  released: FileTree,
  { changes }: Package,
  files: readonly string[],
): Promise<void> {
  const isChartPatch = (path: string): boolean =>
    isWithin(path, changes) && path.endsWith("/Chart.yaml.patch");
  for (const file of draft.paths().filter(isChartPatch)) {
    const folder = posix.dirname(file);
    const homes = [
      folder,
      folder.replace("/generated-changes/patch", "/generated-changes/overlay"),
    ];
    const own = files.filter((path) => homes.some((home) => isWithin(path, home)));
    const inPatch = async (tree: FileTree): Promise<RegExpExecArray | null> =>
      PATCHED_APP_VERSION.exec(`${(await tree.read(file))?.bytes}`);
    const text = nextFor(
      (await inPatch(released))?.[1],
      await tagChanges(released, draft.snapshot(), own),
    );
    const [start, end] = (await inPatch(draft))?.indices?.[1] ?? [];
    if (text && start && end) await draft.edit(file, [{ start, end, text }]);
  }
}

function byTag(...texts: [string, string]): number {
  const [a, b] = texts.map((text) => parseVersion(text));
  return a && b ? compareVersions(a, b) : 0;
}

/** How each image's tag changed, and the version within it. */
export async function tagChanges(
  before: FileTree,
  after: FileTree,
  files: readonly string[],
): Promise<Change[]> {
  const changes: Change[] = [];
  for (const file of files) {
    const now = groupBy(await imagesIn(after, file), ({ repository }) => repository);
    for (const [name, uses] of groupBy(
      await imagesIn(before, file),
      ({ repository }) => repository,
    )) {
      for (const [at, { tag: from }] of uses.entries()) {
        const to = now.get(name)?.[at]?.tag;
        const [old, next] = [from, to].map((tag) => parseVersion(tag ?? "")?.core);
        changes.push({ from, to }, { from: old, to: next });
      }
    }
  }
  return changes.filter(({ from, to }) => from !== to);
}

async function imagesIn(tree: FileTree, file: string): Promise<ImageReference[]> {
  const uses = await ifReadable(async () => {
    if (mayPatchImages(file)) return patchImages(await readText(tree, file), file);
    return mayNameImages(file) ? imageReferences(tree, file) : [];
  });
  return uses?.filter(({ isEvident, inComment }) => isEvident && !inComment) ?? [];
}

/** A field that a target has written in this plan is that target's. */
async function setField(
  draft: Draft,
  folder: string,
  key: string,
  value: string | undefined,
): Promise<void> {
  const node = (await readChart(draft, folder)).root.get(key);
  if (!value || !node || node.text === value) return;
  if ((await readChart(draft.base, folder)).root.textAt(key) === node.text)
    await draft.edit(chartFile(folder), [setScalar(node, value)]);
}

/** In a local chart, an `appVersion` that was the chart's own version stays so. */
export async function followOwnVersion(
  draft: Draft,
  released: FileTree,
  found: Package,
): Promise<void> {
  if (!(await released.read(chartFile(found.chart)))) return;
  const [old, now] = [await readChart(released, found.chart), await readChart(draft, found.chart)];
  if (old.version === now.version) return;
  const change = { from: old.version, to: now.version };
  await setField(draft, found.chart, "appVersion", followedVersion(old.appVersion, change));
}

/** The CRD template's `version` and `appVersion` each stay the main chart's, where they were. */
export async function followMainChart(
  draft: Draft,
  released: FileTree,
  found: Package,
  metadataIn: (tree: FileTree) => Promise<Fields>,
): Promise<void> {
  for (const { template } of crdCharts(found)) {
    if (!(await released.read(chartFile(template)))) continue;
    const [old, now] = [await metadataIn(released), await metadataIn(draft.snapshot())];
    const { root } = await readChart(released, template);
    for (const key of ["version", "appVersion"]) {
      const change = { from: `${old[key] ?? ""}`, to: `${now[key] ?? ""}` };
      if (change.from !== change.to)
        await setField(draft, template, key, followedVersion(root.textAt(key), change));
    }
  }
}
