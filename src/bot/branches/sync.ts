import type { Pull } from "../../forge/github/pulls.ts";
import { type Finding, finding, findingOf, Refusal } from "../../model/finding.ts";
import { failedPlan, hasFailed, type Plan } from "../../model/plan.ts";
import { compareVersions } from "../../model/version.ts";
import type { Choice } from "../../plan/choose.ts";
import type { Survey } from "../../plan/context.ts";
import { planOnBranch } from "../../plan/on-branch.ts";
import type { ChangeReview } from "../../review/repository/review.ts";
import { commitMessage } from "../pulls/text.ts";
import type { Base, Visit } from "../repo/context.ts";
import type { Chore } from "../updates/chores.ts";
import type { Lane } from "../updates/update-branch.ts";
import { pastSpentVersions } from "../updates/used-versions.ts";
import { type Authorship, authorship, planDigest } from "./authorship.ts";
import { addOnTop, makeCommit, mergesAs, pushBranch } from "./commits.ts";

/** A plan on a base's tip, with the choices that it came from. */
export interface Proposal {
  base: Base;
  choices: Choice[];
  plan: Plan;
  chore?: Chore;
  /** Of the branch, once it holds the plan. */
  review?: ChangeReview;
}

export interface Delivered {
  /** People have worked on the branch. */
  isShared: boolean;
  /** Why the branch could not be given the plan. */
  obstacles: Finding[];
}

/** Makes the lane's branch hold a plan. It is rewritten only while it has no work of people's. */
export async function deliver(
  visit: Visit,
  lane: Lane,
  proposal: Proposal,
  ended: () => Promise<Pull[]>,
): Promise<Delivered> {
  const { base, plan, chore } = proposal;
  const { clone } = visit.access;
  const head = visit.tips.get(lane.branch);
  const isSpent =
    !head ||
    (!lane.pull && (await ended()).some((pull) => pull.state === "merged" && pull.head === head));
  if (!isSpent) {
    const authors = await authorship(visit.access, base.tip, head);
    const isShared = authors.theirs.length > 0;
    if (isShared && !mayDiscard(lane, authors))
      return { isShared, obstacles: await extend(visit, lane, proposal, authors) };
    const isBehind = !!lane.order && (await clone.mergeBase(head, base.tip)) !== base.tip;
    if (!isShared && !isBehind && (await mergesAs(visit, base, head, plan)))
      return { isShared, obstacles: [] };
  }
  const message = commitMessage(visit, base, plan, chore);
  const commit = await makeCommit(visit, { parents: [base.tip], changes: plan.changes, message });
  await pushBranch(visit, lane.branch, commit);
  return { isShared: false, obstacles: [] };
}

function mayDiscard({ order, problems }: Lane, { theirs }: Authorship): boolean {
  if (order?.verb !== "recreate") return false;
  if (theirs.every(({ committedAt }) => committedAt <= order.at)) return true;
  const reason =
    "Someone has committed to the branch since `recreate` was asked for, so nothing was discarded. Ask again if that commit is to go too.";
  problems.push(finding("branch-moved", "error", reason));
  return false;
}

/** We gave the branch a newer release, since ignored or withdrawn, which is ours to lower again. */
function isRetreat({ state }: Lane, { followed, release }: Choice): boolean {
  const tag = state.moves.find(({ name }) => name === followed.name)?.tag;
  const given = tag && followed.upstream.readVersion(tag);
  return !!given && compareVersions(given, release.version) > 0;
}

/** A release that has left the plan must not ride along, unlisted, in a file that people edited. */
async function refuseLeftovers(
  { state }: Lane,
  { base, plan }: Proposal,
  branch: Survey,
): Promise<void> {
  for (const { name, tag } of state.moves) {
    const version = base.survey.followed.get(name)?.upstream.readVersion(tag);
    if (!version || plan.moves.some(({ upstream }) => upstream === name)) continue;
    const holds = async (survey: Survey): Promise<boolean> =>
      (await survey.get(name).held()).some((held) => compareVersions(held, version) === 0);
    if ((await holds(base.survey)) || !(await holds(branch))) continue;
    const reason = `${name} ${tag} is no longer offered here, but stands in a file that people have worked on. Take it out, or comment \`/chartwright recreate\`.`;
    throw new Refusal("branch-conflict", reason);
  }
}

/** The pull request lists what the base's plan drops. What people pushed is not ours to drop too. */
function sparingPeople(made: Plan, listed: Plan, touched: readonly string[]): Plan {
  const lost = made.findings.filter(
    ({ rule, file, detail }) =>
      rule === "local-change-dropped" &&
      touched.some((path) => path === file) &&
      !listed.findings.some((known) => known.file === file && known.detail === detail),
  );
  const reason =
    "the newer release conflicts with what people changed here on the branch. Take that change out, or comment `/chartwright recreate`.";
  const obstacles = lost.map(({ file, detail }) =>
    finding("branch-conflict", "error", reason, { file, detail }),
  );
  return obstacles.length > 0 ? failedPlan(obstacles) : made;
}

async function extend(
  visit: Visit,
  lane: Lane,
  { base, choices, plan, chore }: Proposal,
  { oursAlone, touched, isMixed }: Authorship,
): Promise<Finding[]> {
  const { clone } = visit.access;
  const head = visit.tips.get(lane.branch) ?? "";
  const merge = lane.order?.verb === "rebase";
  // While the plan stands, what people have made of it stands too.
  const stands = !merge && lane.state.plan === planDigest(plan);
  if (stands && (await clone.merge(head, base.tip)).conflicts.length === 0) return [];
  const tree = await clone.tree(head);
  // All files of a copy are merged from one release, so they are redone together or not at all.
  const hasCopy = choices.some(({ followed }) =>
    followed.config.updates.some(({ isCopy }) => isCopy),
  );
  const redone = [...(hasCopy && isMixed ? [] : oursAlone)]
    .filter(([path, blob]) => (tree.blobAt(path) ?? "0".repeat(40)) === blob)
    .map(([path]) => path);
  const own = choices.map((choice) => ({
    ...choice,
    byPerson: choice.byPerson || isRetreat(lane, choice),
  }));
  try {
    const added = await addOnTop(visit, base, {
      branch: lane.branch,
      redone,
      merge,
      plan: async (branch) => {
        await refuseLeftovers(lane, { base, choices, plan }, branch);
        const time = await visit.lockTime(base, lane.branch);
        const made = await (chore?.onBranch(branch) ??
          pastSpentVersions(visit, base, (released) =>
            planOnBranch(released, branch, own, { level: lane.state.level, time }),
          ));
        return sparingPeople(made, plan, touched);
      },
      message: () => commitMessage(visit, base, plan, chore),
    });
    return hasFailed(added) ? added.findings : [];
  } catch (error) {
    return [findingOf(error)];
  }
}
