import { Refusal } from "../model/finding.ts";
import { perObject } from "../model/memo.ts";
import type { Release } from "../model/release.ts";
import {
  compareVersions,
  compareWithoutSuffix,
  formatVersion,
  highest,
  type Version,
} from "../model/version.ts";
import { heldVersions } from "../targets/references.ts";
import type { Reference } from "../targets/target.ts";
import { versionKey } from "../upstreams/candidates.ts";
import type { PlanContext } from "./context.ts";
import { digestStates } from "./digests.ts";
import type { FollowedUpstream } from "./followed.ts";
import { heldPin, pinnedVersion } from "./pins.ts";
import { fittingReleases } from "./shapes.ts";
import { spell } from "./spelling.ts";

/** `NAME` or `NAME@TAG`. */
export interface Request {
  name: string;
  tag?: string;
}

export interface Choice {
  followed: FollowedUpstream;
  release: Release;
  /** Only a person's choice may lower a version. */
  byPerson: boolean;
  pinnedBy?: string;
}

export function parseRequest(text: string): Request {
  const at = text.indexOf("@");
  return at === -1 ? { name: text } : { name: text.slice(0, at), tag: text.slice(at + 1) };
}

/** The release for each request, and for each upstream that those pin. No requests mean all. */
export async function choose(
  context: PlanContext,
  requests: readonly Request[],
): Promise<Choice[]> {
  const asked: readonly Request[] =
    requests.length > 0 ? requests : [...context.followed.keys()].map((name) => ({ name }));
  const chosen = await Promise.all(
    asked.map(async ({ name, tag }): Promise<Choice[]> => {
      const followed = context.get(name);
      const [skipped] = tag === undefined ? [] : await followed.skipped();
      if (skipped && (await followed.references()).length === 0) {
        const { file, line, skipReason } = skipped;
        throw new Refusal("package-unsupported", `${skipReason}.`, { file, line });
      }
      if (tag !== undefined)
        return [{ followed, release: await followed.upstream.require(tag), byPerson: true }];
      const release = followed.config.pinnedBy
        ? undefined
        : await newest(followed, await followed.candidates());
      return release ? [{ followed, release, byPerson: false }] : [];
    }),
  );
  let choices = await withPins(context, chosen.flat());
  const open = asked.filter(
    ({ name, tag }) => tag === undefined && context.get(name).config.pinnedBy,
  );
  for (const name of pinnersFirst(
    context,
    open.map((request) => request.name),
  )) {
    choices = await withOwnChoice(context, choices, context.get(name));
  }
  return choices;
}

/** A pinned upstream that is asked for by itself: its pin or, with `ahead`, its own newest. */
async function withOwnChoice(
  context: PlanContext,
  choices: Choice[],
  followed: FollowedUpstream,
): Promise<Choice[]> {
  const given = choices.find((choice) => choice.followed === followed);
  const ahead = followed.config.ahead
    ? await newest(followed, await followed.candidates())
    : undefined;
  if (ahead && (!given || compareVersions(ahead.version, given.release.version) > 0)) {
    const decided = new Set(descendants(context, followed));
    const others = choices.filter(
      (choice) => choice !== given && (choice.byPerson || !decided.has(choice.followed)),
    );
    return withPins(context, [...others, { followed, release: ahead, byPerson: false }]);
  }
  const pinner = choices.find(
    (choice) => choice.followed.name === followed.config.pinnedBy?.upstream,
  );
  if (given || (pinner && (await wouldMove(pinner)))) return choices;
  const pinned = await pinChoice(followed, await heldPin(context, followed));
  return pinned ? withPins(context, [...choices, pinned]) : choices;
}

/** Adds what the chosen releases pin, and what those pin in turn. */
export async function withPins(context: PlanContext, given: readonly Choice[]): Promise<Choice[]> {
  const choices = [...given];
  for (const choice of choices) {
    const followers = context
      .pinnedBy(choice.followed.name)
      .filter((follower) => !choices.some(({ followed }) => followed === follower));
    if (followers.length === 0 || !(await wouldMove(choice))) continue;
    for (const follower of followers) {
      const pinned = await pinChoice(
        follower,
        await pinnedVersion(context, follower, choice.release),
      );
      if (pinned) choices.push(pinned);
    }
  }
  return choices;
}

