import { type Finding, finding, unlessRefused } from "../model/finding.ts";
import { describeOrigin, isOnForge } from "../model/origin.ts";
import type { Release } from "../model/release.ts";
import {
  compareNaturally,
  compareVersions,
  compareWithoutSuffix,
  family,
  formatVersion,
  highest,
  mayBePrerelease,
  type Version,
  wordOf,
} from "../model/version.ts";
import { standsFor, versionKey } from "../upstreams/candidates.ts";
import { newest, wouldMove } from "./choose.ts";
import { digestStates } from "./digests.ts";
import type { FollowedUpstream } from "./followed.ts";
import { offerTo, promotionFindings } from "./promotion/offers.ts";
import { hasSuffix } from "./shapes.ts";

export interface LeftBehind {
  tag: string;
  reason: string;
}

const OTHER_SHAPE = "no tag of the held shape";
/** `-acme.106` and `-2.5.1`, whose numbers may count builds or may name a variant. */
const NUMBERED_VARIANT = /^-(?:[a-z]+|\d+)(?:\.\d+)+$/;

/** What a person should know of an upstream. A look-up that fails is for the bump to report. */
export async function upstreamWarnings(followed: FollowedUpstream): Promise<Finding[]> {
  const found = await Promise.all(
    [skippedPlaces, promotionFindings, noTagFits, deprecated, archived].map((look) =>
      look(followed).catch(unlessRefused),
    ),
  );
  return found.flatMap((warning) => warning ?? []);
}

/**
 * The highest real release above the one that is taken, and why it is not. With none, the held
 * release, if its digest cannot be confirmed. `pinned` is the release that a pin brings.
 */
export async function leftBehind(
  followed: FollowedUpstream,
  pinned?: Release,
): Promise<LeftBehind | undefined> {
  const isPinned = isHeldByPin(followed);
  const release = isPinned ? pinned : await newest(followed, await followed.candidates());
  const taken = highest([...(await followed.held()), ...(release ? [release.version] : [])]);
  if (!taken?.numbers.length) return undefined;
  const alike = (await followed.weighed()).findLast(
    (own) => compareVersions(own.release.version, taken) > 0,
  );
  const other = (await inOtherShapes(followed, taken)).at(-1);
  if (other && (!alike || compareWithoutSuffix(other.version, alike.release.version) > 0))
    return {
      tag: other.tag,
      reason: (await followed.policyObstacle(other.version)) ?? OTHER_SHAPE,
    };
  if (alike && (alike.obstacle || isPinned))
    return { tag: alike.release.tag, reason: alike.obstacle ?? "a pin holds it" };
  const renumbered = await withHigherVariant(followed, taken);
  if (renumbered) return { tag: renumbered.tag, reason: OTHER_SHAPE };
  const offer = await offerTo(followed);
  if (offer?.release && offer.state === "waiting")
    return { tag: offer.release.tag, reason: "its new digest waits for its promotion" };
  const isUnknown =
    release &&
    !(await wouldMove({ followed, release, byPerson: false })) &&
    (await digestStates(followed, release)).includes("unknown");
  return isUnknown ? { tag: release.tag, reason: "its digest cannot be confirmed" } : undefined;
}

function isHeldByPin({ config }: FollowedUpstream): boolean {
  return !!config.pinnedBy && !config.ahead;
}

/** The real releases above `taken` that have no tag of the held shape, with the plainest last. */
async function inOtherShapes(followed: FollowedUpstream, taken: Version): Promise<Release[]> {
  const { upstream } = followed;
  const weighed = await followed.weighed();
  const isHigher = ({ version }: Release): boolean => compareWithoutSuffix(version, taken) > 0;
  const releases = await upstream.releases();
  const higher = [
    ...releases.slice(releases.findLastIndex((release) => !isHigher(release)) + 1),
    ...(await outsidePattern(followed)).filter(isHigher),
  ];
  if (higher.length === 0) return [];
  const fitting = new Set(weighed.map(({ release }) => versionKey(release.version)));
  const floats = upstream.origin.kind === "oci";
  const isReal = ({ version, prerelease }: Release): boolean =>
    !prerelease &&
    !mayBePrerelease(version) &&
    // To SemVer, every variant is a prerelease.
    !(upstream.versioning.isSemver && version.variant) &&
    wordOf(version) === wordOf(taken) &&
    !isOtherLine(version, taken) &&
    version.numbers.length > 1 &&
    // A day such as `2025-01-15` is a stray among versions, as `20250115` is.
    (!version.core.includes("-") || taken.core.includes("-"));
  return higher
    .filter(({ version }) => !fitting.has(versionKey(version)))
    .filter((release) => isReal(release) && !(floats && standsFor(taken, release.version)))
    .sort(
      (a, b) =>
        compareWithoutSuffix(a.version, b.version) ||
        +hasSuffix(b.version) - +hasSuffix(a.version) ||
        b.version.core.length - a.version.core.length,
    );
}

