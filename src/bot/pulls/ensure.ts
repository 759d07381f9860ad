import type { Pull, PullText } from "../../forge/pulls.ts";
import type { Finding } from "../../model/finding.ts";
import type { ChangeReview } from "../../review/repository/review.ts";
import { planDigest } from "../branches/authorship.ts";
import type { RepoContext } from "../repo/context.ts";
import { movesKey, type PullState, shortDigest } from "../repo/markers.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import type { ManagedPull } from "./managed-pull.ts";
import { awaitsPerson, pullText } from "./text.ts";

/** Opens or updates the pull request of a branch that holds the plan. */
export async function ensurePullRequest(
  repo: RepoContext,
  managed: ManagedPull,
  branchPlan: BranchPlan,
  review: ChangeReview | undefined,
): Promise<void> {
  managed.setState(stateFor(branchPlan, managed.update.state));
  const { state } = managed.update;
  const draft = awaitsPerson(branchPlan.plan, state) ? movesKey(state) : undefined;
  const text = await pullText(repo, branchPlan, review, managed.update);
  const pull = managed.update.pull ?? (await openPullRequest(repo, managed, text, draft));
  await managed.setDraft(draft);
  if (managed.update.state.undressed) {
    await addLabelsAndReviewers(repo, pull);
    managed.setState({ undressed: undefined });
  }
  const isRetitled = managed.update.state.title !== text.title;
  managed.setState({ title: text.title });
  await managed.save(isRetitled ? text : { body: text.body });
}

/** `accept` and `merge` hold only while the releases stay the same. */
function stateFor({ plan, chore }: BranchPlan, old: PullState): PullState {
  const state = {
    ...old,
    moves: plan.moves.map(({ upstream, release, pinnedBy }) => ({
      name: upstream,
      tag: release.tag,
      pinnedBy,
    })),
    plan: planDigest(plan),
    chore: chore?.subject,
    retired: undefined,
  };
  const key = movesKey(state);
  return {
    ...state,
    accepted: old.accepted === key ? key : undefined,
    merge: old.merge === key ? key : undefined,
  };
}

function openPullRequest(
  repo: RepoContext,
  managed: ManagedPull,
  text: PullText,
  draft: string | undefined,
): Promise<Pull> {
  const { labels, reviewers } = repo.config.pullRequests;
  managed.setState({ title: text.title, draft });
  // In the first marker, so that a crash cannot leave the pull request without them.
  if (labels.length + reviewers.length > 0) managed.setState({ undressed: true });
  return managed.create(text, !!draft);
}

async function addLabelsAndReviewers(repo: RepoContext, { number }: Pull): Promise<void> {
  const { labels, reviewers } = repo.config.pullRequests;
  await repo.pulls.label(number, labels);
  if (!(await repo.pulls.requestReview(number, reviewers)))
    await repo.commentOnce(number, "reviewers", "notice", { reviewers });
}

/** Keeps a pull request that cannot be made right from being merged on sight, and says why. */
export async function markBlocked(
  repo: RepoContext,
  managed: ManagedPull,
  obstacles: Finding[],
): Promise<void> {
  const { pull } = managed.update;
  if (!pull) return;
  const cause = shortDigest(obstacles.map(({ message }) => message).join());
  await managed.setDraft(cause);
  await repo.commentOnce(pull.number, `blocked ${cause}`, "notice", { obstacles });
  await managed.save();
}
