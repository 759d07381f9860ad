import { compareVersions, levelBetween } from "../../model/version.ts";
import type { Proposal } from "../branches/sync.ts";
import type { Visit } from "../repo/context.ts";
import { movesKey, shortDigest } from "../repo/markers.ts";
import { blocksMerge } from "../repo/reviews.ts";
import type { Lane } from "../updates/update-branch.ts";
import { awaitsPerson } from "./text.ts";

/** Merges a pull request that holds the proposal, if the config or a person has asked for that. */
export async function mergeIfDue(
  visit: Visit,
  lane: Lane,
  { base, plan, review }: Proposal,
  isShared: boolean,
): Promise<void> {
  const { pull, state } = lane;
  const { repository } = visit.access;
  const head = visit.tips.get(lane.branch);
  if (pull?.state !== "open" || !head || pull.draft || state.hold || awaitsPerson(plan, state))
    return;
  if (lane.hasCommandsWaiting) return;
  if (review && blocksMerge(review) && state.accepted !== movesKey(state)) return;
  const isRoutine =
    plan.moves.length > 0 &&
    plan.moves.every(
      ({ from, release }) =>
        !!from &&
        compareVersions(from, release.version) < 0 &&
        visit.config.pullRequests.autoMerge.includes(levelBetween(from, release.version)),
    );
  if (state.merge !== movesKey(state) && (isShared || !isRoutine)) return;
  if (!(await repository.checksPassed(head))) return;
  // On any other tip, the chart versions of the plan may have been taken.
  if ((await repository.tip(base.name)) !== base.tip) return;
  const { merged, refusal } = await visit.pulls.merge(pull.number, head);
  lane.didMerge = merged;
  if (merged) lane.pull = { ...pull, state: "merged" };
  if (refusal)
    await visit.sayOnce(pull.number, `unmerged ${shortDigest(refusal)}`, "notice", { refusal });
}
