import { posix } from "node:path";
import { Refusal } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { type FileTree, insidePath, perTree, readYaml } from "../model/tree.ts";
import { didYouMean } from "../text/nearest.ts";
import type { YamlNode } from "../text/yaml/node.ts";

/**
 * A chart of a package of rancher/charts-build-scripts: the main one, as package.yaml describes it,
 * an additional one, or a subchart.
 */
export interface Package {
  /** The package's folder. */
  folder: string;
  /** The name of the subchart, or the `workingDir` of the additional chart. */
  part?: string;
  file: string;
  /** The map that has its `url`. */
  root: YamlNode;
  /** The map that has its `replacePaths` and `ignoreDependencies`. */
  options: YamlNode;
  url: string;
  /** Its chart is committed, and has no upstream. */
  isLocal: boolean;
  /** The folder where its chart stands once it is prepared. */
  chart: string;
  /** The folder of its patches, overlay and dependencies. */
  changes: string;
}

/** An additional chart that is made of a template and the main chart's CRDs. */
export interface CrdChart {
  template: string;
  crdDirectory: string | undefined;
  isArchived: boolean;
  addsValidation: boolean;
}

const CHANGES = "generated-changes";

export function packageFile(folder: string): string {
  return posix.join(folder, "package.yaml");
}

export function changesFolder(folder: string): string {
  return posix.join(folder, CHANGES);
}

export async function readPackage(tree: FileTree, folder: string): Promise<Package> {
  const { root } = await readYaml(tree, packageFile(folder));
  const found = described(folder, root, root, folder);
  if (root.textAt("version") && root.textAt("packageVersion"))
    throw invalid(root, "has both `version` and `packageVersion`; remove one.");
  return found;
}

function described(folder: string, root: YamlNode, options: YamlNode, home: string): Package {
  const keys = root.values.map(({ key }) => key?.text ?? "");
  // Such a key is most often a known one, run together with its value or an invisible character.
  const strange = keys.find((key) => !/^(\w+|<<)$/.test(key));
  if (strange !== undefined)
    throw invalid(root, `has the key ${JSON.stringify(strange)}; write it as \`key: value\`.`);
  const url = root.textAt("url");
  const others = keys.filter((key) => key !== "url");
  if (!url) throw invalid(root, `has no \`url\`.${didYouMean("url", others)}`);
  const working = options.textAt("workingDir") ?? "charts";
  const name = insidePath(working);
  if (!name || name === "." || name.includes("/") || name === CHANGES)
    throw invalid(root, `its workingDir ${working} must be the name of a folder beside it.`);
  const [chart, changes] = [posix.join(home, name), changesFolder(folder)];
  const file = root.file.path;
  return { folder, file, root, options, url, isLocal: url === "local", chart, changes };
}

function invalid({ file }: YamlNode, reason: string): Refusal {
  return new Refusal("package-invalid", reason, { file: file.path });
}

/** The additional charts that have an upstream of their own. */
export function additionalCharts({ folder, root }: Package): Package[] {
  return (root.get("additionalCharts")?.items ?? []).flatMap((entry) => {
    const upstream = entry.get("upstreamOptions");
    if (!upstream) return [];
    const found = described(folder, upstream, entry, folder);
    const part = posix.basename(found.chart);
    if (part === "charts")
      throw invalid(root, "an additional chart needs a `workingDir` of its own; give it one.");
    return {
      ...found,
      part,
      changes: posix.join(found.changes, "additional-charts", part, CHANGES),
    };
  });
}

export function crdCharts({ folder, root }: Package): CrdChart[] {
  return (root.get("additionalCharts")?.items ?? []).flatMap((entry) => {
    const options = entry.get("crdOptions");
    if (!options) return [];
    const [template, crdDirectory] = ["templateDirectory", "crdDirectory"].map((key) => {
      const name = options.textAt(key);
      return name && insidePath(name);
    });
    const isArchived = isSet(options, "useTarArchive");
    if (!template || !(crdDirectory || isArchived))
      throw invalid(root, "`crdOptions` needs a `templateDirectory` and a `crdDirectory`.");
    const addsValidation = isSet(options, "addCRDValidationToMainChart");
    const path = posix.join(folder, "templates", template);
    return { template: path, crdDirectory, isArchived, addsValidation };
  });
}

const dependencyFiles = perTree((tree) =>
  groupBy(
    tree.paths().filter((path) => path.endsWith("/dependency.yaml")),
    (path) => posix.dirname(posix.dirname(path)),
  ),
);

/** The subcharts that a dependency.yaml names, by their names. `tree` must not change afterwards. */
export async function packageSubcharts(
  tree: FileTree,
  { folder, changes }: Package,
): Promise<Map<string, Package>> {
  const subcharts = new Map<string, Package>();
  for (const file of dependencyFiles(tree).get(posix.join(changes, "dependencies")) ?? []) {
    const [{ root }, home] = [await readYaml(tree, file), posix.dirname(file)];
    const part = posix.basename(home);
    subcharts.set(part, { ...described(folder, root, root, home), part });
  }
  return subcharts;
}

/** The folder of the package that a `url` such as `packages/owl` names. */
export function containedPackage(url: string): string | undefined {
  return url.startsWith("packages/") ? insidePath(url) : undefined;
}

export function isSet(map: YamlNode, key: string): boolean {
  return /^(true|yes|on|y)$/i.test(map.textAt(key) ?? "");
}

export function hasOwnVersion({ root }: Package): boolean {
  return !!(root.textAt("version") ?? root.textAt("packageVersion"));
}

export function listOf({ options }: Package, key: string): string[] {
  return options.get(key)?.items.flatMap(({ text }) => text ?? []) ?? [];
}

export function unsupported({ file, root }: Package, key: string, reason: string): Refusal {
  return new Refusal("package-unsupported", reason, { file, line: root.get(key)?.line });
}

/** The main chart of a package, or the additional chart or subchart called `part`. */
export async function readPart(tree: FileTree, folder: string, part?: string): Promise<Package> {
  const main = await readPackage(tree, folder);
  if (!part) return main;
  const found =
    additionalCharts(main).find((chart) => chart.part === part) ??
    (await packageSubcharts(tree, main)).get(part);
  if (found) return found;
  const reason = `has no subchart or additional chart ${part}; correct the target's \`part\`.`;
  throw new Refusal("target-unmatched", reason, { file: main.file });
}
