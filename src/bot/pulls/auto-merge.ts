import { compareVersions, levelBetween } from "../../model/version.ts";
import type { BranchPlan } from "../branches/sync.ts";
import type { RepoContext } from "../repo/context.ts";
import { movesKey, shortDigest } from "../repo/markers.ts";
import { blocksMerge } from "../repo/reviews.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { awaitsPerson } from "./text.ts";

/** Merges a pull request that holds the plan, if the config or a person has asked for that. */
export async function mergeIfDue(
  repo: RepoContext,
  update: UpdateBranch,
  { base, plan, review }: BranchPlan,
  isShared: boolean,
): Promise<void> {
  const { pull, state } = update;
  const { repository } = repo.services;
  const head = repo.tips.get(update.branch);
  if (pull?.state !== "open" || !head || pull.draft || state.hold || awaitsPerson(plan, state))
    return;
  if (update.hasCommandsWaiting) return;
  if (review && blocksMerge(review) && state.accepted !== movesKey(state)) return;
  const isRoutine =
    plan.moves.length > 0 &&
    plan.moves.every(
      ({ from, release }) =>
        !!from &&
        compareVersions(from, release.version) < 0 &&
        repo.config.pullRequests.autoMerge.includes(levelBetween(from, release.version)),
    );
  if (state.merge !== movesKey(state) && (isShared || !isRoutine)) return;
  if (!(await repository.checksPassed(head))) return;
  // On any other tip, the chart versions of the plan may have been taken.
  if ((await repository.tip(base.name)) !== base.tip) return;
  const { merged, refusal } = await repo.pulls.merge(pull.number, head);
  update.didMerge = merged;
  if (merged) update.pull = { ...pull, state: "merged" };
  if (refusal)
    await repo.commentOnce(pull.number, `unmerged ${shortDigest(refusal)}`, "notice", { refusal });
}
