import { utcMinute } from "../../messages/markdown.ts";
import { type Finding, finding } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import { compareVersions, highest } from "../../model/version.ts";
import type { FollowedUpstream } from "../followed.ts";
import { isHeldBy, topOf } from "./holdings.ts";
import { pathsText } from "./promotion.ts";
import type { Standing } from "./standing.ts";

/** What the earlier paths have for an upstream. */
export interface Offer extends Standing {
  /** The release that they hold, if it is waiting or due, and may be taken. */
  release?: Release;
  /** Why it may not, whatever the wait. */
  obstacle?: string;
}

/** Nothing, for an upstream with no `after`. */
export async function offerTo(followed: FollowedUpstream): Promise<Offer | undefined> {
  const { promotion, upstream } = followed;
  const all = (await promotion?.standings()) ?? [];
  for (const standing of all.filter(({ state }) => state === "waiting" || state === "due")) {
    const top = topOf(standing.earlier);
    // An update of this size may be under another `after`, or none.
    if (!top || (await promotion?.standingFor(top))?.after !== standing.after) continue;
    const found = (await followed.weighedWithoutPromotion()).findLast(({ release }) =>
      isHeldBy(standing.earlier, release.version, upstream),
    );
    if (found && !found.obstacle) return { ...standing, release: found.release };
    const obstacle = found?.obstacle ?? "it is a prerelease, or no release of the held shape";
    return { ...standing, obstacle };
  }
  const [first] = all;
  return all.find(({ state }) => state === "blocked") ?? (first && { ...first, state: "settled" });
}

/** What keeps an upstream from following its earlier paths. */
export async function promotionFindings({ promotion }: FollowedUpstream): Promise<Finding[]> {
  return ((await promotion?.standings()) ?? []).flatMap((standing) => standing.finding ?? []);
}

export async function waitNote(followed: FollowedUpstream): Promise<Finding | undefined> {
  const offer = await offerTo(followed);
  if (offer?.state !== "waiting" || !offer.release || !offer.until) return undefined;
  const message = `${followed.name} takes ${offer.release.tag} from ${utcMinute(offer.until)}, when it has stood long enough in ${pathsText(offer.after)}.`;
  return finding("promotion-waits", "note", message);
}

/** A person may name any release, but is told if that takes it past its earlier paths. */
export async function skipWarning(
  followed: FollowedUpstream,
  { tag, version }: Release,
): Promise<Finding | undefined> {
  const obstacle = await followed.promotion?.obstacle(version);
  const top = obstacle && highest(await followed.held());
  if (!obstacle || (top && compareVersions(version, top) < 0)) return undefined;
  const message = `${followed.name} takes ${tag} without its promotion: ${obstacle}.`;
  return finding("promotion-skipped", "warning", message);
}

/** Why an upstream that was asked for has not followed its earlier paths, if there is a reason. */
export async function whyNotPromoted(followed: FollowedUpstream): Promise<Finding[]> {
  return (await promotionFindings(followed)).concat((await waitNote(followed)) ?? []);
}
