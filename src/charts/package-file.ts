import { posix } from "node:path";
import { Refusal } from "../model/finding.ts";
import { type FileTree, insidePath, readYaml } from "../model/tree.ts";
import { didYouMean } from "../text/nearest.ts";
import type { YamlNode } from "../text/yaml/node.ts";

/** A package of rancher/charts-build-scripts, as its package.yaml describes it. */
export interface Package {
  folder: string;
  file: string;
  root: YamlNode;
  url: string;
  /** Its chart is committed, and has no upstream. */
  isLocal: boolean;
  /** The folder where its chart stands once it is prepared. */
  chart: string;
}

export function packageFile(folder: string): string {
  return posix.join(folder, "package.yaml");
}

export function changesFolder(folder: string): string {
  return posix.join(folder, "generated-changes");
}

export async function readPackage(tree: FileTree, folder: string): Promise<Package> {
  const file = packageFile(folder);
  const { root } = await readYaml(tree, file);
  const refuse = (reason: string): Refusal => new Refusal("package-invalid", reason, { file });
  for (const { key } of root.values) {
    // Such a key is most often a known one, run together with its value or an invisible character.
    if (!/^(\w+|<<)$/.test(key?.text ?? ""))
      throw refuse(`has the key ${JSON.stringify(key?.text)}; write it as \`key: value\`.`);
  }
  const url = root.textAt("url");
  const keys = root.values.map(({ key }) => key?.text ?? "");
  if (!url)
    throw refuse(
      `has no \`url\`.${didYouMean(
        "url",
        keys.filter((key) => key !== "url"),
      )}`,
    );
  if (root.textAt("version") && root.textAt("packageVersion"))
    throw refuse("has both `version` and `packageVersion`; remove one.");
  const working = root.textAt("workingDir") ?? "charts";
  const name = insidePath(working);
  if (!name || name === "." || name.includes("/") || name === "generated-changes")
    throw refuse(`its workingDir ${working} must be the name of a folder beside it.`);
  return { folder, file, root, url, isLocal: url === "local", chart: posix.join(folder, name) };
}

export function listOf({ root }: Package, key: string): string[] {
  return root.get(key)?.items.flatMap(({ text }) => text ?? []) ?? [];
}

export function unsupported({ file, root }: Package, key: string, reason: string): Refusal {
  return new Refusal("package-unsupported", reason, { file, line: root.get(key)?.line });
}
