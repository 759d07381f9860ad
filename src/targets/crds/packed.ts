import { posix } from "node:path";
import { chartsAround } from "../../charts/chart.ts";
import { type Finding, finding } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import { type FileTree, isWithin } from "../../model/tree.ts";

/** Not `.tgz`, which is a dependency's archive. */
const PACKED = /crd[^/]*\.(bz2|gz|xz|zst|zip)$/i;

/** A chart may hold its CRDs once more, compressed, for a job that applies them on upgrade. */
export async function packedCopies(
  tree: FileTree,
  folder: string,
  { tag }: Release,
): Promise<Finding[]> {
  const [chart = folder] = await chartsAround(tree, posix.join(folder, "Chart.yaml"));
  const message = `looks like a compressed copy of the CRDs, and stays as it is while they move to ${tag}. Make it afresh.`;
  return tree
    .paths()
    .filter((path) => PACKED.test(path) && isWithin(path, chart))
    .map((file) => finding("crd-untraced", "warning", message, { file }));
}
