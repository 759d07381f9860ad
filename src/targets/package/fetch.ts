import { posix } from "node:path";
import { type Package, unsupported } from "../../charts/package-file.ts";
import { bytesOf, type ChartBytes, filesWithin } from "../../charts/package-metadata.ts";
import { type FileTree, isWithin, requireFile } from "../../model/tree.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { fetchChart } from "../fetch-chart.ts";
import { readPackagePin, subdirectory } from "./pin.ts";

/** A plan prepares a package several times, from the same two releases. */
const fetched = new WeakMap<Upstream, Map<string, ChartBytes>>();

/** The chart that a `url` names, as its upstream released it. */
export async function fetchPinned(found: Package, upstream: Upstream): Promise<ChartBytes> {
  const { ref, asset, folder } = await readPackagePin(found, upstream);
  const known = fetched.get(upstream) ?? new Map<string, ChartBytes>();
  const key = `${ref} ${asset} ${folder}`;
  const load = async (): Promise<ChartBytes> => {
    const at = folder ? { tag: ref, folder } : { release: await upstream.require(ref), asset };
    return bytesOf(await fetchChart(upstream, at));
  };
  const files = known.get(key) ?? (await load());
  fetched.set(upstream, known.set(key, files));
  const chart = filesWithin(files, folder ? "." : subdirectory(found));
  if (chart.has("Chart.yaml")) return chart;
  const reason = `${upstream.name} ${ref} has no ${posix.join(subdirectory(found), "Chart.yaml")}; only a chart can be followed.`;
  throw unsupported(found, "subdirectory", reason);
}

export async function readFolder(tree: FileTree, folder: string): Promise<ChartBytes> {
  const files: ChartBytes = new Map();
  for (const path of tree.paths().filter((own) => isWithin(own, folder)))
    files.set(posix.relative(folder, path), (await requireFile(tree, path)).bytes);
  return files;
}
