import { policyFor } from "../../config/upstream.ts";
import type { Release } from "../../model/release.ts";
import { compareVersions, levelBetween, type Version } from "../../model/version.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { entryOf, isAbout } from "../repo/entries.ts";
import type { DashboardState, Ignore } from "../repo/markers.ts";
import { levelOf } from "./slugs.ts";

/** Of the releases that have no date, only this many of the newest start to age. */
const MAX_FIRST_SEEN = 3;

export type HeldBack =
  /** An `undated` release is too far behind the newest to start to age, and is not reported. */
  { tag: string; reason: "ignored" | "undated" } | { tag: string; reason: "young"; until: number };

/** One reason not to offer a release. */
export type Hold = (
  followed: FollowedUpstream,
  release: Release,
  place: { isCurrent: boolean; newerCount: number },
) => Promise<HeldBack | undefined>;

export interface ReleaseFilter {
  /** Each is asked about every release. The first that objects gives the reason. */
  holds: readonly Hold[];
  /** Of all the holds, only these apply to a release that a pin has chosen. */
  ignores: readonly Ignore[];
  /** The dates that the holds have needed so far. */
  firstSeen: DashboardState["firstSeen"];
}

export function releaseFilterFor(
  { ignores, firstSeen: known }: DashboardState,
  minimumAgeMs: number,
): ReleaseFilter {
  const firstSeen = {};
  return {
    holds: [ignoreHold(ignores), ageHold(minimumAgeMs, known, firstSeen)],
    ignores,
    firstSeen,
  };
}

/** `releases` are oldest first. What is held back is reported only if nothing newer passes. */
export async function applyHolds(
  holds: readonly Hold[],
  followed: FollowedUpstream,
  current: Version | undefined,
  releases: readonly Release[],
): Promise<{ passed: Release[]; heldBack: HeldBack[] }> {
  const passed: Release[] = [];
  let heldBack: HeldBack[] = [];
  for (const [index, release] of releases.entries()) {
    const isCurrent = !!current && compareVersions(release.version, current) === 0;
    const place = { isCurrent, newerCount: releases.length - 1 - index };
    const answers = await Promise.all(holds.map((hold) => hold(followed, release, place)));
    const objection = answers.find((answer) => answer);
    if (!objection) {
      passed.push(release);
      heldBack = [];
    } else if (!isCurrent && objection.reason !== "undated") heldBack.push(objection);
  }
  return { passed, heldBack };
}

export function isIgnoredRelease(
  ignores: readonly Ignore[],
  followed: FollowedUpstream,
  { version }: Release,
): boolean {
  return ignores.some((ignore) => {
    const ignored = isAbout(ignore, followed) && followed.upstream.readVersion(ignore.tag);
    return !!ignored && covers(ignore.scope, ignored, version);
  });
}

function ignoreHold(ignores: readonly Ignore[]): Hold {
  return async (followed, release) =>
    isIgnoredRelease(ignores, followed, release)
      ? { tag: release.tag, reason: "ignored" }
      : undefined;
}

function covers(scope: Ignore["scope"], ignored: Version, version: Version): boolean {
  if (scope === "version") return compareVersions(ignored, version) === 0;
  const distance = levelBetween(ignored, version);
  return distance === "patch" || (distance === "minor" && scope === "major");
}

/** A release with no date ages from when it was first seen, which is written to `needed`. */
function ageHold(
  defaultAgeMs: number,
  known: DashboardState["firstSeen"],
  needed: DashboardState["firstSeen"],
): Hold {
  const now = Date.now();
  return async (followed, release, { isCurrent, newerCount }) => {
    const { tag, publishedAt } = release;
    const policy = policyFor(followed.config, await levelOf(followed, release));
    const minimumAgeMs = policy.minimumReleaseAge ?? defaultAgeMs;
    if (isCurrent || minimumAgeMs === 0) return undefined;
    const promoted = await followed.promotion?.standingFor(release.version);
    if (promoted?.isWaived) return undefined;
    const key = `${entryOf(followed).id ?? followed.name}@${tag}`;
    const published = Date.parse(publishedAt ?? "");
    const seen = promoted?.arrival?.at ?? known[key];
    const since = published || (seen ?? (newerCount < MAX_FIRST_SEEN ? now : undefined));
    if (since === undefined) return { tag, reason: "undated" };
    if (!published) needed[key] = since;
    const until = since + minimumAgeMs;
    return until > now ? { tag, reason: "young", until } : undefined;
  };
}
