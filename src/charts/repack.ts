import { posix } from "node:path";
import type { Draft } from "../model/draft.ts";
import { Refusal } from "../model/finding.ts";
import { type FileTree, isWithin, requireFile, type TreeFile } from "../model/tree.ts";
import { packArchive, readArchive } from "./archive.ts";
import { readChart } from "./chart.ts";
import { helmignore } from "./helmignore.ts";
import { archivePath, type SubchartCopy } from "./subcharts.ts";

/** The files that `helm package` would take from a chart's folder, by their paths in it. */
export async function chartFiles(tree: FileTree, folder: string): Promise<Map<string, TreeFile>> {
  const rules = posix.join(folder, ".helmignore");
  const isIgnored = helmignore((await tree.read(rules))?.bytes.toString() ?? "", rules);
  const files = new Map<string, TreeFile>();
  for (const path of tree.paths().filter((candidate) => isWithin(candidate, folder))) {
    const inside = folder === "." ? path : path.slice(folder.length + 1);
    if (!isIgnored(inside)) files.set(inside, await requireFile(tree, path));
  }
  return files;
}

/** Replaces the committed archives, in the chart `parent`, of the chart in `folder`. */
export async function repack(
  draft: Draft,
  released: FileTree,
  {
    parent,
    folder,
    archives,
  }: { parent: string; folder: string; archives: readonly SubchartCopy[] },
): Promise<void> {
  const { name, version } = await readChart(draft, folder);
  const files = await chartFiles(draft, folder);
  const known = new Set([...draft.paths(), ...draft.base.paths(), ...released.paths()]);
  for (const { path } of archives) {
    const old = await readArchive((await requireFile(draft, path)).bytes, path);
    const lost = [...old.keys()].find((inside) => !isAccountedFor(inside, folder, known));
    if (lost) {
      const reason = `holds ${lost}, which ${folder} does not, so it cannot be made again from that folder; commit what is missing, or remove the archive.`;
      throw new Refusal("chart-invalid", reason, { file: path });
    }
    await draft.put(path, undefined);
  }
  const bytes = packArchive(name, files);
  await draft.put(archivePath(parent, name, version), { bytes, executable: false });
}

/** Helm unpacks a chart's own archives when it packs it, and makes a lock where there was none. */
function isAccountedFor(inside: string, folder: string, known: ReadonlySet<string>): boolean {
  if (inside === "Chart.lock" || known.has(posix.join(folder, inside))) return true;
  const [subchart] = /^charts\/[^/]+(?=\/)/.exec(inside) ?? [];
  const start = subchart && posix.join(folder, `${subchart}-`);
  return !!start && [...known].some((path) => path.endsWith(".tgz") && path.startsWith(start));
}
