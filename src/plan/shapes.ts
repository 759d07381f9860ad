import { groupBy } from "../model/group-by.ts";
import type { Release } from "../model/release.ts";
import { compareWithoutSuffix, formatVersion, highest, type Version } from "../model/version.ts";
import type { Reference } from "../targets/target.ts";
import { inEveryShape, plainReleases, successors } from "../upstreams/candidates.ts";
import type { Upstream } from "../upstreams/upstream.ts";

/** Whether it has more than a version: a variant, a counter or a build. */
export function hasSuffix({ variant, build }: Version): boolean {
  return variant !== "" || build !== "";
}

/** Whether it is a tag of the very registry that is followed. */
export function isOwnTag({ image }: Reference, { origin }: Upstream): boolean {
  return origin.kind === "oci" && image === origin.repository;
}

/** A version, and the same with the other sign: an image says `-r1` for a release's `+r1`. */
export function signsOf(version: Version): Version[] {
  const { variant, build } = version;
  if (/^[-.]/.test(variant) && !build)
    return [version, { ...version, variant: "", build: `+${variant.slice(1)}` }];
  if (build && !variant) return [version, { ...version, variant: `-${build.slice(1)}`, build: "" }];
  return [version];
}

/**
 * What a reference holds, if the upstream must have a tag of that shape for it. Otherwise it takes
 * the version alone, as an appVersion does, and any variant is the repository's own choice.
 */
export function wantedShape(
  reference: Reference,
  siblings: readonly Reference[],
  upstream: Upstream,
  releases: readonly Release[],
): Version | undefined {
  const { version: held, image } = reference;
  if (!held || held.numbers.length === 0) return undefined;
  if (isOwnTag(reference, upstream)) return held;
  const published = (isFit: (order: number) => boolean): Version | undefined =>
    signsOf(held).find((shape) =>
      successors(releases, shape, upstream.versioning).some(({ version }) =>
        isFit(compareWithoutSuffix(version, held)),
      ),
    );
  if (upstream.origin.kind !== "oci") return published((order) => order >= 0);
  // Another registry's image is confirmed there, so its variant need not be listed here.
  if (image) return published(() => true);
  if (hasSuffix(held)) return published(() => true) ?? held;
  const isBesideTag = siblings.some(
    ({ image, version }) => version && (image || hasSuffix(version)),
  );
  return published((order) => order === 0 || !isBesideTag);
}

/** The releases that every one of these references has a tag for, oldest first. */
export function fittingReleases(
  references: readonly Reference[],
  upstream: Upstream,
  releases: readonly Release[],
): readonly Release[] {
  const byText = groupBy(
    references,
    ({ image, version }) => `${image} ${version && formatVersion(version)}`,
  );
  const distinct = [...byText.values()].flatMap((alike) => alike.slice(0, 1));
  const shapes = distinct.flatMap(
    (reference) => wantedShape(reference, distinct, upstream, releases) ?? [],
  );
  if (shapes.length > 0) return inEveryShape(releases, shapes, upstream.versioning);
  const ordered = distinct.flatMap(({ version }) => (version?.numbers.length ? version : []));
  return plainReleases(releases, highest(ordered), upstream.origin.kind === "oci");
}
