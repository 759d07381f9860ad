import { issueLink, utcMinute } from "../../messages/markdown.ts";
import { unlessRefused } from "../../model/finding.ts";
import { compareVersions, levelBetween, lowest } from "../../model/version.ts";
import type { Choice } from "../../plan/choose.ts";
import { wouldMove } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { heldNow } from "../../plan/promotion/earlier.ts";
import { isHeldBy } from "../../plan/promotion/holdings.ts";
import { authorship } from "../branches/authorship.ts";
import { pushBranch } from "../branches/commits.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { allAbout, entryFor, followedAs, isEntryOf } from "../repo/entries.ts";
import type { Ignore, StoredMove } from "../repo/markers.ts";
import { currentChoices } from "../updates/choices.ts";
import type { AvailableUpdates } from "../updates/find.ts";
import { isIgnoredRelease } from "../updates/holds.ts";
import type { CloseReason, UpdateOutcome } from "../updates/result.ts";
import { hasOpenPull, type UpdateBranch } from "../updates/update-branch.ts";
import type { ManagedPull } from "./managed-pull.ts";

/** Closes a pull request that is no longer needed. A branch with people's work on it stays. */
export async function closePullRequest(
  repo: RepoContext,
  managed: ManagedPull,
  reason: CloseReason,
): Promise<UpdateOutcome> {
  const { update } = managed;
  const pull = await managed.refresh();
  if (pull?.state !== "open") return { kind: "skipped" };
  const [base, head] = [repo.tips.get(update.base), repo.tips.get(update.branch)];
  // Its commits are in the base, so the forge is about to show it as merged.
  if (base && head && (await repo.services.clone.mergeBase(base, head)) === head)
    return { kind: "skipped" };
  const isShared =
    !base || !head || (await authorship(repo.services, base, head)).theirs.length > 0;
  const view = {
    closed: reason.closed,
    by: "by" in reason && reason.by ? issueLink(reason.by) : undefined,
    until: "until" in reason ? utcMinute(reason.until) : undefined,
    base: update.base,
    isShared,
  };
  await repo.commentOnce(pull.number, `closed ${pull.head}`, "notice", view);
  await managed.close();
  if (!isShared) await pushBranch(repo, update.branch, undefined);
  return { kind: "closed", reason };
}

/** Why an update branch's plan has come to change nothing. */
export async function closeReason(
  update: UpdateBranch,
  { planContext }: BaseBranch,
  available: AvailableUpdates | undefined,
  { ignores, neighbours }: { ignores: readonly Ignore[]; neighbours: readonly UpdateBranch[] },
): Promise<CloseReason> {
  const { state } = update;
  if (state.chore) return { closed: "done" };
  if (state.moves.every((move) => !followedAs(planContext, move))) {
    const reached = await Promise.all(state.moves.map((move) => isReached(planContext, move)));
    return { closed: reached.includes(true) ? "held" : "unfollowed" };
  }
  const current = await currentChoices(planContext, state).catch(() => undefined);
  if (!current || !available) return { closed: "withdrawn" };
  if (!(await Promise.all(current.map(wouldMove))).includes(true))
    return { closed: (await lostDigest(current, state.moves)) ? "unpromoted" : "held" };
  if (current.some(({ followed, release }) => isIgnoredRelease(ignores, followed, release)))
    return { closed: "ignored" };
  for (const { followed, release } of current) {
    const standing = await followed.promotion?.standingFor(release.version);
    const isGone =
      standing &&
      (standing.state !== "due" || !isHeldBy(standing.earlier, release.version, followed.upstream));
    if (isGone) return { closed: "unpromoted" };
  }
  const carrier = neighbours
    .filter(hasOpenPull)
    .find((other) =>
      current.some(({ followed, release }) =>
        isCoveredBy(followed, release.tag, entryFor(other.state.moves, followed)?.tag),
      ),
    );
  if (carrier || available.bySlug.has(update.slug))
    return { closed: "carried", by: carrier?.pull.number };
  if (isSuperseded(update, available)) return { closed: "moved" };
  const dues = current.flatMap(({ followed, release }) =>
    available.statuses
      .flatMap((status) => (status.followed === followed ? status.heldBack : []))
      .flatMap((held) =>
        held.reason === "young" && isCoveredBy(followed, release.tag, held.tag) ? held.until : [],
      ),
  );
  return dues.length > 0 ? { closed: "young", until: Math.min(...dues) } : { closed: "withdrawn" };
}

/** Whether what a branch holds is now offered on another, as when its upstream joins a group. */
export function isSuperseded({ slug, state }: UpdateBranch, { bySlug }: AvailableUpdates): boolean {
  if (bySlug.has(slug) || state.hold || state.choices.length > 0) return false;
  const offered = [...bySlug.values()].flat();
  return state.moves.some((move) =>
    offered.some(
      ({ followed, release }) =>
        isEntryOf(move, followed) && isCoveredBy(followed, move.tag, release.tag),
    ),
  );
}

/** By itself, or by a later release of its major version. */
function isCoveredBy(
  { upstream }: FollowedUpstream,
  tag: string,
  other: string | undefined,
): boolean {
  const [own, next] = [upstream.readVersion(tag), other && upstream.readVersion(other)];
  return !!own && !!next && compareVersions(next, own) >= 0 && levelBetween(own, next) !== "major";
}

/** A discovered upstream that has gone on to another major version is of another series. */
async function isReached(planContext: PlanContext, move: StoredMove): Promise<boolean> {
  for (const followed of allAbout(planContext, move)) {
    const version = followed.upstream.readVersion(move.tag);
    const held = lowest((await followed.held().catch(unlessRefused)) ?? []);
    if (version && held && compareVersions(held, version) >= 0) return true;
  }
  return false;
}

/** Whether a digest was on its way from an earlier environment, and the base has not got it. */
async function lostDigest(
  current: readonly Choice[],
  moves: readonly StoredMove[],
): Promise<boolean> {
  for (const { followed } of current) {
    const [digest] = (followed.promotion && entryFor(moves, followed)?.digest?.split("+")) || [];
    const held = digest ? await heldNow(followed) : [];
    if (digest && !held.some((one) => one.digest?.startsWith(`sha256:${digest}`))) return true;
  }
  return false;
}
