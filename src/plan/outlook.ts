import type { SeenReference } from "../discover/resolution.ts";
import { type Finding, findingOf } from "../model/finding.ts";
import { sourceOf } from "../model/origin.ts";
import { formatVersion, type Level, levelBetween, lowest } from "../model/version.ts";
import { placeKey, type Reference } from "../targets/target.ts";
import { compareCodeUnits } from "../text/order.ts";
import { type Choice, choose, wouldMove } from "./choose.ts";
import type { PlanContext } from "./context.ts";
import { digestState } from "./digests.ts";
import type { FollowedUpstream } from "./followed.ts";
import { spell } from "./spelling.ts";
import { leftBehind, upstreamWarnings } from "./status.ts";

/** How an upstream stands against its releases. */
export interface Outlook {
  /** The lowest version that a target holds. */
  held?: string;
  /** The release that `bump NAME` would take. */
  latest?: string;
  /** How far that would move it, if at all. */
  update?: Level;
  /** A higher release that is not taken, and why. */
  higher?: { tag: string; reason: string };
  /** The places of the references that `update` would move. */
  lagging?: ReadonlySet<string>;
  /** By place, why a reference turned out not to be followed. */
  skipped?: ReadonlyMap<string, string | undefined>;
  failure?: Finding;
  warnings?: Finding[];
}

export type ReferenceState = "current" | "behind" | "ignored" | "unfollowed" | "unknown";

/** A reference as `outdated` lists it. */
export interface ListedReference {
  file: string;
  line: number;
  source: string | null;
  held: string | null;
  state: ReferenceState;
  reason?: string;
  upstream?: string;
}

export async function outlookOf(
  context: PlanContext,
  followed: FollowedUpstream,
): Promise<Outlook> {
  const outlook: Outlook = {};
  try {
    const held = lowest(await followed.held());
    outlook.held = held && formatVersion(held);
    outlook.skipped = new Map(
      (await followed.skipped()).map((one) => [placeKey(one), one.skipReason]),
    );
    const choice = (await choose(context, [{ name: followed.name }])).find(
      (own) => own.followed === followed,
    );
    outlook.warnings = await upstreamWarnings(followed);
    outlook.higher = await leftBehind(followed, choice?.release);
    // At its pin, an upstream has nothing newer to take.
    if (!choice) return { ...outlook, latest: followed.config.pinnedBy && outlook.held };
    const { tag, version } = choice.release;
    if (!(await wouldMove(choice))) return { ...outlook, latest: tag };
    const lagging = new Set((await laggingReferences(choice)).map(placeKey));
    return { ...outlook, latest: tag, update: levelBetween(held, version), lagging };
  } catch (error) {
    return { held: outlook.held, failure: findingOf(error) };
  }
}

/** Every reference that was seen, in order. `outlookFor` gives a reason where there was no look-up. */
export function listReferences(
  seen: readonly SeenReference[],
  outlookFor: (upstream: string) => Outlook | string,
): ListedReference[] {
  const listed = seen
    .filter(({ isAdvisory }) => !isAdvisory)
    .map((one): ListedReference => {
      const { file, line, origin, held, upstream } = one;
      const source = origin ? sourceOf(origin) : null;
      return { file, line, source, held: held || null, ...stateOf(one, outlookFor), upstream };
    });
  const once = new Map(listed.map((one) => [`${placeKey(one)} ${one.source} ${one.held}`, one]));
  return [...once.values()].sort((a, b) => compareCodeUnits(a.file, b.file) || a.line - b.line);
}

function stateOf(
  reference: SeenReference,
  outlookFor: (upstream: string) => Outlook | string,
): Pick<ListedReference, "state" | "reason"> {
  const { upstream, ignoreReason, skipReason } = reference;
  if (ignoreReason) return { state: "ignored", reason: ignoreReason };
  if (!upstream) return { state: "unfollowed", reason: skipReason };
  const outlook = outlookFor(upstream);
  if (typeof outlook === "string") return { state: "unknown", reason: outlook };
  const { failure, lagging, higher, latest } = outlook;
  const skipped = outlook.skipped?.get(placeKey(reference));
  if (skipped) return { state: "unfollowed", reason: skipped };
  if (failure) return { state: "unknown", reason: failure.message };
  if (higher) return { state: "behind", reason: `${higher.tag} is not taken: ${higher.reason}` };
  if (lagging?.has(placeKey(reference))) return { state: "behind" };
  return latest
    ? { state: "current" }
    : { state: "unknown", reason: "no release can be compared with it" };
}

async function laggingReferences({ followed, release, byPerson }: Choice): Promise<Reference[]> {
  const siblings = await followed.references();
  const writing = { upstream: followed.upstream, release, byPerson, siblings };
  const lags = async (reference: Reference): Promise<boolean> => {
    if (reference.floatsTo?.(release.version)) return false;
    const { order } = await spell(reference, writing);
    return (
      order < 0 ||
      (order === 0 && (await digestState(followed.tree, reference, release)) === "stale")
    );
  };
  const verdicts = await Promise.all(siblings.map(lags));
  return siblings.filter((_reference, at) => verdicts[at]);
}
