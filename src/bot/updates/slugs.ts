import { aftersOf, policyFor, type UpstreamConfig } from "../../config/upstream.ts";
import { asName, originDigest } from "../../discover/names.ts";
import { lastPart } from "../../model/image.ts";
import { describeOrigin } from "../../model/origin.ts";
import type { Release } from "../../model/release.ts";
import { compareVersions, highest, type Level, levelBetween, lowest } from "../../model/version.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";

/** The size of an update: major if it is past every held major version, or else from the lowest. */
export async function levelOf(followed: FollowedUpstream, { version }: Release): Promise<Level> {
  const held = await followed.held();
  const top = highest(held);
  if (top && levelBetween(top, version) === "major" && compareVersions(version, top) > 0)
    return "major";
  return levelBetween(lowest(held), version) === "patch" ? "patch" : "minor";
}

/** Whether rules treat its patches otherwise than its minor updates, so that each is offered. */
export function hasPatchesApart({ config }: FollowedUpstream): boolean {
  const treatment = (level: Level): string => {
    const { group, labels, reviewers, minimumReleaseAge, autoMerge, schedule, after } = policyFor(
      config,
      level,
    );
    return JSON.stringify([
      group,
      labels,
      reviewers,
      minimumReleaseAge,
      autoMerge,
      schedule,
      after,
    ]);
  };
  return treatment("patch") !== treatment("minor");
}

/** The last part of the name of the branch that offers an upstream's own updates of this size. */
export function slugAt(followed: FollowedUpstream, level: Level): string {
  const own = stem(followed, level);
  if (level === "major") return `${own}--major`;
  const isTaken = level === "patch" && hasPatchesApart(followed) && own === stem(followed, "minor");
  return isTaken ? `${own}--patch` : own;
}

export async function slugFor(followed: FollowedUpstream, release: Release): Promise<string> {
  return slugAt(followed, await levelOf(followed, release));
}

function stem(followed: FollowedUpstream, level: Level): string {
  const { name, config } = followed;
  const { group = config.isDiscovered ? originStem(config) : name } = policyFor(config, level);
  const own = group.replace(/\.lock$/, "-lock") + environmentIn(followed, level);
  return config.pinnedBy ? `${own}--ahead` : own;
}

/** A group that spans environments has a branch in each, or a promotion would merge with the next release. */
function environmentIn(followed: FollowedUpstream, level: Level): string {
  const { group, after } = policyFor(followed.config, level);
  if (!group || !after) return "";
  const isShared = [...followed.all()].some(
    ({ config }) =>
      policyFor(config, level).group === group &&
      !aftersOf(config).some(({ paths }) => paths.join() === after.paths.join()),
  );
  return isShared ? `--after-${asName(after.paths.join(" "), 60)}` : "";
}

/** No name of an upstream or a group holds two dashes in a row. */
function originStem({ origin, scope }: UpstreamConfig): string {
  const own = `${asName(lastPart(describeOrigin(origin)))}--${originDigest(origin)}`;
  return scope ? `${own}-${scope}` : own;
}
