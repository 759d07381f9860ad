import { posix } from "node:path";
import type { Draft } from "../model/draft.ts";
import type { ChartChange } from "../model/plan.ts";
import { type FileTree, foldersAbove } from "../model/tree.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { type Chart, readChart } from "./chart.ts";
import { formatChartVersion, parseChartVersion } from "./chart-version.ts";
import { type BumpReason, nextVersion, type VersionRules } from "./next-version.ts";
import { type Package, packageFile, readPackage, unsupported } from "./package-file.ts";

const MAX_PACKAGE_VERSION = 98;
const LOCAL = /\burl["']?\s*:\s*["']?local\b/;

export interface PackageRules extends VersionRules {
  released: FileTree;
  packages: {
    /** The folders that `package` targets name. */
    folders: readonly string[];
    /** The tree with its packages' patched files in it. */
    patched(tree: FileTree): FileTree;
  };
}

/** The package whose package.yaml decides the version of what holds a path. */
export async function packageAround(
  tree: FileTree,
  path: string,
  named: readonly string[],
): Promise<Package | undefined> {
  for (const folder of foldersAbove(path)) {
    // Other tools have a package.yaml too.
    const file = await tree.read(packageFile(folder));
    if (!file || !(named.includes(folder) || LOCAL.test(file.bytes.toString()))) continue;
    const found = await readPackage(tree, folder);
    const hasVersion = found.root.textAt("version") ?? found.root.textAt("packageVersion");
    if (found.isLocal ? hasVersion : named.includes(folder)) return found;
  }
  return undefined;
}

/** Raises, once from what is released, the version of each package that holds a changed file. */
export async function revisePackages(
  draft: Draft,
  changed: Iterable<readonly [string, readonly BumpReason[]]>,
  rules: PackageRules,
): Promise<ChartChange[]> {
  const reasons = new Map<string, BumpReason[]>();
  for (const [path, why] of changed) {
    const found = await packageAround(draft, path, rules.packages.folders);
    if (found) reasons.set(found.folder, [...(reasons.get(found.folder) ?? []), ...why]);
  }
  const changes: ChartChange[] = [];
  for (const [folder, why] of reasons) {
    if (!(await rules.released.read(packageFile(folder)))) continue;
    const [old, now] = [
      await readPackage(rules.released, folder),
      await readPackage(draft, folder),
    ];
    const from = await builtVersion(rules.released, old, rules);
    const versionNode = now.root.get("version");
    if (versionNode?.text) {
      const { file, root } = now;
      const own = { folder, file, root, versionNode, name: folder, appVersion: undefined };
      const chart: Chart = { ...own, version: versionNode.text };
      const next = nextVersion({ ...chart, version: from }, chart, why, rules);
      if (next !== chart.version) await draft.edit(file, [setScalar(versionNode, next)]);
    } else if (why.some(({ bump }) => (rules.bumpOf(folder) ?? bump) !== "none")) {
      await countUp(draft, old, now, rules);
    }
    const to = await builtVersion(draft.snapshot(), await readPackage(draft, folder), rules);
    const name = now.isLocal ? (await readChart(draft, now.chart)).name : posix.basename(folder);
    if (from !== to) changes.push({ path: folder, name, from, to });
  }
  return changes;
}

/** `packageVersion` counts the packagings of one version of the chart. */
async function countUp(
  draft: Draft,
  old: Package,
  now: Package,
  rules: PackageRules,
): Promise<void> {
  const isSameChart =
    (await chartVersion(rules.released, old, rules)) ===
    (await chartVersion(draft.snapshot(), now, rules));
  const node = now.root.get("packageVersion");
  if (!node?.text) {
    if (!isSameChart) return;
    const reason = "has no version to raise for this change; add `version` or `packageVersion`.";
    throw unsupported(now, "url", reason);
  }
  const [before, own] = [countOf(old), countOf(now)];
  const next = isSameChart ? Math.max(before + 1, own) : 1;
  if (next > MAX_PACKAGE_VERSION) {
    const reason = `packageVersion cannot pass ${MAX_PACKAGE_VERSION}; use \`version\` instead.`;
    throw unsupported(now, "packageVersion", reason);
  }
  const text = `${next}`.padStart(node.text.startsWith("0") ? node.text.length : 1, "0");
  if (next !== own) await draft.edit(now.file, [{ start: node.start, end: node.end, text }]);
}

function countOf(found: Package): number {
  const text = found.root.textAt("packageVersion") ?? "0";
  // Go reads a longer number that starts with 0 as octal.
  if (/^\d\d?$/.test(text)) return Number(text);
  throw unsupported(found, "packageVersion", `packageVersion ${text} is no number from 1 to 98.`);
}

async function chartVersion(tree: FileTree, found: Package, rules: PackageRules): Promise<string> {
  return (await readChart(rules.packages.patched(tree), found.chart)).version;
}

/** The version that charts-build-scripts gives the chart, before it adds `+up`. */
async function builtVersion(tree: FileTree, found: Package, rules: PackageRules): Promise<string> {
  const version = found.root.textAt("version") ?? (await chartVersion(tree, found, rules));
  if (!found.root.textAt("packageVersion")) return version;
  const parsed = parseChartVersion(version);
  const [major = "0", minor = "0", patch = "0"] = parsed.parts;
  const parts = [major, minor, `${Number(patch) * 100 + countOf(found)}`];
  return formatChartVersion({ ...parsed, parts });
}
