import type { CheckStanding } from "../../forge/checks.ts";
import type { MergeResult } from "../../forge/pulls.ts";
import { utcMinute } from "../../messages/markdown.ts";
import type { MergeWait } from "../../messages/views.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { movesKey, shortDigest } from "../repo/markers.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import type { ManagedPull } from "./managed-pull.ts";
import { holdsMerge } from "./objections.ts";
import { isRoutine, mergeWindow } from "./policy.ts";
import { awaitsPerson } from "./text.ts";
import type { PullVerdict } from "./verdict.ts";

/** A view names no more checks than this. */
const MAX_NAMED = 10;

/**
 * What a merge waits for, if the config or a person has asked for one. With an empty list, it is due
 * now. No check has seen a new commit, so the forge is not asked about one.
 */
export async function mergeWaits(
  repo: RepoContext,
  { pull, state, branch }: UpdateBranch,
  branchPlan: BranchPlan,
  verdict: PullVerdict,
  { isShared, isNewCommit }: { isShared: boolean; isNewCommit: boolean },
): Promise<MergeWait[] | undefined> {
  const isAsked = state.merge === movesKey(state);
  if (!isAsked && !isRoutine(repo, branchPlan)) return undefined;
  const { review, mustMend, all } = verdict;
  const isAccepted = state.accepted === movesKey(state);
  // Whoever says `merge` has the warnings before them, but not one that comes later.
  const holdOn = isAsked && !state.warnedSince ? "error" : repo.config.pullRequests.holdOn;
  const hasObjection =
    review?.rehearsal?.hasObjection || all.some((found) => holdsMerge(found, holdOn));
  const head = repo.tips.get(branch);
  const causes: [MergeWait["reason"], boolean | undefined][] = [
    ["unhold", state.hold],
    ["merge", isShared && !isAsked],
    ["mend", mustMend],
    ["accept", hasObjection && !mustMend && !isAccepted],
    ["ready", pull?.draft && !awaitsPerson(branchPlan.plan, state)],
    ["review", review?.isIncomplete && !isAccepted],
    ["rehearsal", review?.rehearsal?.isPending],
    ["dequeued", !!head && state.queued === head],
  ];
  const waits = causes.flatMap(([reason, applies]): MergeWait[] => (applies ? [{ reason }] : []));
  // Not the job's own time: a window may have closed while it ran.
  const now = Date.now();
  const opens = isAsked ? now : mergeWindow(branchPlan, now);
  if (opens === Infinity) waits.push({ reason: "schedules" });
  else if (opens > now) waits.push({ reason: "window", opens, names: [utcMinute(opens)] });
  if (!pull || !head || isNewCommit) return [...waits, { reason: "checks" }];
  waits.push(...checkWaits(await repo.services.forge.checks.standing(head)));
  // Each push to the base makes it due again, so it is named only once nothing else is left.
  return waits.length === 0 && review?.rehearsal?.isDue ? [{ reason: "rehearsal" }] : waits;
}

function checkWaits(standing: CheckStanding | undefined): MergeWait[] {
  if (!standing) return [{ reason: "token" }];
  const { hasPassed, failed, running } = standing;
  if (failed.length > 0) return [{ reason: "failed", names: failed.slice(0, MAX_NAMED) }];
  return hasPassed ? [] : [{ reason: "checks", names: running.slice(0, MAX_NAMED) }];
}

/** For a body, which would otherwise be written again whenever one of many checks ends. */
export function steadyWaits(waits: readonly MergeWait[]): MergeWait[] {
  return waits.map((wait) => (wait.reason === "checks" ? { reason: "checks" } : wait));
}

/** Merges a pull request that waits for nothing. */
export async function mergeNow(
  repo: RepoContext,
  managed: ManagedPull,
  base: BaseBranch,
): Promise<MergeResult> {
  const { pull, branch } = managed.update;
  const head = repo.tips.get(branch);
  if (pull?.state !== "open" || pull.draft || !head) return { merged: false };
  // On any other tip, the chart versions of the plan may have been taken.
  if ((await repo.services.forge.tip(base.name)) !== base.tip) return { merged: false };
  const result = await managed.merge(head);
  const { refusal, isBehind, isPassing } = result;
  // What the forge knows of a branch may be older than our last push to it.
  if (isBehind && (await repo.services.clone.mergeBase(head, base.tip)) === base.tip)
    return { merged: false, refusal, isPassing: true };
  if (refusal && !isBehind && !isPassing)
    await repo.commentOnce(pull.number, `unmerged ${shortDigest(refusal)}`, "notice", { refusal });
  return result;
}

/** What a merge that has been tried still waits for. */
export function waitsAfter({ isQueued, refusal }: MergeResult): MergeWait[] {
  if (isQueued) return [{ reason: "queue" }];
  return refusal ? [{ reason: "refusal", names: [refusal] }] : [];
}
