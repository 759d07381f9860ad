import { aftersOf, type Peer } from "../config/upstream.ts";
import { groupBy, groupByEach } from "../model/group-by.ts";
import { type Origin, originId } from "../model/origin.ts";
import { type Discovery, FLUX_MOVES_IT } from "../targets/target.ts";
import { targetOf } from "./narrow.ts";
import type { Resolution, Written } from "./resolution.ts";

/** One origin may release several things, each under its own pattern of tags. */
export function lineOfReleases({ origin, tag = "" }: { origin: Origin; tag?: string }): string {
  return `${originId(origin)} ${tag}`;
}

/**
 * Gives each upstream with `after` all targets of its origin. Earlier paths need not be ours to move:
 * a rule may have turned them off, or Flux may move them.
 */
export function addPeers(
  { upstreams }: Resolution,
  found: readonly Discovery[],
  { config, references }: Written,
): void {
  const later = [...upstreams.values()].filter((one) => aftersOf(one).length > 0);
  if (later.length === 0) return;
  const written = groupBy([...config.upstreams], ([, entry]) => lineOfReleases(entry));
  const readable = (config.discover ? found : []).filter(
    ({ skipReason, ignoreReason = FLUX_MOVES_IT }) => !skipReason && ignoreReason === FLUX_MOVES_IT,
  );
  const discovered = groupByEach(readable, (one) => [
    ...new Set(
      [one, one.movesWith].flatMap((own) =>
        own?.origin ? lineOfReleases({ origin: own.origin, tag: own.tag }) : [],
      ),
    ),
  ]);
  for (const upstream of later) {
    const line = lineOfReleases(upstream);
    upstream.peers = [
      ...(written.get(line) ?? []).map(([name, { updates }]) => ({
        targets: updates,
        files: (references.get(name) ?? []).map(({ file }) => file),
        isWritten: true,
      })),
      ...peersAmong(discovered.get(line) ?? []),
    ];
  }
}

function peersAmong(found: readonly Discovery[]): Peer[] {
  return [...groupBy(found, ({ update }) => JSON.stringify(update)).values()].flatMap((places) => {
    const target = places[0] && targetOf(places[0].update);
    const files = places.map(({ file }) => file);
    return typeof target === "object" ? { targets: [target], files, isWritten: false } : [];
  });
}
