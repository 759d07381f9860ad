import { toRegistryTag } from "../model/image.ts";
import type { Release } from "../model/release.ts";
import {
  compareVersions,
  compareWithoutSuffix,
  formatVersion,
  suffixOf,
  type Version,
  wordOf,
} from "../model/version.ts";
import type { Reference } from "../targets/target.ts";
import {
  hasV,
  standsFor,
  successors,
  versionKey,
  withThreeNumbers,
} from "../upstreams/candidates.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import { isOwnTag, signsOf, wantedShape } from "./shapes.ts";

/** A release that is to be written, and all the places that follow its upstream. */
export interface Writing {
  upstream: Upstream;
  release: Release;
  byPerson: boolean;
  siblings: readonly Reference[];
}

/** What a release is in one place. */
export interface Spelled {
  /** Nothing, where the registry has no tag of the place's shape for it. */
  text: string | undefined;
  /** Below 0 if the place lags behind, and above 0 if it is ahead. */
  order: number;
}

export async function spell(reference: Reference, writing: Writing): Promise<Spelled> {
  const { version: old } = reference;
  const { upstream, release, byPerson } = writing;
  if (!old) return { text: release.tag, order: -1 };
  const order = compareVersions(old, release.version);
  if (old.numbers.length === 0 || release.version.numbers.length === 0)
    return { text: release.tag, order };
  const next = await versionFor(reference, old, writing);
  if (!next) return { text: undefined, order };
  const shape = signsOf(old).find((own) => upstream.versioning.mayFollow(own, next)) ?? old;
  const text = formatVersion(withSignOf(old, shape, next));
  const isOtherVariant = byPerson && shape.variant !== next.variant;
  return { text, order: compareVersions(shape, next) || (isOtherVariant ? -1 : 0) };
}

async function versionFor(
  reference: Reference,
  old: Version,
  writing: Writing,
): Promise<Version | undefined> {
  const { upstream, release, siblings } = writing;
  const own = (version: Version): Version => ({
    ...version,
    prefix: old.prefix,
    suffix: old.suffix,
  });
  const earlier = reference.image ? await upstream.earlier?.versions(release, reference.image) : [];
  const promoted = earlier?.find((version) => upstream.versioning.mayFollow(old, version));
  if (promoted) return promoted;
  const isAlike = (shape: Version): boolean =>
    upstream.versioning.mayFollow(shape, release.version);
  if (upstream.origin.kind !== "oci") {
    if (signsOf(old).some(isAlike)) return own(release.version);
    // Only an image has a `-dev` variant. Any other place held a version that was not yet out.
    if (old.variant === "-dev" && !siblings.some(({ image }) => image)) return own(release.version);
    return own((await rebuiltImage(reference, old, writing)) ?? versionAlone(old, writing));
  }
  const isSameBase = suffixOf(old).base === suffixOf(release.version).base;
  if (isAlike(old) && isSameBase && hasV(old) === hasV(release.version))
    return own(release.version);
  const releases = await upstream.releases();
  const shape = wantedShape(reference, siblings, upstream, releases);
  if (!shape) return own(versionAlone(old, writing));
  const listed = listedFor(shape, releases, writing);
  // With no image beside it, a value that is a listed tag may well be used as one.
  const isTag =
    isOwnTag(reference, upstream) ||
    (!siblings.some(({ image }) => image) &&
      releases.some(({ tag }) => tag === formatVersion(old)));
  if (!listed || !isTag || hasV(listed) === hasV(old)) return listed && own(listed);
  return listed;
}

/** The tag of this shape that stands for the release. */
function listedFor(
  shape: Version,
  releases: readonly Release[],
  writing: Writing,
): Version | undefined {
  const {
    upstream: { versioning },
    release: { version: chosen },
    byPerson,
  } = writing;
  const isHeld = isShapeHeld(writing);
  const isAlike = versioning.mayFollow(shape, chosen);
  const isForIt = (version: Version): boolean => {
    if (isAlike && (byPerson || suffixOf(version).base === suffixOf(chosen).base))
      return version.variant === chosen.variant && compareVersions(version, chosen) === 0;
    return isHeld ? standsFor(version, chosen) : versionKey(version) === versionKey(chosen);
  };
  // A person who names a variant that no place has means that very tag.
  if (!isHeld && byPerson && chosen.variant) return chosen;
  const found = successors(releases, shape, versioning).findLast(({ version }) => isForIt(version));
  return found?.version ?? (isAlike || (!isHeld && !shape.variant) ? chosen : undefined);
}

function isShapeHeld({ upstream, release, siblings }: Writing): boolean {
  return siblings.some(
    ({ version }) =>
      version &&
      [...signsOf(version), withThreeNumbers(version)].some((shape) =>
        upstream.versioning.mayFollow(shape, release.version),
      ),
  );
}

/** The release's version with the place's own variant. A suffix that no place has is part of its name. */
function versionAlone(old: Version, writing: Writing): Version {
  const { version } = writing.release;
  const isHeld = isShapeHeld(writing);
  const keepsBuild = !isHeld || !!old.build || /^\+up/.test(version.build);
  return {
    ...version,
    core: isHeld && !wordOf(old) ? version.core.slice(wordOf(version).length) : version.core,
    variant: isHeld ? old.variant : version.variant || old.variant,
    build: keepsBuild ? version.build : "",
  };
}

/** Only an image's own registry knows the counter, commit or base system of a GitHub release's tag. */
async function rebuiltImage(
  { image }: Reference,
  old: Version,
  { upstream, release }: Writing,
): Promise<Version | undefined> {
  const isKnown =
    suffixOf(old).shape === old.variant || compareWithoutSuffix(old, release.version) >= 0;
  const registry = image && old.variant && !isKnown ? await upstream.registry(image) : undefined;
  if (!registry) return undefined;
  return successors(await registry.releases(), old, registry.versioning).findLast(
    ({ version }) => versionKey(version) === versionKey(release.version),
  )?.version;
}

/** Each place keeps its own sign before the build: `+`, `_` or `-`. */
function withSignOf(old: Version, shape: Version, next: Version): Version {
  if (shape !== old) return signsOf(next)[1] ?? next;
  const hasUnderscore = !old.build.startsWith("+") && (old.variant + old.build).includes("_");
  return hasUnderscore ? { ...next, build: toRegistryTag(next.build) } : next;
}
