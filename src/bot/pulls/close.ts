import { unlessRefused } from "../../model/finding.ts";
import { compareVersions, lowest } from "../../model/version.ts";
import { type Choice, wouldMove } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import { authorship } from "../branches/authorship.ts";
import { pushBranch } from "../branches/commits.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { allAbout, followedAs } from "../repo/entries.ts";
import type { Ignore, StoredMove } from "../repo/markers.ts";
import { currentChoices } from "../updates/choices.ts";
import { isIgnoredRelease } from "../updates/holds.ts";
import type { CloseReason, UpdateOutcome } from "../updates/result.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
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
  const view = { closed: reason, base: update.base, isShared };
  await repo.commentOnce(pull.number, `closed ${pull.head}`, "notice", view);
  await managed.close();
  if (!isShared) await pushBranch(repo, update.branch, undefined);
  return { kind: "closed", reason };
}

/** Why an update branch's plan has come to change nothing. */
export async function closeReason(
  { state }: UpdateBranch,
  { planContext }: BaseBranch,
  offered: readonly Choice[],
  ignores: readonly Ignore[],
): Promise<CloseReason> {
  if (state.chore) return "done";
  if (state.moves.every((move) => !followedAs(planContext, move))) {
    const reached = await Promise.all(state.moves.map((move) => isReached(planContext, move)));
    return reached.includes(true) ? "held" : "unfollowed";
  }
  const current = await currentChoices(planContext, state).catch(() => undefined);
  if (!current) return "withdrawn";
  if (!(await Promise.all(current.map(wouldMove))).includes(true)) return "held";
  if (current.some(({ followed, release }) => isIgnoredRelease(ignores, followed, release)))
    return "ignored";
  return offered.length > 0 ? "carried" : "withdrawn";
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
