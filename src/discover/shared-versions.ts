import { groupBy } from "../model/group-by.ts";
import { parseTag } from "../model/version.ts";
import { CHART_READERS } from "../targets/gitops/readers.ts";
import { type Discovery, isFollowed, placeKey } from "../targets/target.ts";

/** Whether it holds a chart's version. */
export function isOfChart({ update }: Discovery): boolean {
  return "dependency" in update || CHART_READERS.some(({ key }) => key in update);
}

/** An image whose tag is a chart's version, through an anchor, can only move with that chart. */
export function joinChartsAndTags(all: readonly Discovery[]): Discovery[] {
  const changes = new Map<Discovery, Partial<Discovery>>();
  // JSON has no anchors, and may have all of its values on one line.
  const stated = all.filter(
    ({ file, held, isAdvisory }) => held && !isAdvisory && !file.endsWith(".json"),
  );
  for (const sharers of groupBy(stated, (one) => `${placeKey(one)} ${one.held}`).values()) {
    const chart = sharers.find(isOfChart);
    const images = sharers.filter((one) => "image" in one.update && isFollowed(one));
    if (!chart || images.length === 0) continue;
    const { name, origin, tag, held = "" } = chart;
    const movesWith = {
      name,
      origin,
      tag,
      version: parseTag(held, tag),
      images: images.flatMap((one) => one.origin ?? []),
    };
    const skipReason = `its tag is also the version of the chart ${name}, which is not followed; give each its own`;
    if (isFollowed(chart)) for (const one of [chart, ...images]) changes.set(one, { movesWith });
    else for (const one of images) changes.set(one, { skipReason });
  }
  return all.map((one) => ({ ...one, ...changes.get(one) }));
}
