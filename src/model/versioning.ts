import { toRegistryTag } from "./image.ts";
import { perObject } from "./memo.ts";
import type { Origin } from "./origin.ts";
import {
  compareVersions,
  formatVersion,
  parseSemver,
  parseVersion,
  shapeOf,
  type Version,
} from "./version.ts";

/** How an upstream's tags are read and ordered, and which may take the place of which. */
export interface Versioning {
  /** Whether `1.0.0-1` is a prerelease, and not a rebuild. */
  isSemver: boolean;
  parse(tag: string): Version | undefined;
  /** A total order, which also parts the spellings and variants of one version. */
  compare(a: Version, b: Version): number;
  /** Whether `next` has the shape of `held`, whichever is newer. */
  mayFollow(held: Version, next: Version): boolean;
}

const MAX_PARSED = 2000;

function compare(a: Version, b: Version): number {
  const order = compareVersions(a, b) || a.core.length - b.core.length;
  if (order !== 0) return order;
  const [left, right] = [formatVersion(a), formatVersion(b)];
  return left === right ? 0 : left < right ? -1 : 1;
}

/** An image's `_` is no SemVer build, so `_pg15` is as much a variant as `-pg15`. */
function imageShape(version: Version): string {
  if (/^[+_]up/.test(version.build)) return shapeOf(version);
  const variant = toRegistryTag(version.variant + version.build);
  return shapeOf({ ...version, variant, build: "" });
}

/** Where no tag floats, `1.2` is followed by `1.2.1`. */
function releaseShape(version: Version): string {
  return shapeOf(version).replace(/#(\.#)+/, "#.#");
}

function versioning(parse: Versioning["parse"], shape: (version: Version) => string): Versioning {
  // A list of many thousand tags is held against each version that is held.
  const shapeFor = perObject(shape);
  // Most tags recur from one upstream to the next.
  const parsed = new Map<string, Version | undefined>();
  return {
    isSemver: parse === parseSemver,
    parse(tag): Version | undefined {
      const known = parsed.get(tag);
      if (known) return known;
      const version = parse(tag);
      if (parsed.size >= MAX_PARSED) parsed.clear();
      parsed.set(tag, version);
      return version;
    },
    compare,
    mayFollow: (held, next) => shapeFor(held) === shapeFor(next),
  };
}

const IMAGE_TAGS = versioning(parseVersion, imageShape);
const RELEASE_TAGS = versioning(parseVersion, releaseShape);
const SEMVER_RELEASES = versioning(parseSemver, releaseShape);
const SEMVER_TAGS = versioning(parseSemver, shapeOf);

/** With `isSemver`, `1.0.0-1` comes before `1.0.0`, as it always does in a Helm repository. */
export function versioningOf({ kind }: Origin, isSemver = false): Versioning {
  if (kind === "oci") return isSemver ? SEMVER_TAGS : IMAGE_TAGS;
  return isSemver || kind === "helm" ? SEMVER_RELEASES : RELEASE_TAGS;
}
