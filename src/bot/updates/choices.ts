import { policyFor } from "../../config/upstream.ts";
import { nextWindow } from "../../config/windows.ts";
import type { Pull } from "../../forge/pulls.ts";
import { unlessRefused } from "../../model/finding.ts";
import { compareVersions, levelBetween } from "../../model/version.ts";
import { type Choice, newest, withPins } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import { entryFor, followedAs, isAbout, isEntryOf } from "../repo/entries.ts";
import { entryKey, type KeptChoice, type PullState, stateOf } from "../repo/markers.ts";
import { newDigest } from "./digest.ts";
import type { DeclinedRelease, ScheduledRelease } from "./result.ts";
import { levelOf } from "./slugs.ts";
import type { UpdateBranch } from "./update-branch.ts";

/** What people chose, as it reads today. An upstream that has left the config is dropped. */
export async function keptChoices(
  planContext: PlanContext,
  kept: readonly KeptChoice[],
): Promise<Choice[]> {
  const choices: Choice[] = [];
  for (const entry of kept) {
    const { tag, major, lowers = false } = entry;
    const followed = followedAs(planContext, entry);
    if (!followed) continue;
    const release = tag
      ? await followed.upstream.require(tag)
      : await newest(
          followed,
          (await followed.candidates()).filter(({ version }) => version.numbers[0] === major),
        );
    if (!release) continue;
    // A choice that the base has overtaken since must not pull it back.
    const isOvertaken = (await followed.held()).some(
      (held) => held.numbers.length > 0 && compareVersions(held, release.version) > 0,
    );
    choices.push({ followed, release, byPerson: !!tag && (lowers || !isOvertaken) });
  }
  return choices;
}

/** The releases that a pull request has now, to be planned again on a base that has moved. */
export async function currentChoices(
  planContext: PlanContext,
  state: PullState,
): Promise<Choice[]> {
  const kept = state.moves.map((move) => ({
    ...move,
    lowers: state.choices.some((choice) => entryKey(choice) === entryKey(move) && choice.lowers),
  }));
  return (await keptChoices(planContext, kept)).map((choice) => ({
    ...choice,
    pinnedBy: entryFor(state.moves, choice.followed)?.pinnedBy,
  }));
}

export interface Candidates {
  offered: readonly Choice[];
  /** The other update branches of the same base. */
  neighbours: readonly UpdateBranch[];
  ended(): Promise<Pull[]>;
  now: number;
  onDeclined(release: DeclinedRelease): void;
  onScheduled(release: ScheduledRelease): void;
}

/** People's choices first; then what is on offer, unless it is carried elsewhere, declined or not due. */
export async function branchChoices(
  planContext: PlanContext,
  update: UpdateBranch,
  { offered, neighbours, ended, now, onDeclined, onScheduled }: Candidates,
): Promise<Choice[]> {
  if (update.state.hold) return currentChoices(planContext, update.state);
  const choices = await keptChoices(planContext, update.state.choices);
  for (const choice of offered) {
    const { followed, release } = choice;
    const isChosen = choices.some((kept) => kept.followed === followed);
    if (isChosen || (await isCarried(planContext, choice, neighbours))) continue;
    if ((await followed.promotion?.standingFor(release.version))?.isWaived) {
      choices.push(choice);
      continue;
    }
    const pulls = await ended();
    // A look-up that fails is met again in planning, where it stops no other upstream.
    const digest = pulls.length > 0 ? await newDigest(choice).catch(unlessRefused) : undefined;
    const refused = pulls.find((pull) => declines(pull, choice, digest));
    const shown = entryFor(update.state.moves, followed);
    const named = { name: followed.name, tag: release.tag };
    const { schedule } = policyFor(followed.config, await levelOf(followed, release));
    // An upstream that is in an open pull request is kept right at any time.
    const opens = schedule && !shown ? nextWindow([schedule], now) : now;
    if (refused && shown?.tag !== release.tag) onDeclined({ ...named, number: refused.number });
    else if (opens > now) onScheduled({ ...named, opens });
    else choices.push(choice);
  }
  return withPins(planContext, choices);
}

async function isCarried(
  planContext: PlanContext,
  { followed, release }: Choice,
  neighbours: readonly UpdateBranch[],
): Promise<boolean> {
  const kept = neighbours
    .filter((other) => (other.pull?.state ?? "open") === "open")
    .flatMap(({ state }) => state.choices.filter((entry) => isEntryOf(entry, followed)));
  return (await keptChoices(planContext, kept)).some(
    ({ release: { version } }) =>
      compareVersions(version, release.version) >= 0 &&
      levelBetween(version, release.version) !== "major",
  );
}

/** A merged release that the base lacks has been reverted, so merged and closed count alike. */
function declines(pull: Pull, { followed, release }: Choice, digest: string | undefined): boolean {
  const { retired, moves } = stateOf(pull.body);
  const move =
    entryFor(moves, followed) ??
    moves.find((other) => isAbout(other, followed) && other.tag === release.tag);
  const version = move && followed.upstream.readVersion(move.tag);
  if (!version || (retired && pull.state === "closed")) return false;
  return digest ? move.digest === digest : compareVersions(version, release.version) >= 0;
}
