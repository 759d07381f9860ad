import { finding, findingOf } from "../../model/finding.ts";
import { once } from "../../model/memo.ts";
import { failedPlan, hasFailed } from "../../model/plan.ts";
import { RetryLater } from "../../model/retry-later.ts";
import { foldersAbove } from "../../model/tree.ts";
import { assemble } from "../../plan/assemble.ts";
import { type Choice, wouldMove } from "../../plan/choose.ts";
import { planDigest } from "../branches/authorship.ts";
import { type BranchPlan, syncBranch } from "../branches/sync.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { branchChoices, currentChoices } from "../updates/choices.ts";
import { declinesChore, ENSURE, ONBOARDING, planChore } from "../updates/chores.ts";
import { type AvailableUpdates, findUpdates } from "../updates/find.ts";
import type { ReleaseFilter } from "../updates/release-filter.ts";
import { takenVersions, VersionClaims } from "../updates/taken-versions.ts";
import type { UpdateBranch, UpdateBranches } from "../updates/update-branch.ts";
import { skipUsedVersions } from "../updates/used-versions.ts";
import { mergeIfDue } from "./auto-merge.ts";
import {
  type CloseReason,
  closePullRequest,
  ensurePullRequest,
  markBlocked,
  savePullRequest,
} from "./ensure.ts";

/** Makes every pull request of ours right. One that fails does not keep the others from it. */
export class Tender {
  readonly available = new Map<string, AvailableUpdates>();
  readonly #claims: VersionClaims;

  constructor(
    private readonly repo: RepoContext,
    private readonly updates: UpdateBranches,
    private readonly releaseFilter: ReleaseFilter,
  ) {
    this.#claims = new VersionClaims(repo);
  }

