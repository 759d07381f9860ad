import { readChart } from "../../charts/chart.ts";
import {
  containedPackage,
  type Package,
  packageSubcharts,
  readPackage,
  unsupported,
} from "../../charts/package-file.ts";
import { type Draft, sameFile } from "../../model/draft.ts";
import { type Finding, finding } from "../../model/finding.ts";
import type { FileTree } from "../../model/tree.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import type { PreparedPackage } from "./changes.ts";
import { isUnfetched, type Original } from "./original.ts";
import { moveVersions } from "./pin.ts";

/** Each subchart comes from the `url` of its dependency.yaml, whatever the upstream's chart asks. */
export async function followDependencies(
  draft: Draft,
  { found, original }: PreparedPackage,
  next: Original,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [name, subchart] of await packageSubcharts(draft.snapshot(), found)) {
    const { file, root } = subchart;
    const [from, to] = [original, next].map(({ dependencies }) => dependencies.get(name));
    const isMoved = !sameFile(await draft.read(file), await draft.base.read(file));
    if (from === to || (to && (isMoved || (await holds(draft, subchart, to))))) continue;
    const [url, folder] = [root.get("url"), containedPackage(subchart.url)];
    const moved =
      from && to && /^v?\d+\.\d+\.\d/.test(to) && moveVersions(subchart.url, { [from]: to });
    if (url && moved && moved !== subchart.url && !folder) {
      await draft.edit(file, [setScalar(url, moved)]);
      continue;
    }
    const advice =
      to === undefined
        ? `no longer depends on ${name}; remove this file`
        : `depends on ${name} ${to}; ${folder ? `move ${folder} to` : "make this file name"} that`;
    findings.push(finding("package-dependency", "warning", `the new chart ${advice}.`, { file }));
  }
  return findings;
}

/** As far as the files tell. */
async function holds(tree: FileTree, subchart: Package, version: string): Promise<boolean> {
  const folder = containedPackage(subchart.url);
  const found = folder ? await readPackage(tree, folder) : subchart;
  if (found.isLocal) return (await readChart(tree, found.chart)).version === version;
  return [found.url, found.root.textAt("version")].some((text) => text?.includes(version));
}

/** Changes to a subchart that moves can be carried only with both of its versions at hand. */
export async function requireSubcharts(
  draft: Draft,
  { found, original, changes }: PreparedPackage,
  next: Original,
): Promise<void> {
  for (const path of changes.paths) {
    if (!isUnfetched(original, path) && !isUnfetched(next, path)) continue;
    const name = path.split("/")[1] ?? "";
    const file = `${found.changes}/dependencies/${name}/dependency.yaml`;
    const isSame =
      original.pulled.includes(name) === next.pulled.includes(name) &&
      sameFile(await draft.read(file), await draft.base.read(file));
    if (isSame) continue;
    const reason = `the subchart ${name} now comes from elsewhere, and cannot be had to carry its changes; move this package by hand.`;
    throw unsupported(found, "url", reason);
  }
}
