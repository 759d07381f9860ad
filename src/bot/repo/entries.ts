import type { UpstreamConfig } from "../../config/upstream.ts";
import { originId } from "../../model/origin.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import type { RepoContext } from "./context.ts";
import type { MarkerEntry } from "./markers.ts";

// A discovered upstream's name changes as namesakes come and go, so no state hangs on it.

function idOf({ origin, scope }: UpstreamConfig): string {
  return scope ? `${originId(origin)} ${scope}` : originId(origin);
}

export function originIdIn({ id }: MarkerEntry): string | undefined {
  return id?.split(" ")[0];
}

/** An upstream as a marker names it. */
export function entryOf({ name, config }: FollowedUpstream): MarkerEntry {
  return config.isDiscovered ? { name, id: idOf(config), series: config.heldSeries } : { name };
}

export function isEntryOf(entry: MarkerEntry, { name, config }: FollowedUpstream): boolean {
  if (!config.isDiscovered) return !entry.id && entry.name === name;
  return entry.id === idOf(config) && entry.series === config.heldSeries;
}

/** As `isEntryOf`, but for any series, and also once the origin has been written as an upstream. */
export function isAbout(entry: MarkerEntry, followed: FollowedUpstream): boolean {
  return entry.id ? entry.id === idOf(followed.config) : isEntryOf(entry, followed);
}

export function entryFor<Entry extends MarkerEntry>(
  entries: readonly Entry[],
  followed: FollowedUpstream,
): Entry | undefined {
  return entries.find((entry) => isEntryOf(entry, followed));
}

export function followedAs(
  { followed }: PlanContext,
  entry: MarkerEntry,
): FollowedUpstream | undefined {
  return [...followed.values()].find((one) => isEntryOf(entry, one));
}

export function allAbout({ followed }: PlanContext, entry: MarkerEntry): FollowedUpstream[] {
  return [...followed.values()].filter((one) => isAbout(entry, one));
}

/** What people call it today. With nothing to follow, its origin: its name may be another's now. */
export function nameNow({ bases }: RepoContext, entry: MarkerEntry): string {
  const [first] = [...bases.values()].flatMap(({ planContext }) => allAbout(planContext, entry));
  return first?.name ?? originIdIn(entry) ?? entry.name;
}