/** Rancher's `-primeN` builds run beside its public ones, at versions of their own. */
function isOtherLine(...versions: [Version, Version]): boolean {
  const [a, b] = versions.map(({ variant }) => /^-(build|hardened|prime)\d/.exec(variant)?.[1]);
  return !!a && !!b && (a === "prime") !== (b === "prime");
}

async function skippedPlaces(followed: FollowedUpstream): Promise<Finding[]> {
  return (await followed.skipped()).map(({ file, line, skipReason }) =>
    finding("package-unsupported", "warning", `${skipReason}.`, { file, line }),
  );
}

/** A pattern that nobody wrote is only the held tag's shape, so an image's other tags still count. */
async function outsidePattern({ config, upstream }: FollowedUpstream): Promise<Release[]> {
  if (!config.isDiscovered || !config.tag || config.origin.kind !== "oci") return [];
  return (await upstream.source.list()).flatMap((listed) => {
    const version = upstream.versioning.parse(listed.tag);
    return version ? { ...listed, version } : [];
  });
}

async function withHigherVariant(
  { upstream }: FollowedUpstream,
  taken: Version,
): Promise<Release | undefined> {
  if (!NUMBERED_VARIANT.test(taken.variant)) return undefined;
  return (await upstream.releases())
    .filter(
      ({ version }) =>
        versionKey(version) === versionKey(taken) &&
        NUMBERED_VARIANT.test(version.variant) &&
        family(version.variant) === family(taken.variant) &&
        compareNaturally(version.variant, taken.variant) > 0,
    )
    .sort((a, b) => compareNaturally(a.version.variant, b.version.variant))
    .at(-1);
}

async function noTagFits(followed: FollowedUpstream): Promise<Finding | undefined> {
  const held = highest(await followed.held());
  if (!held?.numbers.length || isHeldByPin(followed)) return undefined;
  const taken = highest([
    held,
    ...(await followed.candidates()).slice(-1).map(({ version }) => version),
  ]);
  for (const { tag, version } of (await inOtherShapes(followed, taken ?? held)).reverse()) {
    if (await followed.policyObstacle(version)) continue;
    const message = `${followed.name} has ${tag}, but no tag of that version in every shape that is held, such as ${formatVersion(held)}; name the tag to move to, or set \`versions\` to stay.`;
    return finding("no-tag-fits", "warning", message);
  }
  return undefined;
}

async function deprecated({ name, upstream }: FollowedUpstream): Promise<Finding | undefined> {
  const { origin, source, versioning } = upstream;
  if (isOnForge(origin) || !versioning.isSemver) return undefined;
  const releases = await upstream.releases();
  const last =
    releases.findLast(({ version }) => !version.prerelease && !version.variant) ?? releases.at(-1);
  if (!last || !(await source.isDeprecated(last.tag))) return undefined;
  const message = `${name} (${describeOrigin(origin)}) is deprecated as of ${last.tag}; look for the chart that replaces it.`;
  return finding("upstream-deprecated", "warning", message);
}

async function archived({ name, upstream }: FollowedUpstream): Promise<Finding | undefined> {
  const { origin, source } = upstream;
  if (!isOnForge(origin) || !(await source.isArchived())) return undefined;
  const message = `${name} follows ${describeOrigin(origin)}, which is archived and will have no more releases; look for where it has moved.`;
  return finding("upstream-archived", "warning", message);
}
