import { posix } from "node:path";
import { type Package, unsupported } from "../../charts/package-file.ts";
import { type Finding, finding, Refusal } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import { type FileTree, isWithin, readYaml, requireFile, type TreeFile } from "../../model/tree.ts";
import { applyEdits } from "../../text/edits.ts";
import { each } from "../../text/merge/by-key.ts";
import type { Sides } from "../../text/merge/lines.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import { CopyMerge } from "../copies.ts";
import type { Rewrite, TargetContext } from "../target.ts";
import { PreparedPackage } from "./changes.ts";
import { dependencyFiles, fetchOriginal, type Original } from "./original.ts";
import { moveVersions, readPackagePin } from "./pin.ts";

const VERSION_LINE = /^version:.*/m;

/** Moves a package to a release, and carries its generated-changes onto that release's chart. */
export async function mergePackage(
  context: TargetContext,
  found: Package,
  release: Release,
): Promise<Rewrite> {
  const pin = await readPackagePin(found, context.upstream);
  const next = pin.at(release);
  if (found.root.get("additionalCharts")?.items.some((chart) => chart.get("upstreamOptions"))) {
    const reason =
      "an additional chart with an upstream of its own would be left behind; move this package by hand, or make that chart a package.";
    throw unsupported(found, "additionalCharts", reason);
  }
  const prepared = await PreparedPackage.from(context, found);
  const original = await fetchOriginal(context, found, next, release);
  const sides = each(
    { base: prepared.original.files, ours: prepared.files, theirs: original.files },
    (files) => new Map(files),
  );
  keepPatchedVersion(sides, found);
  const placed = (path: string): string => posix.join(found.chart, path);
  const merge = new CopyMerge(context.upstream, await context.upstream.require(pin.ref), release);
  for (const path of prepared.excluded.keys()) {
    // An exclusion is of the file, whatever the upstream comes to write in it.
    if (sides.ours.has(path) || !sides.theirs.delete(path)) continue;
    sides.base.delete(path);
    const removed =
      original.files
        .get(path)
        ?.toString()
        .match(/.*\n|.+/g)?.length ?? 0;
    merge.carried.push({ file: placed(path), kind: "removed", added: 0, removed });
  }
  merge.mergeFolders(
    each(
      sides,
      (side) =>
        new Map([...side].map(([path, bytes]) => [placed(path), { bytes, executable: false }])),
    ),
  );
  const { files, findings } = await followDependencies(context.tree, found, prepared, original);
  for (const path of new Set([...original.files.keys(), ...prepared.changedPaths])) {
    if (prepared.original.pullsSubcharts && isWithin(path, "charts")) continue;
    const wanted = merge.files.has(placed(path))
      ? merge.files.get(placed(path))?.bytes
      : sides.ours.get(path);
    for (const [file, content] of prepared.record(path, original.files.get(path), wanted))
      files.set(file, content);
  }
  const edits = [setScalar(pin.node, next.text)];
  return { edits, files, findings: [...merge.findings, ...findings], carried: merge.carried };
}

/** A version that a patch sets is never merged. It is of no account where package.yaml has one. */
function keepPatchedVersion(sides: Sides<Map<string, Buffer>>, found: Package): void {
  const texts = each(sides, (files) => files.get("Chart.yaml")?.toString() ?? "");
  const { base, ours } = each(texts, (text) => VERSION_LINE.exec(text)?.[0] ?? "");
  if (base === ours) return;
  if (!found.root.textAt("version")) {
    const reason =
      "its chart's version is set in generated-changes; give it as `version` here instead.";
    throw unsupported(found, "url", reason);
  }
  for (const side of ["base", "theirs"] as const)
    sides[side].set("Chart.yaml", Buffer.from(texts[side].replace(VERSION_LINE, () => ours)));
}

/** Each subchart comes from the `url` of its dependency.yaml, whatever the upstream's chart asks. */
async function followDependencies(
  tree: FileTree,
  found: Package,
  prepared: PreparedPackage,
  next: Original,
): Promise<{ files: Map<string, TreeFile | undefined>; findings: Finding[] }> {
  const files = new Map<string, TreeFile | undefined>();
  const findings: Finding[] = [];
  const isChanged = (folder: string): boolean =>
    prepared.changedPaths.some((path) => isWithin(path, folder));
  if (prepared.original.pullsSubcharts !== next.pullsSubcharts && isChanged("charts"))
    throw unsupported(
      found,
      "url",
      "it changes subcharts that now come from elsewhere; move it by hand.",
    );
  for (const [name, file] of dependencyFiles(tree, found)) {
    const [from, to] = [prepared.original, next].map(({ dependencies }) => dependencies.get(name));
    const yaml = await readYaml(tree, file);
    const url = yaml.root.get("url");
    if (url?.text !== found.url && (from === to || (to && url?.text?.includes(to)))) continue;
    const moved =
      from && to && /^v?\d+\.\d+\.\d/.test(to) && moveVersions(url?.text ?? "", { [from]: to });
    if (!url || !moved || moved === url.text) {
      const advice =
        to === undefined
          ? `no longer depends on ${name}; remove this file`
          : `depends on ${name} ${to}; make this file name that`;
      findings.push(finding("package-dependency", "warning", `the new chart ${advice}.`, { file }));
    } else if (isChanged(`charts/${name}`)) {
      const reason = `the new chart needs ${name} ${to}, and changes to a subchart cannot be carried; move this \`url\` and those changes by hand first.`;
      throw new Refusal("package-unsupported", reason, { file, line: url.line });
    } else {
      const bytes = Buffer.from(applyEdits(yaml.text, [setScalar(url, moved)], file));
      files.set(file, { ...(await requireFile(tree, file)), bytes });
    }
  }
  return { files, findings };
}
