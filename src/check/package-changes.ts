import { posix } from "node:path";
import { readChart } from "../charts/chart.ts";
import { compareChartVersions, isPlaceholder } from "../charts/chart-version.ts";
import { hasOwnVersion, type Package, packageFile, readPackage } from "../charts/package-file.ts";
import { packageFolderOf, parentPackages } from "../charts/package-layout.ts";
import { packageCount } from "../charts/package-version.ts";
import { mayKeepVersion } from "../config/upstream.ts";
import { ifReadable } from "../model/finding.ts";

import { memo } from "../model/memo.ts";
import { type FileTree, foldersAbove, isWithin } from "../model/tree.ts";
import { chartBumps } from "../plan/assemble.ts";
import { differsFromBase } from "./changed-charts.ts";
import type { CheckContext } from "./context.ts";
import { readableReferences } from "./rules/version-drift.ts";

/** A package of charts-build-scripts whose charts would differ from the base's. */
export interface PackageChange {
  found: Package;
  /** Its own changed files. */
  files: string[];
  /** The changed packages that it contains. */
  contains: string[];
  /** Its charts would be built under the base's versions. */
  isUnbumped: boolean;
}

const MADE_OF = /^(generated-changes|templates)\//;
const NO_CONTENT = /^(version|packageVersion|releaseCandidateVersion|doNotRelease|auto)$/;

export async function packageChanges(
  context: CheckContext,
  base: FileTree,
): Promise<PackageChange[]> {
  const { tree } = context;
  const { folders } = context.planContext.packages;
  const changed = new Map<string, PackageChange & { old: Package }>();
  const entryFor = memo(async (folder): Promise<(PackageChange & { old: Package }) | undefined> => {
    const found = await context.attempt(packageFile(folder), () => readPackage(tree, folder));
    const old = await ifReadable(() => readPackage(base, folder));
    return found && old && { found, old, files: [], contains: [], isUnbumped: false };
  });
  const homes = new Set(
    tree
      .paths()
      .filter((path) => posix.basename(path) === "package.yaml")
      .map(posix.dirname),
  );
  for (const path of homes.size > 0
    ? new Set(context.changed ?? [...tree.paths(), ...base.paths()])
    : []) {
    if (!foldersAbove(path).some((folder) => homes.has(folder))) continue;
    if (!(await differsFromBase(context, base, path))) continue;
    const folder = await packageFolderOf(tree, path, folders);
    const entry = folder === undefined ? undefined : await entryFor(folder);
    if (!entry || !(await isContent(context, entry, path))) continue;
    entry.files.push(path);
    changed.set(entry.found.folder, entry);
  }
  const exempt = await exemptPackages(context);
  for (const folder of [...changed.keys()].filter((own) => !exempt(own))) {
    for (const parent of await parentPackages(tree, folder)) {
      const entry = await entryFor(parent);
      entry?.contains.push(folder);
      if (entry) changed.set(parent, entry);
    }
  }
  for (const [folder, entry] of changed) {
    const isRaised = await context.attempt(entry.found.file, () =>
      hasNewVersion([base, entry.old], [tree, entry.found]),
    );
    entry.isUnbumped = isRaised === false && !exempt(folder);
  }
  return [...changed.values()];
}

/** Whether a changed file goes into the package's charts. */
async function isContent(
  context: CheckContext,
  { found, old }: { found: Package; old: Package },
  path: string,
): Promise<boolean> {
  const content = ({ root }: Package): string =>
    JSON.stringify(
      [...root.walk()]
        .flatMap(([{ text }, at]) => (text && !NO_CONTENT.test(`${at[0]}`) ? [[at, text]] : []))
        .sort(),
    );
  if (path === found.file) return content(found) !== content(old);
  if (isWithin(path, found.chart)) return found.isLocal && context.isPackaged(path, found.chart);
  return MADE_OF.test(posix.relative(found.folder, path));
}

/** With no look-up: a fetched chart is taken to have a new version where its `url` or `commit` is new. */
async function hasNewVersion(
  [base, old]: [FileTree, Package],
  [tree, found]: [FileTree, Package],
): Promise<boolean> {
  const version = found.root.textAt("version");
  if (version) return compareChartVersions(version, old.root.textAt("version") ?? "0.0.0") > 0;
  if (old.root.textAt("version") || packageCount(found) > packageCount(old)) return true;
  const [from, to] = [await chartSign(base, old), await chartSign(tree, found)];
  if (!found.isLocal || hasOwnVersion(found)) return from !== to;
  return isPlaceholder(to) || compareChartVersions(to, from) > 0;
}

async function chartSign(tree: FileTree, found: Package): Promise<string> {
  if (found.isLocal) return (await readChart(tree, found.chart)).version;
  const patch = await tree.read(posix.join(found.changes, "patch/Chart.yaml.patch"));
  const [patched] = /^\+version:.*/m.exec(`${patch?.bytes}`) ?? [];
  return (
    patched ?? `${found.url} ${found.root.textAt("commit")} ${found.root.textAt("subdirectory")}`
  );
}

/** What `bump: none` covers, for a package or for an upstream that has a place in it, needs no new version. */
async function exemptPackages(context: CheckContext): Promise<(folder: string) => boolean> {
  const bumpOf = chartBumps(context.config);
  const places: string[] = [];
  for (const followed of context.planContext.followed.values()) {
    if (!mayKeepVersion(followed.config)) continue;
    places.push(...(await readableReferences(context, followed)).map(({ file }) => file));
  }
  return (folder) =>
    [folder, `${folder}/charts`].some((own) => bumpOf(own) === "none") ||
    places.some((file) => isWithin(file, folder));
}
