import { posix } from "node:path";
import { Draft } from "../model/draft.ts";
import { ifReadable } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { type FileTree, foldersAbove, perTree } from "../model/tree.ts";
import { compareChartVersions } from "./chart-version.ts";
import {
  containedPackage,
  hasOwnVersion,
  type Package,
  packageFile,
  readPackage,
} from "./package-file.ts";

const PACKAGE_FILE = /^packages\/.+\/package\.yaml$/;
const HAS_URL = /^\uFEFF?["']?url["']?\s*:/m;
const LOCAL = /\burl["']?\s*:\s*["']?local\b/;
const CONTAINS = /^[^#\n]*\burl["']?\s*:\s*["']?(packages\/[^\s"',}]+)/gm;
const RELEASED = /^(assets\/|index\.yaml$|charts\/[^/]+\/([^/]+\/)?v?\d+\.\d+[^/]*\/)/;

/** The release of charts-build-scripts that a repository runs, as far as it matters. */
export interface BuildScripts {
  isNamed: boolean;
  /** v0.1, which appends `packageVersion` as two digits and patches Chart.yaml as it comes. */
  isFirstGeneration: boolean;
  /** Before v1.4.7, the `.orig` that an inexact patch leaves goes into the archive. */
  shipsBackups: boolean;
}

export async function buildScripts(tree: FileTree): Promise<BuildScripts> {
  const text = (await ifReadable(() => tree.read("scripts/version")))?.bytes.toString() ?? "";
  const [, version] = /^[^#\n]*CHARTS_BUILD_SCRIPT_VERSION=(.*)/m.exec(text) ?? [];
  const [number] = /\d+\.\d+\.\d+/.exec(version ?? "") ?? [];
  const isBefore = (release: string): boolean =>
    !!number && compareChartVersions(number, release) < 0;
  return {
    isNamed: version !== undefined,
    isFirstGeneration: isBefore("0.2.0"),
    shipsBackups: isBefore("1.4.7"),
  };
}

/** The folders of the packages under `packages/`. Other tools have a package.yaml too. */
export const packageFolders = perTree(async (tree): Promise<ReadonlySet<string>> => {
  const files = tree.paths().filter((path) => PACKAGE_FILE.test(path));
  const isNamed = files.length > 0 && (await buildScripts(tree)).isNamed;
  const folders = new Set<string>();
  for (const file of files.sort((a, b) => a.length - b.length)) {
    if (foldersAbove(file).some((folder) => folders.has(folder))) continue;
    if (isNamed || HAS_URL.test(await textIn(tree, file))) folders.add(posix.dirname(file));
  }
  return folders;
});

async function textIn(tree: FileTree, file: string): Promise<string> {
  return (await ifReadable(() => tree.read(file)))?.bytes.toString() ?? "";
}

/** The tree under all drafts. A plan adds no package, so which there are is read once. */
export function committed(tree: FileTree): FileTree {
  return tree instanceof Draft ? committed(tree.base) : tree;
}

/** The folder of the package that holds a path. `named` are those that `package` targets name. */
export async function packageFolderOf(
  tree: FileTree,
  path: string,
  named: readonly string[] = [],
): Promise<string | undefined> {
  const known = await packageFolders(committed(tree));
  for (const folder of foldersAbove(path)) {
    const file = await tree.read(packageFile(folder));
    if (file && (known.has(folder) || named.includes(folder) || LOCAL.test(`${file.bytes}`)))
      return folder;
  }
  return undefined;
}

/** The package whose package.yaml decides the version of what holds a path. */
export async function packageAround(
  tree: FileTree,
  path: string,
  named: readonly string[],
): Promise<Package | undefined> {
  const folder = await packageFolderOf(tree, path, named);
  const found = folder === undefined ? undefined : await readPackage(tree, folder);
  return found && (!found.isLocal || hasOwnVersion(found)) ? found : undefined;
}

/** Read as text, so that a broken package stops only the plans that concern it. */
const parentsByChild = perTree(async (tree) => {
  const folders = await packageFolders(tree);
  const pairs: { child: string | undefined; parent: string }[] = [];
  for (const file of folders.size > 0 ? tree.paths() : []) {
    if (!/^packages\/.*\/(package|dependency)\.yaml$/.test(file)) continue;
    const parent = foldersAbove(file).find((folder) => folders.has(folder));
    for (const [, url = ""] of (await textIn(tree, file)).matchAll(CONTAINS))
      if (parent) pairs.push({ child: containedPackage(url), parent });
  }
  return groupBy(pairs, ({ child }) => child);
});

/** The packages that contain this one, and those that contain them. */
export async function parentPackages(tree: FileTree, folder: string): Promise<string[]> {
  const parents = await parentsByChild(committed(tree));
  const all = new Set([folder]);
  for (const child of all) for (const { parent } of parents.get(child) ?? []) all.add(parent);
  return [...all].slice(1);
}

const hasPackages = perTree((tree) => tree.paths().some((path) => PACKAGE_FILE.test(path)));

/** Whether a path is one that `make charts` writes, which no target and no check may touch. */
export function isBuilt(tree: FileTree, path: string): boolean {
  return RELEASED.test(path) && commitsCharts(committed(tree));
}

/** The Chart.yaml of each chart that `make charts` unpacked, less those of their subcharts. */
export function builtChartFiles(tree: FileTree): string[] {
  const isOwn = (path: string): boolean => path === `${RELEASED.exec(path)?.[0]}Chart.yaml`;
  return commitsCharts(committed(tree)) ? tree.paths().filter(isOwn) : [];
}

const commitsCharts = perTree(
  (tree) =>
    hasPackages(tree) &&
    tree.paths().some((path) => path === "index.yaml" || /^assets\/.*\.tgz$/.test(path)),
);

/** The tree less what `make charts` wrote, which is most of it. `tree` must not change afterwards. */
export const withoutBuilt = perTree((tree): FileTree => {
  if (!commitsCharts(committed(tree))) return tree;
  const paths = tree.paths().filter((path) => !RELEASED.test(path));
  return {
    paths: () => paths,
    read: async (path) => (RELEASED.test(path) ? undefined : tree.read(path)),
    hides: (path) => tree.hides?.(path) ?? false,
  };
});
