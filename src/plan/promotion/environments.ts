import type { Config } from "../../config/schema.ts";
import { aftersOf } from "../../config/upstream.ts";
import { lineOfReleases } from "../../discover/peers.ts";
import { utcMinute } from "../../messages/markdown.ts";
import { unlessRefused } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { sourceOf } from "../../model/origin.ts";
import { pathMatcher } from "../../text/glob.ts";
import type { FollowedUpstream } from "../followed.ts";
import { filesOf, heldNow, upstreamsIn } from "./earlier.ts";
import { describeHolding, type Holding } from "./holdings.ts";
import { type Offer, offerTo } from "./offers.ts";
import { pathsText } from "./promotion.ts";

/** What one environment holds of one origin, and what it waits for. */
export interface Environment {
  source: string;
  /** Missing, where Chartwright does not move these paths. */
  upstream?: string;
  paths: string[];
  held: string[];
  /** The rest is missing in a first environment. */
  after?: string[];
  state?: Offer["state"];
  /** The tag that is waiting or due. */
  next?: string;
  since?: string;
  until?: string;
  /** All of that in a few words. */
  status?: string;
}

/** Of each origin that is promoted: its environments, the earliest first. */
export async function environmentsOf(
  all: readonly FollowedUpstream[],
  config: Config,
): Promise<Environment[]> {
  const later = all.filter(({ promotion }) => promotion);
  const lines = [...groupBy(later, (one) => lineOfReleases(one.config)).values()];
  const each = await Promise.all(lines.map((line) => chainOf(line, config).catch(unlessRefused)));
  return each.flatMap((chain) => chain ?? []);
}

async function chainOf(line: readonly FollowedUpstream[], config: Config): Promise<Environment[]> {
  const rows = new Map<string, Environment>();
  const seen = new Set<FollowedUpstream>();
  const visit = async (followed: FollowedUpstream): Promise<void> => {
    const offer = seen.has(followed) ? undefined : await offerTo(followed);
    if (!offer) return;
    seen.add(followed);
    const { name, upstream } = followed;
    const source = sourceOf(upstream.origin);
    const before = await upstreamsIn(followed, offer.after);
    for (const other of before) await visit(other);
    const first = before.find(({ promotion }) => !promotion);
    if (offer.earlier.length > 0 && (first || before.length === 0)) {
      const row = {
        source,
        upstream: first?.name,
        paths: offer.after.paths,
        held: heldText(offer.earlier),
      };
      rows.set(JSON.stringify(row), row);
    }
    const own = await heldNow(followed);
    const paths = await pathsOf(followed, line, config);
    rows.set(name, { source, upstream: name, paths, held: heldText(own), ...waitOf(offer) });
  };
  for (const followed of line) await visit(followed);
  return [...rows.values()];
}

function heldText(holdings: readonly Holding[]): string[] {
  return [...new Set(holdings.map(describeHolding))];
}

/** As the config names them, or else its files. */
async function pathsOf(
  followed: FollowedUpstream,
  line: readonly FollowedUpstream[],
  { rules }: Config,
): Promise<string[]> {
  const files = await filesOf(followed);
  const named = [
    ...line.flatMap(({ config }) => aftersOf(config).map(({ paths }) => paths)),
    ...rules.flatMap(({ match, after }) => (after && match.paths ? [match.paths] : [])),
  ];
  return named.findLast((paths) => files.every(pathMatcher(paths))) ?? files;
}

function waitOf(offer: Offer): Partial<Environment> {
  const { after, earlier, state, release, obstacle, arrival, until } = offer;
  const [paths, held] = [
    pathsText(after),
    heldText(earlier)
      .map((text) => `\`${text}\``)
      .join(", "),
  ];
  const isWaiting = !!release && state === "waiting";
  const statuses = {
    settled: `nothing newer in ${paths}`,
    blocked: `cannot follow ${paths}: see the warning`,
    waiting: `${held} waits in ${paths} until ${utcMinute(until ?? 0)}`,
    due: `${held} is due from ${paths}`,
  };
  const iso = (time: number): string => new Date(time).toISOString();
  return {
    after: after.paths,
    state: obstacle ? "blocked" : state,
    next: release?.tag,
    since: release && arrival && iso(arrival.at),
    until: isWaiting && until ? iso(until) : undefined,
    status: obstacle ? `${held} of ${paths} is not taken: ${obstacle}` : statuses[state],
  };
}