/** The move to a pin, unless the repository is at it or past it. */
export async function pinChoice(
  followed: FollowedUpstream,
  pin: string | undefined,
): Promise<Choice | undefined> {
  const version = pin === undefined ? undefined : followed.upstream.readVersion(pin);
  const held = await followed.held();
  const isBeyond = held.some((own) => version && compareVersions(own, version) > 0);
  if (!pin || !version || isBeyond || !lags(held, version)) return undefined;
  const release = await followed.upstream.find(pin);
  const pinnedBy = followed.config.pinnedBy?.upstream;
  // A pinner that is promoted itself brings its pins along. Any other must not take them past theirs.
  const pinner = followed.promotion && [...followed.all()].find(({ name }) => name === pinnedBy);
  const isBrought = (await pinner?.promotion?.standings())?.some(
    ({ state }) => state !== "blocked",
  );
  if (!isBrought && (await followed.promotion?.obstacle(version))) return undefined;
  if (release) return { followed, release, byPerson: false, pinnedBy };
  throw new Refusal(
    "asset-missing",
    `${pinnedBy} pins ${followed.name} at ${pin}, which has no such release; try again once it is out.`,
  );
}

/** The newest of these releases or, if some target is past them all, the release that it holds. */
export async function newest(
  followed: FollowedUpstream,
  releases: readonly Release[],
): Promise<Release | undefined> {
  const held = await followed.held();
  const [top, release] = [highest(held), releases.at(-1)];
  // A commit id has no order, so only a person can move it.
  if (top?.numbers.length === 0) return undefined;
  if (!top || (release && !(await isPast(followed, release)))) return release;
  const own = lags(held, top) ? await followed.upstream.find(formatVersion(top)) : undefined;
  const mayTake =
    own && !(await followed.policyObstacle(own.version)) && (await fitsEveryPlace(followed, own));
  return mayTake ? own : release;
}

/** Whether some place lags behind the release, or has a digest that its tag no longer has. */
export async function wouldMove(choice: Choice): Promise<boolean> {
  const { followed, release, byPerson } = choice;
  const orders = await ordersOf(choice);
  if (orders.length === 0 || orders.some((order) => order < 0 || (byPerson && order > 0)))
    return true;
  return (await digestStates(followed, release)).includes("stale");
}

/** Whether every place has the release's version, so that at most a digest would move. */
export async function isHeldEverywhere(choice: Choice): Promise<boolean> {
  const orders = await ordersOf(choice);
  return orders.length > 0 && orders.every((order) => order === 0);
}

// Choosing a release, and each thing that is said of it, asks this again.
const unaskedOrders = perObject((followed: FollowedUpstream) =>
  perObject((release: Release) => findOrders({ followed, release, byPerson: false })),
);

/** How each place that holds a version stands to the release. */
function ordersOf(choice: Choice): Promise<readonly number[]> {
  return choice.byPerson ? findOrders(choice) : unaskedOrders(choice.followed)(choice.release);
}

async function findOrders({ followed, release, byPerson }: Choice): Promise<number[]> {
  const siblings = await followed.references();
  const writing = { upstream: followed.upstream, release, byPerson, siblings };
  const floats = (reference: Reference): boolean => !!reference.floatsTo?.(release.version);
  // A range with no start holds the release that it floats to.
  const holds = (reference: Reference): boolean =>
    heldVersions([floats(reference) ? { ...reference, version: release.version } : reference])
      .length > 0;
  return Promise.all(
    siblings
      .filter(holds)
      .map(async (reference) => (floats(reference) ? 0 : (await spell(reference, writing)).order)),
  );
}

/** A registry may have the version that one place holds in no tag of another's shape. */
async function fitsEveryPlace(followed: FollowedUpstream, release: Release): Promise<boolean> {
  const { upstream } = followed;
  if (upstream.origin.kind !== "oci") return true;
  const holders = (await followed.references()).filter((one) => heldVersions([one]).length > 0);
  return fittingReleases(holders, upstream, await upstream.releases()).some(
    ({ version }) => versionKey(version) === versionKey(release.version),
  );
}

/** A rebuild counter that only an image has does not put it past its release. */
async function isPast(followed: FollowedUpstream, release: Release): Promise<boolean> {
  const isOlder = (await followed.held()).some(
    (own) => compareWithoutSuffix(release.version, own) < 0,
  );
  return (
    isOlder || (await ordersOf({ followed, release, byPerson: false })).some((order) => order > 0)
  );
}

function lags(held: readonly Version[], version: Version): boolean {
  return held.length === 0 || held.some((own) => compareVersions(own, version) < 0);
}

function descendants(context: PlanContext, followed: FollowedUpstream): FollowedUpstream[] {
  return context
    .pinnedBy(followed.name)
    .flatMap((follower) => [follower, ...descendants(context, follower)]);
}

function pinnersFirst(context: PlanContext, names: string[]): string[] {
  const depth = (name: string | undefined): number =>
    name ? 1 + depth(context.get(name).config.pinnedBy?.upstream) : 0;
  return names.toSorted((a, b) => depth(a) - depth(b));
}
