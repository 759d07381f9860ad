import type { Release } from "../../model/release.ts";
import {
  compareVersions,
  formatVersion,
  isSameVersion,
  type Version,
} from "../../model/version.ts";
import { successors } from "../candidates.ts";
import type { Upstream } from "../upstream.ts";

/** The releases that a move passes. */
export interface Span {
  /** Unless it is no longer listed. */
  held: Release | undefined;
  /** Newest first, from the new release down to the one above the held. */
  passed: Release[];
}

export async function spanOf(
  upstream: Upstream,
  from: Version | undefined,
  to: Release,
): Promise<Span> {
  if (!from) return { held: undefined, passed: [to] };
  const releases = await upstream.releases();
  // A final release's notes cover its prereleases.
  const takesPrereleases = !!(from.prerelease || to.version.prerelease || to.prerelease);
  const skipped = successors(releases, to.version, upstream.versioning).filter(
    ({ version, prerelease }) =>
      version.numbers.length > 0 &&
      compareVersions(from, version) < 0 &&
      compareVersions(version, to.version) < 0 &&
      (takesPrereleases || !(prerelease || version.prerelease)),
  );
  const held =
    releases.find(({ version }) => formatVersion(version) === formatVersion(from)) ??
    releases.find(({ version }) => isSameVersion(version, from));
  return { held, passed: [to, ...skipped.reverse()] };
}
