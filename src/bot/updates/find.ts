import { type Finding, findingOf } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import {
  bareVersion,
  compareVersions,
  formatVersion,
  highest,
  levelBetween,
  type Version,
} from "../../model/version.ts";
import { type Choice, newest, pinChoice, withPins, wouldMove } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { heldPin } from "../../plan/pins.ts";
import { applyHolds, type HeldBack, isIgnoredRelease, type ReleaseFilter } from "./holds.ts";

/** How one upstream stands on one base. */
export interface UpstreamStatus {
  name: string;
  held: string[];
  latest?: string;
  isCurrent?: boolean;
  heldBack: HeldBack[];
  problem?: Finding;
}

export interface AvailableUpdates {
  /** What would be offered with nobody's word on it, by the last part of the branch's name. */
  bySlug: Map<string, Choice[]>;
  /** The slugs whose offer cannot be known, with the cause. */
  unknown: Map<string, Finding>;
  statuses: UpstreamStatus[];
}

/** The last part of the name of the branch that offers an upstream's own releases. */
function stem({ name, config }: FollowedUpstream): string {
  const own = (config.group ?? name).replace(/\.lock$/, "-lock");
  return config.pinnedBy ? `${own}--ahead` : own;
}

export async function slugFor(followed: FollowedUpstream, { version }: Release): Promise<string> {
  return stem(followed) + (isMajor(highest(await followed.held()), version) ? "--major" : "");
}

function isMajor(held: Version | undefined, version: Version): boolean {
  return !!held && levelBetween(held, version) === "major" && compareVersions(version, held) > 0;
}

export async function findUpdates(
  planContext: PlanContext,
  releaseFilter: ReleaseFilter,
): Promise<AvailableUpdates> {
  const available: AvailableUpdates = { bySlug: new Map(), unknown: new Map(), statuses: [] };
  const all = [...planContext.followed.values()];
  // Looked up side by side; a failure is met again below, where it is reported.
  await Promise.allSettled(all.map((followed) => followed.candidates()));
  for (const followed of all.toSorted((a, b) => +!!a.config.pinnedBy - +!!b.config.pinnedBy)) {
    const status: UpstreamStatus = { name: followed.name, held: [], heldBack: [] };
    available.statuses[all.indexOf(followed)] = status;
    try {
      const held = new Map((await followed.held()).map((own) => [bareVersion(own), own]));
      status.held = [...held.values()].sort(compareVersions).map(formatVersion);
      const release = (await followed.candidates()).at(-1);
      status.latest = release?.tag;
      status.isCurrent = release && !(await wouldMove({ followed, release, byPerson: false }));
      const isPinned = !!followed.config.pinnedBy;
      const pinned = isPinned
        ? await offerPin(planContext, followed, available, releaseFilter)
        : undefined;
      if (!isPinned || followed.config.ahead)
        await offerOwn(followed, pinned, available, releaseFilter, status);
    } catch (error) {
      status.problem = findingOf(error);
      for (const slug of [stem(followed), stem(rootOf(planContext, followed))]) {
        available.unknown.set(slug, status.problem).set(`${slug}--major`, status.problem);
      }
    }
  }
  return available;
}

/** The newest of the held major version, and the newest of all, so that neither hides the other. */
async function offerOwn(
  followed: FollowedUpstream,
  pinned: Release | undefined,
  available: AvailableUpdates,
  releaseFilter: ReleaseFilter,
  status: UpstreamStatus,
): Promise<void> {
  const top = highest(await followed.held());
  const releases = (await followed.candidates()).filter(
    ({ version }) =>
      (!top || compareVersions(version, top) >= 0) &&
      (!pinned || compareVersions(version, pinned.version) > 0),
  );
  for (const major of [false, true]) {
    const series = releases.filter(({ version }) => isMajor(top, version) === major);
    const { passed, heldBack } = await applyHolds(releaseFilter.holds, followed, top, series);
    status.heldBack.push(...heldBack);
    const release = major || pinned ? passed.at(-1) : await newest(followed, passed);
    const choice = release && { followed, release, byPerson: false };
    if (choice && (await wouldMove(choice)))
      add(available, await slugFor(followed, release), choice);
  }
}

/** The release that a pin will bring. If the pinner stays, catching up with its pin is offered. */
async function offerPin(
  planContext: PlanContext,
  followed: FollowedUpstream,
  available: AvailableUpdates,
  releaseFilter: ReleaseFilter,
): Promise<Release | undefined> {
  const slug = stem(rootOf(planContext, followed));
  const coming = await withPins(planContext, available.bySlug.get(slug) ?? []);
  if (coming.some((choice) => choice.followed.name === followed.config.pinnedBy?.upstream))
    return coming.find((choice) => choice.followed === followed)?.release;
  const choice = await pinChoice(followed, await heldPin(planContext, followed));
  if (choice && !isIgnoredRelease(releaseFilter.ignores, followed, choice.release))
    add(available, slug, choice);
  return choice?.release;
}

function rootOf(planContext: PlanContext, followed: FollowedUpstream): FollowedUpstream {
  const pinner = followed.config.pinnedBy?.upstream;
  return pinner ? rootOf(planContext, planContext.get(pinner)) : followed;
}

function add({ bySlug }: AvailableUpdates, slug: string, choice: Choice): void {
  bySlug.set(slug, [...(bySlug.get(slug) ?? []), choice]);
}
