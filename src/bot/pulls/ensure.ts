import type { Pull, PullText } from "../../forge/pulls.ts";
import type { Finding } from "../../model/finding.ts";
import { planDigest } from "../branches/authorship.ts";
import type { RepoContext } from "../repo/context.ts";
import { entryOf, followedAs } from "../repo/entries.ts";
import { movesKey, type PullState, shortDigest } from "../repo/markers.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import type { ManagedPull } from "./managed-pull.ts";
import { wantedFor } from "./policy.ts";
import { awaitsPerson } from "./text.ts";

/** Sets the state, and with it the draft, for a branch that holds the plan. */
export async function adoptPlan(managed: ManagedPull, branchPlan: BranchPlan): Promise<void> {
  managed.setState(stateFor(branchPlan, managed.update.state));
  await managed.setDraft(draftCause(branchPlan, managed.update));
}

function draftCause({ plan }: BranchPlan, { state }: UpdateBranch): string | undefined {
  return awaitsPerson(plan, state) ? movesKey(state) : undefined;
}

/** Opens or updates the pull request of a branch whose plan has been adopted. */
export async function ensurePullRequest(
  repo: RepoContext,
  managed: ManagedPull,
  branchPlan: BranchPlan,
  text: PullText,
): Promise<void> {
  const draft = draftCause(branchPlan, managed.update);
  const pull =
    managed.update.pull ?? (await openPullRequest(repo, managed, branchPlan, text, draft));
  await addLabelsAndReviewers(repo, managed, branchPlan, pull);
  const isRetitled = managed.update.state.title !== text.title;
  managed.setState({ title: text.title });
  await managed.save(isRetitled ? text : { body: text.body });
}

/** `accept` and `merge` hold only while the releases stay the same. */
function stateFor({ base, plan, chore, promotions = [] }: BranchPlan, old: PullState): PullState {
  const promoted = promotions.flatMap(({ isWaived, key }) => (isWaived ? key : []));
  const state = {
    ...old,
    moves: plan.moves.map(({ upstream, release, pinnedBy, digest }) => ({
      ...entryOf(base.planContext.get(upstream)),
      tag: release.tag,
      pinnedBy,
      digest,
    })),
    choices: old.choices.map((choice) => ({
      ...choice,
      name: followedAs(base.planContext, choice)?.name ?? choice.name,
    })),
    plan: planDigest(plan),
    chore: chore?.subject,
    promoted: promoted.length > 0 ? promoted : undefined,
    retired: undefined,
    deleted: undefined,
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
  branchPlan: BranchPlan,
  text: PullText,
  draft: string | undefined,
): Promise<Pull> {
  const labels = wantedFor(repo, branchPlan, "labels");
  const reviewers = wantedFor(repo, branchPlan, "reviewers");
  managed.setState({ title: text.title, draft });
  // In the first marker, so that a crash cannot leave the pull request without them.
  if (labels.length + reviewers.length > 0) managed.setState({ undressed: true });
  return managed.create(text, !!draft);
}

/** Each is added once: at the opening, or with the move that brings it. A person may remove it. */
async function addLabelsAndReviewers(
  repo: RepoContext,
  managed: ManagedPull,
  branchPlan: BranchPlan,
  { number }: Pull,
): Promise<void> {
  const { state } = managed.update;
  const additions = (key: "labels" | "reviewers"): { fresh: string[]; all?: string[] } => {
    const general = repo.config.pullRequests[key];
    const given = state.undressed ? [] : (state[key] ?? general);
    const fresh = wantedFor(repo, branchPlan, key).filter((one) => !given.includes(one));
    const all = [...given, ...fresh];
    return { fresh, all: all.join() === general.join() ? undefined : all };
  };
  const [labels, reviewers] = [additions("labels"), additions("reviewers")];
  if (labels.fresh.length > 0) await repo.pulls.label(number, labels.fresh);
  if (reviewers.fresh.length > 0 && !(await repo.pulls.requestReview(number, reviewers.fresh)))
    await repo.commentOnce(number, "reviewers", "notice", { reviewers: reviewers.fresh });
  managed.setState({ undressed: undefined, labels: labels.all, reviewers: reviewers.all });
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
