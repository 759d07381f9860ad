import { type Finding, finding, Refusal, unlessRefused } from "../model/finding.ts";
import { toRegistryTag } from "../model/image.ts";
import { isOnForge } from "../model/origin.ts";
import type { Release } from "../model/release.ts";
import { bareVersion, lowest, type Version } from "../model/version.ts";
import type { Reference } from "../targets/target.ts";
import { hasV } from "../upstreams/candidates.ts";
import type { Source } from "../upstreams/source.ts";
import type { FollowedUpstream } from "./followed.ts";

/** Refuses a GitHub release while an image that takes its tag, and had the held one, lacks it. */
export async function requireImages(followed: FollowedUpstream, release: Release): Promise<void> {
  const { config, upstream } = followed;
  if (!isOnForge(config.origin) || !config.alsoIn) return;
  const held = lowest(await followed.held());
  if (!held) return;
  const [olds, news] = [
    tagSpellings(held),
    tagSpellings({ ...release.version, prefix: held.prefix }),
  ];
  for (const { repository } of config.alsoIn) {
    const source = (await upstream.registry(repository))?.source;
    const missing = source && (await missingTag(source, olds, news).catch(unlessRefused));
    if (!missing) continue;
    const reason = `the registry has no image ${repository}:${missing}; try again once it is pushed.`;
    throw new Refusal("image-missing", reason);
  }
}

function tagSpellings(version: Version): string[] {
  const bare = bareVersion(version);
  return [toRegistryTag(bare), bare.replace("+", "-")].flatMap((tag) =>
    hasV(version) ? [`v${tag}`, tag] : [tag, `v${tag}`],
  );
}

async function missingTag(
  source: Source,
  olds: string[],
  news: string[],
): Promise<string | undefined> {
  for (const [at, old] of olds.entries()) {
    const next = news[at];
    if (!next || olds.indexOf(old) < at || !(await source.find(old))) continue;
    return (await source.find(next)) ? undefined : next;
  }
  return undefined;
}

/** A warning for each image that an edit moves too, though nothing follows it. */
export async function sharedTagWarnings(
  followed: FollowedUpstream,
  reference: Reference,
  tag: string,
): Promise<Finding[]> {
  const { file, line, sharedWith = [] } = reference;
  const findings: Finding[] = [];
  for (const image of sharedWith) {
    if ((await followed.followersOf(image, file)).length > 0) continue;
    const message = `${image} shares this tag, so it has moved to ${tag} too, though it is not followed; check that it has that tag, or give it one of its own.`;
    findings.push(finding("version-shared", "warning", message, { file, line }));
  }
  return findings;
}
