import type { ChangeReview } from "../../review/repository/review.ts";
import type { RepoContext } from "../repo/context.ts";
import { movesKey, shortDigest } from "../repo/markers.ts";
import { blocksMerge } from "../repo/reviews.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import type { ManagedPull } from "./managed-pull.ts";
import { isRoutine } from "./policy.ts";
import { awaitsPerson } from "./text.ts";

/** Merges a pull request that holds the plan, if the config or a person has asked for that. */
export async function mergeIfDue(
  repo: RepoContext,
  managed: ManagedPull,
  branchPlan: BranchPlan,
  { review, isShared }: { review: ChangeReview | undefined; isShared: boolean },
): Promise<boolean> {
  const { base, plan } = branchPlan;
  const { pull, state, branch } = managed.update;
  const { forge } = repo.services;
  const head = repo.tips.get(branch);
  if (pull?.state !== "open" || !head || pull.draft || state.hold || awaitsPerson(plan, state))
    return false;
  if (review && blocksMerge(review) && state.accepted !== movesKey(state)) return false;
  if (state.merge !== movesKey(state) && (isShared || !isRoutine(repo, branchPlan))) return false;
  if (!(await forge.checks.passed(head))) return false;
  // On any other tip, the chart versions of the plan may have been taken.
  if ((await forge.tip(base.name)) !== base.tip) return false;
  const { merged, refusal } = await managed.merge(head);
  if (refusal)
    await repo.commentOnce(pull.number, `unmerged ${shortDigest(refusal)}`, "notice", { refusal });
  return merged;
}
