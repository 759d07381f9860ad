import { type Finding, findingOf } from "../../model/finding.ts";
import { originId } from "../../model/origin.ts";
import type { Release } from "../../model/release.ts";
import { bareVersion, compareVersions, formatVersion, highest } from "../../model/version.ts";
import { type Choice, newest, pinChoice, withPins, wouldMove } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { heldPin } from "../../plan/pins.ts";
import { type Environment, environmentsOf } from "../../plan/promotion/environments.ts";
import { type Offer, offerTo } from "../../plan/promotion/offers.ts";
import { type LeftBehind, leftBehind, upstreamWarnings } from "../../plan/status.ts";
import type { BaseBranch } from "../repo/context.ts";
import { isEntryOf, originIdIn } from "../repo/entries.ts";
import { isPassing } from "./branch-plan.ts";
import { applyHolds, type HeldBack, isIgnoredRelease, type ReleaseFilter } from "./holds.ts";
import { slugAt, slugFor } from "./slugs.ts";
import type { UpdateBranch } from "./update-branch.ts";

/** How one upstream stands on one base. */
export interface UpstreamStatus {
  name: string;
  followed: FollowedUpstream;
  held: string[];
  latest?: string;
  isCurrent?: boolean;
  heldBack: HeldBack[];
  /** A higher release that is not taken. */
  higher?: LeftBehind;
  /** What its earlier environment has for it. */
  offer?: Offer;
  warnings: Finding[];
  problem?: Finding;
}

export interface AvailableUpdates {
  /** What would be offered with nobody's word on it, by the last part of the branch's name. */
  bySlug: Map<string, Choice[]>;
  /** The slugs whose offer cannot be known, with the cause. */
  unknown: Map<string, Finding>;
  statuses: UpstreamStatus[];
  environments: Environment[];
}

const LEVELS = ["patch", "minor", "major"] as const;

export async function findUpdates(
  { planContext, unsettled }: BaseBranch,
  releaseFilter: ReleaseFilter,
): Promise<AvailableUpdates> {
  const all = [...planContext.followed.values()];
  const statuses = all.map(
    (followed): UpstreamStatus => ({
      name: followed.name,
      followed,
      held: [],
      heldBack: [],
      warnings: [],
    }),
  );
  const available: AvailableUpdates = {
    bySlug: new Map(),
    unknown: new Map(),
    statuses,
    environments: [],
  };
  // Looked up side by side; a failure is met again below, where it is reported.
  await Promise.allSettled(
    statuses.map(async (status) => {
      await status.followed.candidates();
      status.warnings = await upstreamWarnings(status.followed);
    }),
  );
  const isPinned = ({ followed }: UpstreamStatus): number => +!!followed.config.pinnedBy;
  for (const status of statuses.toSorted((a, b) => isPinned(a) - isPinned(b))) {
    const { followed } = status;
    const { isDiscovered, origin } = followed.config;
    status.problem = isDiscovered ? unsettled.get(originId(origin)) : undefined;
    try {
      if (!status.problem) await examine(planContext, status, available, releaseFilter);
    } catch (error) {
      status.problem = findingOf(error);
      // A discovered upstream stops no other, so the rest of its group is still known.
      for (const one of isDiscovered ? [] : [followed, rootOf(planContext, followed)])
        for (const level of LEVELS) available.unknown.set(slugAt(one, level), status.problem);
    }
  }
  available.environments = await environmentsOf(all, planContext.config);
  return available;
}

/** Why it cannot be known what an update branch should hold, if so. */
export function whyUnknown(
  { unsettled }: BaseBranch,
  { unknown, bySlug, statuses }: AvailableUpdates,
  { slug, state }: UpdateBranch,
): Finding | undefined {
  const problems = state.moves.flatMap((move) =>
    move.id
      ? (unsettled.get(originIdIn(move) ?? "") ??
        statuses.find(({ followed }) => isEntryOf(move, followed))?.problem ??
        [])
      : [],
  );
  // A lasting failure takes a move out of a shared pull request, but closes none.
  return unknown.get(slug) ?? problems.find((found) => isPassing(found) || !bySlug.has(slug));
}

async function examine(
  planContext: PlanContext,
  status: UpstreamStatus,
  available: AvailableUpdates,
  releaseFilter: ReleaseFilter,
): Promise<void> {
  const { followed } = status;
  const { pinnedBy, ahead } = followed.config;
  const held = new Map((await followed.held()).map((own) => [bareVersion(own), own]));
  status.held = [...held.values()].sort(compareVersions).map(formatVersion);
  const release = (await followed.candidates()).at(-1);
  status.latest = release?.tag;
  const isAtLatest = release && !(await wouldMove({ followed, release, byPerson: false }));
  const pinned = pinnedBy && (await offerPin(planContext, followed, available, releaseFilter));
  const offers = !pinnedBy || ahead ? await ownOffers(status, pinned, releaseFilter) : [];
  status.higher = await leftBehind(followed, pinned);
  status.offer = await offerTo(followed);
  status.isCurrent = isAtLatest && !status.higher;
  for (const [slug, choice] of offers) add(available, slug, choice);
}

/** By slug: the newest of each size that has a branch of its own, so that none hides another. */
async function ownOffers(
  { followed, heldBack }: UpstreamStatus,
  pinned: Release | undefined,
  { holds }: ReleaseFilter,
): Promise<Map<string, Choice>> {
  const top = highest(await followed.held());
  const releases = (await followed.candidates()).filter(
    ({ version }) =>
      // One place that is ahead of the earlier environment keeps no other from following it.
      (!top || compareVersions(version, top) >= 0 || followed.promotion) &&
      (!pinned || compareVersions(version, pinned.version) > 0),
  );
  const slugs = await Promise.all(releases.map((release) => slugFor(followed, release)));
  const offers = new Map<string, Choice>();
  for (const slug of new Set(LEVELS.map((level) => slugAt(followed, level)))) {
    const series = releases.filter((_release, at) => slugs[at] === slug);
    const { passed, heldBack: own } = await applyHolds(holds, followed, top, series);
    heldBack.push(...own);
    const isMajor = slug === slugAt(followed, "major");
    const release = isMajor || pinned ? passed.at(-1) : await newest(followed, passed);
    // With none passed, `newest` gives the highest that is held, which is of one size only.
    if (!release || (await slugFor(followed, release)) !== slug) continue;
    const choice = { followed, release, byPerson: false };
    if (await wouldMove(choice)) offers.set(slug, choice);
  }
  return offers;
}

/** The release that a pin will bring. If the pinner stays, catching up with its pin is offered. */
async function offerPin(
  planContext: PlanContext,
  followed: FollowedUpstream,
  available: AvailableUpdates,
  releaseFilter: ReleaseFilter,
): Promise<Release | undefined> {
  const root = rootOf(planContext, followed);
  const hasMinor = available.bySlug
    .get(slugAt(root, "minor"))
    ?.some((one) => one.followed === root);
  const slug = slugAt(root, hasMinor ? "minor" : "patch");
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
