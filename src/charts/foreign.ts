import { posix } from "node:path";
import { ifReadable } from "../model/finding.ts";
import type { FileTree } from "../model/tree.ts";
import { type Chart, chartsAround, readChart } from "./chart.ts";
import { declaredDependencies } from "./dependencies.ts";

/**
 * Whether the chart in `folder` is another's to keep: it lies within a vendored chart, or it is or
 * lies within an unpacked dependency from a repository. A chart that cannot be read claims nothing.
 */
export async function isForeignChart(
  tree: FileTree,
  folder: string,
  isVendored: (chart: Chart) => boolean = () => false,
): Promise<boolean> {
  const [parent] = (await ifReadable(() => chartsAround(tree, folder))) ?? [];
  if (parent === undefined) return false;
  const isCopy = await ifReadable(
    async () =>
      (await isFetchedBy(tree, parent, folder)) || isVendored(await readChart(tree, parent)),
  );
  return isCopy || isForeignChart(tree, parent, isVendored);
}

/** Helm looks only in `charts/`, and goes by a chart's name. A `vendor` target goes by its folder's. */
async function isFetchedBy(tree: FileTree, parent: string, folder: string): Promise<boolean> {
  if (posix.dirname(folder) !== posix.join(parent, "charts")) return false;
  const names = [posix.basename(folder), (await ifReadable(() => readChart(tree, folder)))?.name];
  const declared = await ifReadable(() => declaredDependencies(tree, parent));
  return !!declared?.dependencies.some(
    (dependency) => names.includes(dependency.name) && !/^(file:|$)/.test(dependency.repository),
  );
}
