import { posix } from "node:path";
import { perObject } from "../model/memo.ts";
import { type FileTree, readYaml } from "../model/tree.ts";
import { chartFile } from "./chart.ts";
import { exactVersion } from "./pin.ts";

/** A copy of a dependency under a chart's `charts/`. It is what Helm installs, whatever the pin. */
export interface SubchartCopy {
  path: string;
  version: string;
}

export function archivePath(folder: string, name: string, version: string): string {
  return posix.join(folder, "charts", `${name}-${version}.tgz`);
}

const archivesAmong = perObject((paths: readonly string[]) =>
  paths.filter((path) => path.endsWith(".tgz")),
);

export function committedArchives(tree: FileTree, folder: string, name: string): SubchartCopy[] {
  const start = posix.join(folder, "charts", `${name}-`);
  return archivesAmong(tree.paths())
    .filter((path) => path.startsWith(start))
    .map((path) => ({ path, version: path.slice(start.length, -".tgz".length) }))
    .filter(({ version }) => exactVersion(version));
}

export async function unpackedCopy(
  tree: FileTree,
  folder: string,
  name: string,
): Promise<SubchartCopy | undefined> {
  const path = posix.join(folder, "charts", name);
  if (!(await tree.read(chartFile(path)))) return undefined;
  return { path, version: (await readYaml(tree, chartFile(path))).root.textAt("version") ?? "" };
}
