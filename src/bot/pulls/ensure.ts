import type { Pull, Wording } from "../../forge/github/pulls.ts";
import type { Finding } from "../../model/finding.ts";
import { authorship, planDigest } from "../branches/authorship.ts";
import { pushBranch } from "../branches/commits.ts";
import type { Proposal } from "../branches/sync.ts";
import type { Visit } from "../repo/context.ts";
import { movesKey, PULL, sameBody, shortDigest } from "../repo/markers.ts";
import type { Lane } from "../updates/update-branch.ts";
import { awaitsPerson, pullWording } from "./text.ts";

/** Opens or updates the pull request of a branch that holds the proposal. */
export async function present(visit: Visit, lane: Lane, proposal: Proposal): Promise<void> {
  const { base, plan, chore } = proposal;
  const { state } = lane;
  const { labels, reviewers } = visit.config.pullRequests;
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
  const { title, body } = await pullWording(visit, proposal, lane);
  if (!lane.pull) {
    Object.assign(state, { title, draft });
    // Noted first, so that a crash cannot leave the pull request without them.
    if (labels.length + reviewers.length > 0) state.undressed = true;
    const fields = { title, body: PULL.write(state, body), base: base.name, head: lane.branch };
    lane.pull = await visit.pulls.create({ ...fields, draft: !!draft });
  }
  await setDraft(visit, lane, draft);
  if (state.undressed) {
    await visit.pulls.label(lane.pull.number, labels);
    if (!(await visit.pulls.requestReview(lane.pull.number, reviewers)))
      await visit.sayOnce(lane.pull.number, "reviewers", "notice", { reviewers });
    state.undressed = undefined;
  }
  const isRetitled = state.title !== title;
  state.title = title;
  await save(visit, lane, isRetitled ? { title, body } : { body });
}

/** Keeps a pull request that cannot be made right from being merged on sight, and says why. */
export async function block(visit: Visit, lane: Lane, obstacles: Finding[]): Promise<void> {
  lane.problems.push(...obstacles);
  if (!lane.pull) return;
  const cause = shortDigest(obstacles.map(({ message }) => message).join());
  await setDraft(visit, lane, cause);
  await visit.sayOnce(lane.pull.number, `blocked ${cause}`, "notice", { obstacles });
  await save(visit, lane);
}

async function setDraft(visit: Visit, { pull, state }: Lane, cause?: string): Promise<void> {
  // A draft that a person made is theirs to end.
  if (!pull || state.draft === cause || (pull.draft && !state.draft)) return;
  if (pull.draft !== !!cause && (await visit.pulls.setDraft(pull, !!cause))) pull.draft = !!cause;
  state.draft = cause;
}

/** Writes the lane's state, and any new wording, if that changes anything. */
export async function save(
  visit: Visit,
  lane: Lane,
  wording: Partial<Wording> = {},
): Promise<void> {
  const { pull } = lane;
  if (pull?.state !== "open") return;
  const body = PULL.write(lane.state, wording.body ?? pull.body);
  if (sameBody(body, pull.body) && (wording.title ?? pull.title) === pull.title) return;
  lane.pull = await visit.pulls.update(pull.number, { ...wording, body });
  // It ended while we worked. Its marker must go on saying what was merged or declined.
  if (lane.pull.state !== "open")
    lane.pull = await visit.pulls.update(pull.number, { title: pull.title, body: pull.body });
}

export type Retirement = "done" | "held" | "carried" | "ignored" | "unfollowed" | "withdrawn";

/** Closes a pull request that is no longer needed. A branch with people's work on it stays. */
export async function retire(visit: Visit, lane: Lane, reason: Retirement): Promise<void> {
  if (!lane.pull) return;
  // The list of open pull requests may lag behind a merge.
  const pull: Pull = await visit.pulls.get(lane.pull.number);
  lane.pull = pull;
  if (pull.state !== "open") return;
  const [base, head] = [visit.tips.get(lane.base), visit.tips.get(lane.branch)];
  // Its commits are in the base, so GitHub is about to show it as merged.
  if (base && head && (await visit.access.clone.mergeBase(base, head)) === head) return;
  const isShared = !base || !head || (await authorship(visit.access, base, head)).theirs.length > 0;
  const view = { closed: reason, base: lane.base, isShared };
  await visit.sayOnce(pull.number, `closed ${pull.head}`, "notice", view);
  const body = PULL.write({ ...lane.state, retired: true }, pull.body);
  lane.pull = await visit.pulls.update(pull.number, { body, state: "closed" });
  if (!isShared) await pushBranch(visit, lane.branch, undefined);
}
