import { posix } from "node:path";
import { readArchive } from "../charts/archive.ts";
import type { Release } from "../model/release.ts";
import { isWithin, type TreeFile } from "../model/tree.ts";
import type { Upstream } from "../upstreams/upstream.ts";

/** With no `folder` or `asset`, the chart is the archive that its origin serves. */
export type ChartAddress = { tag: string; folder: string } | { release: Release; asset?: string };

/** An upstream's chart, by its files' paths from the chart's folder. */
export async function fetchChart(
  upstream: Upstream,
  at: ChartAddress,
): Promise<Map<string, TreeFile>> {
  if ("folder" in at) {
    const { tag, folder } = at;
    const paths = (await upstream.source.paths(tag)).filter((path) => isWithin(path, folder));
    const files = await upstream.source.files(tag, paths);
    return new Map([...files].map(([path, file]) => [posix.relative(folder, path), file]));
  }
  const { release, asset } = at;
  const bytes = await (asset
    ? upstream.requireAsset(release, asset)
    : upstream.requireChart(release));
  return readArchive(bytes, `The chart of ${upstream.name} ${release.tag}`);
}
