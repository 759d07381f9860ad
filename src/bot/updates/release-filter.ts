import type { Release } from "../../model/release.ts";
import { compareVersions, levelBetween, type Version } from "../../model/version.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import type { DashboardState, Ignore } from "../repo/markers.ts";

/** Of the releases that have no date, only this many of the newest start to age. */
const MAX_FIRST_SEEN = 3;

export interface HeldBack {
  tag: string;
  /** When it will be old enough. With none, it is ignored. */
  until?: number;
}

/** Holds back the releases that a person has ignored, and those younger than the minimum age. */
export class ReleaseFilter {
  /** The dates that are still needed. */
  readonly firstSeen: DashboardState["firstSeen"] = {};
  readonly #now = Date.now();

  constructor(
    private readonly state: DashboardState,
    private readonly minimumAgeMs: number,
  ) {}

  /** `releases` are oldest first. What is held back is reported only if nothing newer passes. */
  filter(
    followed: FollowedUpstream,
    held: Version | undefined,
    releases: readonly Release[],
  ): { passed: Release[]; heldBack: HeldBack[] } {
    const passed: Release[] = [];
    let heldBack: HeldBack[] = [];
    for (const [index, release] of releases.entries()) {
      const isHeld = !!held && compareVersions(release.version, held) === 0;
      const isRecent = index >= releases.length - MAX_FIRST_SEEN;
      const until = isHeld ? 0 : this.#oldEnoughAt(followed, release, isRecent);
      if (this.ignoring(followed, release)) {
        if (!isHeld) heldBack.push({ tag: release.tag });
      } else if (until <= this.#now) {
        passed.push(release);
        heldBack = [];
      } else if (Number.isFinite(until)) heldBack.push({ tag: release.tag, until });
    }
    return { passed, heldBack };
  }

  ignoring({ name, upstream }: FollowedUpstream, { version }: Release): boolean {
    return this.state.ignores.some((ignore) => {
      const ignored = ignore.name === name && upstream.readVersion(ignore.tag);
      return !!ignored && covers(ignore.scope, ignored, version);
    });
  }

  #oldEnoughAt(
    { name }: FollowedUpstream,
    { tag, publishedAt }: Release,
    isRecent: boolean,
  ): number {
    if (this.minimumAgeMs === 0) return 0;
    const published = Date.parse(publishedAt ?? "");
    if (published) return published + this.minimumAgeMs;
    const key = `${name}@${tag}`;
    const seen = this.state.firstSeen[key] ?? (isRecent ? this.#now : undefined);
    if (seen === undefined) return Number.POSITIVE_INFINITY;
    this.firstSeen[key] = seen;
    return seen + this.minimumAgeMs;
  }
}

function covers(scope: Ignore["scope"], ignored: Version, version: Version): boolean {
  if (scope === "version") return compareVersions(ignored, version) === 0;
  const distance = levelBetween(ignored, version);
  return distance === "patch" || (distance === "minor" && scope === "major");
}
