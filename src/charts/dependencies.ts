import { posix } from "node:path";
import { perObject } from "../model/memo.ts";
import { type FileTree, fileIn, readYaml } from "../model/tree.ts";
import type { YamlFile } from "../text/yaml/file.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { chartFile, chartFolders } from "./chart.ts";

export interface Dependency {
  name: string;
  /** As declared: a version or a range. */
  version: string;
  repository: string;
  node: YamlNode;
}

export interface Declared {
  file: string;
  lockFile: string;
  dependencies: readonly Dependency[];
}

export async function declaredDependencies(tree: FileTree, folder: string): Promise<Declared> {
  // Charts of apiVersion v1 keep them in a file of their own.
  const requirements = fileIn(folder, "requirements.yaml");
  const isOld = (await tree.read(requirements)) !== undefined;
  const file = isOld ? requirements : chartFile(folder);
  const dependencies = dependenciesIn(await readYaml(tree, file));
  return {
    file,
    lockFile: fileIn(folder, isOld ? "requirements.lock" : "Chart.lock"),
    dependencies,
  };
}

const dependenciesIn = perObject(({ documents: [root] }: YamlFile): readonly Dependency[] =>
  (root?.get("dependencies")?.items ?? []).map((node) => ({
    name: node.textAt("name") ?? "",
    version: node.textAt("version") ?? "",
    repository: node.textAt("repository") ?? "",
    node,
  })),
);

export function localFolder(folder: string, repository: string): string | undefined {
  if (!repository.startsWith("file://")) return undefined;
  return posix.join(folder, repository.slice("file://".length)).replace(/(?<=.)\/$/, "");
}

/** For each chart's folder, the charts that depend on it by `file://`. */
export async function localDependents(tree: FileTree): Promise<Map<string, string[]>> {
  const dependents = new Map<string, string[]>();
  for (const folder of chartFolders(tree)) {
    for (const name of ["Chart.yaml", "requirements.yaml"]) {
      // Read as text, so that a broken chart stops only the plans that concern it.
      const text = (await tree.read(posix.join(folder, name)))?.bytes.toString() ?? "";
      for (const [url] of text.replace(/(^|\s)#.*/g, "").matchAll(/file:\/\/[^\s"',}]+/g)) {
        const used = localFolder(folder, url) ?? "";
        dependents.set(used, [...(dependents.get(used) ?? []), folder]);
      }
    }
  }
  return dependents;
}
