import { groupBy } from "../../model/group-by.ts";
import { toRegistryTag } from "../../model/image.ts";
import { type FileTree, readText } from "../../model/tree.ts";
import {
  compareVersions,
  formatVersion,
  highest,
  isSameVersion,
  shapeOf,
  type Version,
} from "../../model/version.ts";
import type { Reference } from "../../targets/target.ts";
import { standsFor } from "../../upstreams/candidates.ts";
import type { Upstream } from "../../upstreams/upstream.ts";

/** What one reference holds. */
export interface Holding extends Pick<Reference, "file" | "line" | "settledBy" | "floatsTo"> {
  version: Version;
  /** The image or artifact that it is a tag of. */
  image?: string;
  digest?: string;
}

export async function holdingsOf(
  tree: FileTree,
  references: readonly Reference[],
  { origin }: Upstream,
): Promise<Holding[]> {
  const holdings: Holding[] = [];
  for (const reference of references) {
    const { file, line, version, settledBy, floatsTo } = reference;
    const isPinned = reference.digest === "held";
    if (!version?.numbers.length || (reference.isAdvisory && !isPinned)) continue;
    const digest = isPinned ? reference.digestIn?.(await readText(tree, file)) : undefined;
    const image = reference.image ?? (isPinned ? origin.repository : undefined);
    holdings.push({ file, line, version, settledBy, floatsTo, image, digest });
  }
  return holdings;
}

export function topOf(holdings: readonly Holding[]): Version | undefined {
  return highest(holdings.map(({ version }) => version));
}

export function registryTagOf({ version }: Holding): string {
  return toRegistryTag(formatVersion(version));
}

/** With the start of its digest. */
export function describeHolding({ version, digest }: Holding): string {
  return formatVersion(version) + (digest ? `@${digest.slice(0, 19)}` : "");
}

/** Two that do not hold the same. A range, or a tag such as `1.2`, agrees with what it takes. */
export function disagreement(holdings: readonly Holding[]): [Holding, Holding] | undefined {
  const top = topOf(holdings);
  const leader = holdings.find(({ version }) => version === top);
  if (!top || !leader) return undefined;
  const other = holdings.find(
    ({ version, floatsTo }) =>
      !isSameVersion(version, top) &&
      !floatsTo?.(top) &&
      !(version.numbers.length < top.numbers.length && standsFor(version, top)),
  );
  if (other) return [leader, other];
  const tags = holdings.filter(({ image }) => image);
  for (const alike of groupBy(tags, (one) => `${one.image} ${shapeOf(one.version)}`).values()) {
    const first = alike.find(({ digest }) => digest) ?? alike[0];
    const second = alike.find(
      ({ version, digest }) =>
        first &&
        (compareVersions(version, first.version) !== 0 ||
          version.variant !== first.version.variant ||
          (digest && digest !== first.digest)),
    );
    if (first && second) return [first, second];
  }
  return undefined;
}

/** One of `own` and one of `earlier` that pin the same image, by tags too unlike to share a digest. */
export function unlikePins(
  own: readonly Holding[],
  earlier: readonly Holding[],
  { versioning }: Upstream,
): [Holding, Holding] | undefined {
  for (const one of own.filter(({ digest }) => digest)) {
    const theirs = earlier.filter(({ image }) => image === one.image);
    const pinned = theirs.find(({ digest }) => digest);
    if (pinned && !theirs.some(({ version }) => versioning.mayFollow(one.version, version)))
      return [one, pinned];
  }
  return undefined;
}

/** Whether what is held now was held then too. Places may have come and gone since. */
export function wasHeld(now: readonly Holding[], then: readonly Holding[]): boolean {
  return (
    isSameVersion(topOf(now), topOf(then)) &&
    !disagreement([...now, ...then]) &&
    now.every(({ digest }) => !digest || then.some((old) => old.digest === digest))
  );
}

/** Whether a release of this version is what they hold. Only a registry's releases have variants. */
export function isHeldBy(
  holdings: readonly Holding[],
  release: Version,
  { origin }: Upstream,
): boolean {
  const top = topOf(holdings);
  return holdings.some(
    ({ version }) =>
      isSameVersion(version, top) &&
      (compareVersions(version, release) === 0 ||
        (origin.kind !== "oci" && compareVersions({ ...version, variant: "" }, release) === 0)),
  );
}

/** Whether `own` would take a version or a digest from `earlier`. */
export function lagsBehind(own: readonly Holding[], earlier: readonly Holding[]): boolean {
  const top = topOf(earlier);
  if (!top || own.length === 0) return !!top;
  return own.some((one) => {
    const twin = earlier.find(
      ({ image, version }) => image === one.image && shapeOf(version) === shapeOf(one.version),
    );
    const version = twin && isSameVersion(twin.version, top) ? twin.version : top;
    if (one.floatsTo?.(version)) return false;
    if (version !== twin?.version && isSameVersion(one.version, version)) return false;
    const order = compareVersions(one.version, version);
    return (
      order < 0 || (order === 0 && !!one.digest && !!twin?.digest && one.digest !== twin.digest)
    );
  });
}