  async tendAll(): Promise<void> {
    const { repo, updates } = this;
    for (const base of repo.bases.values()) {
      const available = await findUpdates(base.planContext, this.releaseFilter);
      this.available.set(base.name, available);
      for (const slug of available.bySlug.keys()) updates.get(base.name, slug);
      if (base.planContext.config.ensure.length > 0) updates.get(base.name, ENSURE);
      for (const update of updates.on(base.name))
        await guarded(update, () => this.#tend(update, base, available));
    }
    const onboarding = await this.#onboard();
    for (const update of updates.open().filter(({ base }) => !repo.bases.has(base))) {
      if (update === onboarding) continue;
      await guarded(update, () =>
        repo.isUnreadable(update.base)
          ? keepAsIs(repo, update)
          : closePullRequest(repo, update, "unfollowed"),
      );
    }
  }

  async #onboard(): Promise<UpdateBranch | undefined> {
    const { repo, updates } = this;
    const isNew = !repo.isConfigured && !repo.services.repository.data.fork;
    const base = isNew && (await repo.base(repo.defaultBranch));
    if (!base) return undefined;
    const update = updates.get(base.name, ONBOARDING);
    await guarded(update, () => this.#tend(update, base));
    return update;
  }

  async #tend(update: UpdateBranch, base: BaseBranch, available?: AvailableUpdates): Promise<void> {
    const { repo, updates } = this;
    const obstacle = !update.pull && inTheWay(repo, update);
    if (obstacle) return void update.problems.push(finding("branch-taken", "warning", obstacle));
    const ended = once(async () =>
      (await repo.pulls.endedFrom(update.branch)).filter((pull) => repo.isOurs(pull)),
    );
    const offered = available?.bySlug.get(update.slug) ?? [];
    const unknown = available?.unknown.get(update.slug);
    const isDeclined = async (subject: string): Promise<boolean> =>
      !update.pull &&
      !update.isAsked &&
      (await ended()).some((pull) => declinesChore(pull, subject));
    if (update.slug === ONBOARDING && (await isDeclined(ONBOARDING))) return;
    let branchPlan: BranchPlan = unknown
      ? { base, choices: [], plan: failedPlan([unknown]) }
      : ((await planChore(repo, base, update)) ??
        (await planBranch(repo, base, update, () =>
          branchChoices(base.planContext, update, {
            offered,
            neighbours: updates.on(base.name),
            ended,
          }),
        )));
    if (hasFailed(branchPlan.plan)) {
      update.problems.push(...branchPlan.plan.findings);
      // What it has now must still not ship a chart version that the base has taken since.
      branchPlan = await planBranch(repo, base, update, () =>
        currentChoices(base.planContext, update.state),
      );
      if (branchPlan.plan.changes.length === 0) return keepAsIs(repo, update);
    }
    if (branchPlan.plan.changes.length === 0) {
      // An update that only a person can make, as in a file that SOPS has encrypted.
      update.problems.push(...branchPlan.plan.findings);
      return closePullRequest(repo, update, await this.#whyNeedless(update, base, offered));
    }
    if (branchPlan.chore && (await isDeclined(branchPlan.chore.subject))) return;
    const isUnasked = !update.pull && !branchPlan.chore && update.state.choices.length === 0;
    if (isUnasked && updates.open().length >= repo.config.pullRequests.limit) {
      update.limited = branchPlan.plan.moves.map(
        ({ upstream, release }) => `${upstream} ${release.tag}`,
      );
      return;
    }
    const clashes = await this.#claims.claim(base, branchPlan.plan);
    if (clashes.length > 0) return markBlocked(repo, update, clashes);
    if (await this.#hasJustEnded(update, branchPlan)) return;

    const { isShared, obstacles } = await syncBranch(repo, update, branchPlan, ended);
    if (obstacles.length > 0) return markBlocked(repo, update, obstacles);
    if (update.slug !== ONBOARDING)
      branchPlan.review = await repo.services.reviews.of(
        repo,
        base,
        repo.tips.get(update.branch) ?? "",
      );
    if (branchPlan.review?.isIncomplete)
      update.problems.push(
        finding(
          "lookup-failed",
          "warning",
          `The review of ${update.branch} lacks an upstream's chart, and will be tried again.`,
        ),
      );
    await ensurePullRequest(repo, update, branchPlan);
    if (isShared && update.pull?.state === "open")
      await repo.commentOnce(update.pull.number, "shared", "notice", { shared: true });
    // A merge moves the base, and so outdates every other plan of this job.
    if (!updates.on(base.name).some(({ didMerge }) => didMerge))
      await mergeIfDue(repo, update, branchPlan, isShared);
  }

  /** Before a push, asks once more: the list of open pull requests may lag behind. */
  async #hasJustEnded(update: UpdateBranch, { plan }: BranchPlan): Promise<boolean> {
    if (!update.pull || update.state.plan === planDigest(plan)) return false;
    update.pull = await this.repo.pulls.get(update.pull.number);
    return update.pull.state !== "open";
  }

  async #whyNeedless(
    update: UpdateBranch,
    { planContext }: BaseBranch,
    offered: Choice[],
  ): Promise<CloseReason> {
    if (update.state.chore) return "done";
    if (update.state.moves.every(({ name }) => !planContext.followed.has(name)))
      return "unfollowed";
    const present = await currentChoices(planContext, update.state).catch(() => undefined);
    if (!present) return "withdrawn";
    if (!(await Promise.all(present.map(wouldMove))).includes(true)) return "held";
    if (present.some(({ followed, release }) => this.releaseFilter.ignoring(followed, release)))
      return "ignored";
    return offered.length > 0 ? "carried" : "withdrawn";
  }
}

/** Why an update branch with no pull request cannot have its branch. */
function inTheWay({ open, tips }: RepoContext, { branch }: UpdateBranch): string | undefined {
  // A person's pull request, or one that a later release looks after.
  const rival = open.find((pull) => !pull.isFromFork && pull.branch === branch);
  if (rival)
    return `Pull request ${rival.number} uses the branch \`${branch}\`, so it is left alone.`;
  const above = foldersAbove(branch).find((name) => tips.has(name));
  return (
    above && `git cannot make \`${branch}\` beside the branch \`${above}\`; rename or delete that.`
  );
}

/** Leaves a pull request that cannot be planned as it is, unless it would ship a version twice. */
async function keepAsIs(repo: RepoContext, update: UpdateBranch): Promise<void> {
  const overtaken = update.pull ? await takenVersions(repo, update) : [];
  return overtaken.length > 0
    ? markBlocked(repo, update, overtaken)
    : savePullRequest(repo, update);
}

async function planBranch(
  repo: RepoContext,
  base: BaseBranch,
  update: UpdateBranch,
  choose: () => Promise<Choice[]>,
): Promise<BranchPlan> {
  try {
    const choices = await choose();
    const time = await repo.lockTime(base, update.branch);
    return {
      base,
      choices,
      plan: await skipUsedVersions(repo, base, ({ tree }) =>
        assemble(base.planContext, choices, { level: update.state.level, released: tree, time }),
      ),
    };
  } catch (error) {
    return { base, choices: [], plan: failedPlan([findingOf(error)]) };
  }
}

async function guarded(update: UpdateBranch, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof RetryLater) throw error;
    update.failure = error;
  }
}
