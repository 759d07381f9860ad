import { posix } from "node:path";
import { Refusal } from "../model/finding.ts";
import { type FileTree, fileIn, foldersAbove, readYaml } from "../model/tree.ts";
import type { YamlNode } from "../text/yaml/node.ts";

export interface Chart {
  folder: string;
  /** The path of its Chart.yaml. */
  file: string;
  name: string;
  version: string;
  appVersion: string | undefined;
  root: YamlNode;
  versionNode: YamlNode;
}

export function chartFile(folder: string): string {
  return fileIn(folder, "Chart.yaml");
}

export function chartFolders(tree: FileTree): string[] {
  return tree
    .paths()
    .filter((path) => path === "Chart.yaml" || path.endsWith("/Chart.yaml"))
    .map(posix.dirname);
}

/** The folders of the charts that hold a path, nearest first. */
export async function chartsAround(tree: FileTree, path: string): Promise<string[]> {
  const charts: string[] = [];
  for (const folder of foldersAbove(path)) {
    if (await tree.read(chartFile(folder))) charts.push(folder);
  }
  return charts;
}

export async function readChart(tree: FileTree, folder: string): Promise<Chart> {
  const file = chartFile(folder);
  const { root } = await readYaml(tree, file);
  const versionNode = root.get("version");
  if (!versionNode?.text) {
    throw new Refusal("chart-invalid", "has no version; give the chart one.", { file });
  }
  const name = root.textAt("name") ?? posix.basename(folder);
  return {
    folder,
    file,
    name,
    version: versionNode.text,
    appVersion: root.textAt("appVersion"),
    root,
    versionNode,
  };
}
