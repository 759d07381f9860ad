import type { Draft } from "../model/draft.ts";
import { addMissing } from "../text/yaml/insert.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { readChart } from "./chart.ts";
import { upSuffix } from "./chart-version.ts";

export const UPSTREAM_VERSION = "chartwright/upstream-version";

/** What a vendored chart is a copy of, once a plan is carried out. */
export interface VendoredBase {
  /** The version of the upstream's release. */
  release: string;
  /** What the chart's `+up` may have equalled, with what that has become. */
  versions: { from?: string; to?: string }[];
}

/** Writes the annotation, where the chart's version does not name the release that it came from. */
export async function nameBase(
  draft: Draft,
  folder: string,
  { release }: VendoredBase,
): Promise<void> {
  const { file, root, version } = await readChart(draft, folder);
  const node = root.get("annotations", UPSTREAM_VERSION);
  const isRelease = (text: string | undefined): boolean => text?.replace(/^v/, "") === release;
  if (node ? isRelease(node.text) : isRelease(version) || isRelease(upSuffix(version))) return;
  const annotations = { [UPSTREAM_VERSION]: release };
  await draft.edit(file, node ? [setScalar(node, release)] : addMissing(root, { annotations }));
}
