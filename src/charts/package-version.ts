import { posix } from "node:path";
import type { Draft } from "../model/draft.ts";
import type { ChartChange } from "../model/plan.ts";
import type { FileTree } from "../model/tree.ts";
import type { Edit } from "../text/edits.ts";
import { lineEnd, lineEnding, lineStart, withoutBom } from "../text/lines.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { type Chart, readChart } from "./chart.ts";
import { formatChartVersion, parseChartVersion } from "./chart-version.ts";
import { type BumpReason, nextVersion, type VersionRules } from "./next-version.ts";
import {
  hasOwnVersion,
  type Package,
  packageFile,
  readPackage,
  unsupported,
} from "./package-file.ts";
import { type BuildScripts, buildScripts } from "./package-layout.ts";

const WRITTEN_UP = /(?<=\+upv?)\d.*/;

export interface PackageRules extends VersionRules {
  released: FileTree;
  /** The version in a package's Chart.yaml, once it is patched. */
  chartVersion(tree: FileTree, found: Package): Promise<string>;
}

/** Raises, once from what is released, the version that a package.yaml gives its charts. */
export async function revisePackage(
  draft: Draft,
  folder: string,
  why: readonly BumpReason[],
  rules: PackageRules,
): Promise<ChartChange[]> {
  const now = await readPackage(draft, folder);
  const isNew = !(await rules.released.read(packageFile(folder)));
  if (isNew || (now.isLocal && !hasOwnVersion(now))) return [];
  const old = await readPackage(rules.released, folder);
  const versionOf = async (tree: FileTree, found: Package): Promise<string> =>
    found.root.textAt("version") ??
    builtVersion(found, await rules.chartVersion(tree, found), await buildScripts(tree));
  const from = await versionOf(rules.released, old);
  const versionNode = now.root.get("version");
  if (versionNode?.text) {
    const { file, root } = now;
    const own = { folder, file, root, versionNode, name: folder, appVersion: undefined };
    const chart: Chart = { ...own, version: versionNode.text };
    let next = nextVersion({ ...chart, version: from }, chart, why, rules);
    // Where the build adds no `+up`, a packager writes it here, and it names the fetched chart.
    const up = now.isLocal ? undefined : WRITTEN_UP.exec(from)?.[0];
    if (up && up === (await rules.chartVersion(rules.released, old)).replace(/^v/, "")) {
      const fetched = await rules.chartVersion(draft.snapshot(), now);
      next = next.replace(WRITTEN_UP, () => fetched.replace(/^v/, ""));
    }
    if (next !== chart.version) await draft.edit(file, [setScalar(versionNode, next)]);
  } else if (why.some(({ bump }) => (rules.bumpOf(folder) ?? bump) !== "none")) {
    await countUp(draft, old, now, rules);
  }
  const to = await versionOf(draft.snapshot(), await readPackage(draft, folder));
  const name = now.isLocal ? (await readChart(draft, now.chart)).name : posix.basename(folder);
  return from === to ? [] : [{ path: folder, name, from, to }];
}

/** `packageVersion` counts the packagings of one version of the chart. */
async function countUp(
  draft: Draft,
  old: Package,
  now: Package,
  rules: PackageRules,
): Promise<void> {
  const isSameChart =
    (await rules.chartVersion(rules.released, old)) ===
    (await rules.chartVersion(draft.snapshot(), now));
  const [first, last] = (await buildScripts(draft)).isFirstGeneration ? [0, 99] : [1, 98];
  const own = packageCount(now);
  const next = isSameChart ? Math.max(packageCount(old) + 1, own) : first;
  if (next > last) {
    const reason = `packageVersion cannot pass ${last}; give the chart another version instead.`;
    throw unsupported(now, "packageVersion", reason);
  }
  const node = now.root.get("packageVersion");
  const text = `${next}`.padStart(node?.text?.length || 2, "0");
  if (node?.text) {
    if (next !== own) await draft.edit(now.file, [{ start: node.start, end: node.end, text }]);
  } else if (isSameChart) await draft.edit(now.file, [firstCount(now, text)]);
}

function firstCount(found: Package, count: string): Edit {
  const { root } = found;
  const { text } = root.file;
  const empty = root.get("packageVersion")?.key;
  if (root.isFlow)
    throw unsupported(found, "url", "has no version to raise; add `packageVersion`.");
  if (empty)
    return { start: empty.end, end: root.get("packageVersion")?.end ?? 0, text: `: ${count}` };
  const at = lineEnd(text, root.get("url")?.end ?? 0);
  const line = `${lineEnding(text)}${" ".repeat(indentOf(root))}packageVersion: ${count}`;
  return { start: at, end: at, text: line };
}

function indentOf({ file, start }: YamlNode): number {
  return withoutBom(file.text.slice(lineStart(file.text, start), start)).length;
}

export function packageCount(found: Package): number {
  const text = found.root.textAt("packageVersion") ?? "0";
  // Go reads a longer number that starts with 0 as octal.
  if (/^\d\d?$/.test(text)) return Number(text);
  throw unsupported(found, "packageVersion", `packageVersion ${text} is no number of two digits.`);
}

/** The version that charts-build-scripts gives a chart of a package, before it adds `+up`. */
export function builtVersion(found: Package, chart: string, scripts: BuildScripts): string {
  const version = found.root.textAt("version");
  if (version) return version;
  if (scripts.isFirstGeneration) return chart + `${packageCount(found)}`.padStart(2, "0");
  if (!found.root.textAt("packageVersion")) return chart;
  const parsed = parseChartVersion(chart);
  const [major = "0", minor = "0", patch = "0"] = parsed.parts;
  const parts = [major, minor, `${Number(patch) * 100 + packageCount(found)}`];
  return formatChartVersion({ ...parsed, parts });
}
