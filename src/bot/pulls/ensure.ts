import type { Pull, PullText } from "../../forge/github/pulls.ts";
import type { Finding } from "../../model/finding.ts";
import { authorship, planDigest } from "../branches/authorship.ts";
import { pushBranch } from "../branches/commits.ts";
import type { BranchPlan } from "../branches/sync.ts";
import type { RepoContext } from "../repo/context.ts";
import { movesKey, PULL, sameBody, shortDigest } from "../repo/markers.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { awaitsPerson, pullText } from "./text.ts";

/** Opens or updates the pull request of a branch that holds the plan. */
export async function ensurePullRequest(
  repo: RepoContext,
  update: UpdateBranch,
  branchPlan: BranchPlan,
): Promise<void> {
  const { base, plan, chore } = branchPlan;
  const { state } = update;
  const { labels, reviewers } = repo.config.pullRequests;
  state.moves = plan.moves.map(({ upstream, release, pinnedBy }) => ({
    name: upstream,
    tag: release.tag,
    pinnedBy,
  }));
  state.plan = planDigest(plan);
  state.chore = chore?.subject;
  state.retired = undefined;
  const key = movesKey(state);
  if (state.accepted !== key) state.accepted = undefined;
  if (state.merge !== key) state.merge = undefined;
  const draft = awaitsPerson(plan, state) ? key : undefined;
  const { title, body } = await pullText(repo, branchPlan, update);
  if (!update.pull) {
    Object.assign(state, { title, draft });
    // Noted first, so that a crash cannot leave the pull request without them.
    if (labels.length + reviewers.length > 0) state.undressed = true;
    const fields = { title, body: PULL.write(state, body), base: base.name, head: update.branch };
    update.pull = await repo.pulls.create({ ...fields, draft: !!draft });
  }
  await setDraft(repo, update, draft);
  if (state.undressed) {
    await repo.pulls.label(update.pull.number, labels);
    if (!(await repo.pulls.requestReview(update.pull.number, reviewers)))
      await repo.commentOnce(update.pull.number, "reviewers", "notice", { reviewers });
    state.undressed = undefined;
  }
  const isRetitled = state.title !== title;
  state.title = title;
  await savePullRequest(repo, update, isRetitled ? { title, body } : { body });
}

/** Keeps a pull request that cannot be made right from being merged on sight, and says why. */
export async function markBlocked(
  repo: RepoContext,
  update: UpdateBranch,
  obstacles: Finding[],
): Promise<void> {
  update.problems.push(...obstacles);
  if (!update.pull) return;
  const cause = shortDigest(obstacles.map(({ message }) => message).join());
  await setDraft(repo, update, cause);
  await repo.commentOnce(update.pull.number, `blocked ${cause}`, "notice", { obstacles });
  await savePullRequest(repo, update);
}

async function setDraft(
  repo: RepoContext,
  { pull, state }: UpdateBranch,
  cause?: string,
): Promise<void> {
  // A draft that a person made is theirs to end.
  if (!pull || state.draft === cause || (pull.draft && !state.draft)) return;
  if (pull.draft !== !!cause && (await repo.pulls.setDraft(pull, !!cause))) pull.draft = !!cause;
  state.draft = cause;
}

/** Writes the update branch's state, and any new wording, if that changes anything. */
export async function savePullRequest(
  repo: RepoContext,
  update: UpdateBranch,
  text: Partial<PullText> = {},
): Promise<void> {
  const { pull } = update;
  if (pull?.state !== "open") return;
  const body = PULL.write(update.state, text.body ?? pull.body);
  if (sameBody(body, pull.body) && (text.title ?? pull.title) === pull.title) return;
  update.pull = await repo.pulls.update(pull.number, { ...text, body });
  // It ended while we worked. Its marker must go on saying what was merged or declined.
  if (update.pull.state !== "open")
    update.pull = await repo.pulls.update(pull.number, { title: pull.title, body: pull.body });
}

export type CloseReason = "done" | "held" | "carried" | "ignored" | "unfollowed" | "withdrawn";

/** Closes a pull request that is no longer needed. A branch with people's work on it stays. */
export async function closePullRequest(
  repo: RepoContext,
  update: UpdateBranch,
  reason: CloseReason,
): Promise<void> {
  if (!update.pull) return;
  // The list of open pull requests may lag behind a merge.
  const pull: Pull = await repo.pulls.get(update.pull.number);
  update.pull = pull;
  if (pull.state !== "open") return;
  const [base, head] = [repo.tips.get(update.base), repo.tips.get(update.branch)];
  // Its commits are in the base, so GitHub is about to show it as merged.
  if (base && head && (await repo.services.clone.mergeBase(base, head)) === head) return;
  const isShared =
    !base || !head || (await authorship(repo.services, base, head)).theirs.length > 0;
  const view = { closed: reason, base: update.base, isShared };
  await repo.commentOnce(pull.number, `closed ${pull.head}`, "notice", view);
  const body = PULL.write({ ...update.state, retired: true }, pull.body);
  update.pull = await repo.pulls.update(pull.number, { body, state: "closed" });
  if (!isShared) await pushBranch(repo, update.branch, undefined);
}
