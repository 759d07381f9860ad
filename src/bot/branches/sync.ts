import type { Pull } from "../../forge/pulls.ts";
import { type Finding, finding, findingOf, Refusal } from "../../model/finding.ts";
import { failedPlan, hasFailed, type Plan } from "../../model/plan.ts";
import { compareVersions } from "../../model/version.ts";
import type { Choice } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import { planOnBranch } from "../../plan/on-branch.ts";
import type { RepoContext } from "../repo/context.ts";
import { entryFor, followedAs } from "../repo/entries.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { skipUsedVersions } from "../updates/used-versions.ts";
import { type Authorship, authorship, planDigest } from "./authorship.ts";
import { commitMessage } from "./commit-message.ts";
import { addOnTop, makeCommit, mergesAs, pushBranch } from "./commits.ts";
import { withHeldVersions } from "./held-versions.ts";

export interface BranchResult {
  /** People have worked on the branch. */
  isShared: boolean;
  /** Why the branch could not be given the plan. */
  obstacles: Finding[];
  /** Why a `recreate` was not carried out. */
  refusal?: Finding;
  /** The plan, as what people have made of it is to be described. */
  shown?: BranchPlan;
}

/** Makes an update branch hold a plan. It is rewritten only while it has no work of people's. */
export async function syncBranch(
  repo: RepoContext,
  update: UpdateBranch,
  branchPlan: BranchPlan,
  ended: () => Promise<Pull[]>,
  /** Work that needs only the new commit, and can go on while git pushes it. It must not fail. */
  whilePushing: (commit: string) => Promise<void>,
): Promise<BranchResult> {
  const { base, plan, chore } = branchPlan;
  const { clone } = repo.services;
  const head = repo.tips.get(update.branch);
  const isSpent =
    !head ||
    (!update.pull && (await ended()).some((pull) => pull.state === "merged" && pull.head === head));
  if (!isSpent) {
    const authors = await authorship(repo.services, base.tip, head);
    const isShared = authors.theirs.length > 0;
    const refusal = refuseRecreate(update, authors);
    if (isShared && (update.order?.verb !== "recreate" || refusal)) {
      const obstacles = await addToSharedBranch(repo, update, branchPlan, authors);
      const shown =
        obstacles.length > 0 ? undefined : await asHeld(repo, update, branchPlan, authors);
      return { isShared, obstacles, refusal, shown };
    }
    const isBehind = !!update.order && (await clone.mergeBase(head, base.tip)) !== base.tip;
    if (!isShared && !isBehind && (await mergesAs(repo, base, head, plan)))
      return { isShared, obstacles: [] };
  }
  const message = commitMessage(repo, base, plan, chore);
  const commit = await makeCommit(repo, { parents: [base.tip], changes: plan.changes, message });
  const pushed = pushBranch(repo, update.branch, commit);
  const meanwhile = whilePushing(commit);
  await pushed.finally(() => meanwhile);
  return { isShared: false, obstacles: [] };
}

async function asHeld(
  repo: RepoContext,
  { branch }: UpdateBranch,
  branchPlan: BranchPlan,
  { theirs }: Authorship,
): Promise<BranchPlan> {
  const { clone } = repo.services;
  const { base, plan, chore } = branchPlan;
  const { tree } = await clone.merge(base.tip, repo.tips.get(branch) ?? "");
  return {
    ...branchPlan,
    plan: await withHeldVersions(repo, plan, await clone.tree(tree), theirs),
    chore: chore && { ...chore, view: (await chore.viewOf?.(tree)) ?? chore.view },
  };
}

function refuseRecreate({ order }: UpdateBranch, { theirs }: Authorship): Finding | undefined {
  if (order?.verb !== "recreate") return undefined;
  if (theirs.every(({ committedAt }) => committedAt <= order.at)) return undefined;
  const reason =
    "Someone has committed to the branch since `recreate` was asked for, so nothing was discarded. Ask again if that commit is to go too.";
  return finding("branch-moved", "error", reason);
}

/** We gave the branch a newer release, since ignored or withdrawn, which is ours to lower again. */
function isRetreat({ state }: UpdateBranch, { followed, release }: Choice): boolean {
  const tag = entryFor(state.moves, followed)?.tag;
  const given = tag && followed.upstream.readVersion(tag);
  return !!given && compareVersions(given, release.version) > 0;
}

/** A release that has left the plan must not ride along, unlisted, in a file that people edited. */
async function refuseLeftovers(
  { state }: UpdateBranch,
  { base, plan }: BranchPlan,
  branch: PlanContext,
): Promise<void> {
  for (const move of state.moves) {
    const followed = followedAs(base.planContext, move);
    if (!followed || move.digest) continue;
    const [{ name }, { tag }] = [followed, move];
    const version = followed.upstream.readVersion(tag);
    if (!version || plan.moves.some(({ upstream }) => upstream === name)) continue;
    const holds = async (planContext: PlanContext): Promise<boolean> =>
      (await planContext.get(name).held()).some((held) => compareVersions(held, version) === 0);
    if ((await holds(base.planContext)) || !(await holds(branch))) continue;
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

async function addToSharedBranch(
  repo: RepoContext,
  update: UpdateBranch,
  { base, choices, plan, chore }: BranchPlan,
  { oursAlone, touched, isMixed, theirs }: Authorship,
): Promise<Finding[]> {
  const { clone } = repo.services;
  const head = repo.tips.get(update.branch) ?? "";
  const merge = update.order?.verb === "rebase";
  // While the plan stands, what people have made of it stands too.
  const stands = !merge && update.state.plan === planDigest(plan);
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
    byPerson: choice.byPerson || isRetreat(update, choice),
  }));
  try {
    const added = await addOnTop(repo, base, {
      branch: update.branch,
      redone,
      merge,
      plan: async (branch) => {
        await refuseLeftovers(update, { base, choices, plan }, branch);
        const time = await repo.lockTime(base, update.branch);
        const made = await (chore?.onBranch(branch) ??
          skipUsedVersions(repo, base, (released) =>
            planOnBranch(released, branch, own, { level: update.state.level, time }),
          ));
        return sparingPeople(made, plan, touched);
      },
      message: async (_made, result) =>
        commitMessage(repo, base, await withHeldVersions(repo, plan, result, theirs), chore),
    });
    return hasFailed(added) ? added.findings : [];
  } catch (error) {
    return [findingOf(error)];
  }
}
