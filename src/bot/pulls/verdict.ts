import type { NotedMove } from "../../messages/notes-view.ts";
import { distinct, type Finding, finding, isError } from "../../model/finding.ts";
import { upstreamWarnings } from "../../plan/status.ts";
import { bySeverity } from "../../review/review.ts";
import { reportCheck } from "../repo/check-run.ts";
import type { RepoContext } from "../repo/context.ts";
import { checkBranch } from "../repo/faults.ts";
import { movesKey } from "../repo/markers.ts";
import { branchNotes } from "../repo/notes.ts";
import { reviewBranch } from "../repo/reviews.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import { hasOpenPull, type UpdateBranch } from "../updates/update-branch.ts";
import type { ManagedPull } from "./managed-pull.ts";
import { type RehearsedReview, withRehearsal } from "./rehearsed-review.ts";

/** All that has been found in one of our pull requests. */
export interface PullVerdict {
  /** With what `check`, the trial packing and the notes gave. The onboarding pull request shows none. */
  review: RehearsedReview | undefined;
  /** The plan's, and those about its upstreams. */
  findings: Finding[];
  /** Publishing would refuse it, or it has a config that cannot be used, so `accept` does not help. */
  mustMend: boolean;
  noted: NotedMove[];
  /** For the check run. */
  all: Finding[];
}

/** Works out the slow parts of a commit's verdict, which are kept for `verdictOn`. */
export async function prepareVerdict(
  repo: RepoContext,
  { base, chore }: BranchPlan,
  head: string,
): Promise<void> {
  try {
    const { isIncomplete } = await checkBranch(repo, base, head);
    if (!isIncomplete && chore?.kind !== "onboarding") await reviewBranch(repo, base, head);
  } catch {
    // Nothing was kept, so `verdictOn` meets the same failure, and reports it.
  }
}

export async function verdictOn(
  repo: RepoContext,
  managed: ManagedPull,
  branchPlan: BranchPlan,
  isShared: boolean,
): Promise<PullVerdict> {
  const { base, chore } = branchPlan;
  const head = repo.tips.get(managed.update.branch) ?? "";
  const checked = await checkBranch(repo, base, head);
  // Where all commits are ours, a version stays only because the config says so.
  const faults = checked.findings.filter(({ rule }) => isShared || rule !== "version-not-bumped");
  const findings = [...(await planFindings(branchPlan)), ...unsigned(repo)];
  const notes = await branchNotes(repo, base, managed.update.branch, branchPlan.plan.moves);
  const isOnboarding = chore?.kind === "onboarding";
  const own = isOnboarding ? undefined : await reviewBranch(repo, base, head);
  const review = await withRehearsal(
    repo,
    managed,
    branchPlan,
    own && {
      ...own,
      findings: bySeverity(distinct([...faults, ...notes.findings, ...own.findings])),
      isIncomplete: own.isIncomplete || checked.isIncomplete,
    },
  );
  const mustMend = (isOnboarding || !!base.planContext.config.publish) && faults.some(isError);
  const all = [...(review?.findings ?? faults), ...findings];
  return { review, findings, mustMend, noted: notes.noted, all };
}

async function planFindings({ base, plan }: BranchPlan): Promise<Finding[]> {
  const warnings = await Promise.all(
    plan.moves.map(({ upstream }) => upstreamWarnings(base.planContext.get(upstream))),
  );
  return [...plan.findings, ...warnings.flat()];
}

function unsigned({ config, services: { forge } }: RepoContext): Finding[] {
  if (!config.pullRequests.verified || forge.signCommit) return [];
  const message = `${forge.name} cannot sign Chartwright's commits, so \`pullRequests.verified\` has no effect; remove it.`;
  return [finding("commits-unsigned", "note", message)];
}

/** Its errors fail the check run until they are accepted, so that the check can be required. */
export function reportVerdict(
  repo: RepoContext,
  { branch, state, pull }: UpdateBranch,
  { review, mustMend, all }: PullVerdict,
  isNewCommit: boolean,
): Promise<void> {
  const isAccepted = all.some(isError) && !mustMend && state.accepted === movesKey(state);
  const isRehearsing = review?.rehearsal?.isPending;
  const report = {
    review: { images: [], ...review, findings: all },
    isAccepted,
    isRehearsing,
    pull,
  };
  return reportCheck(repo.services, repo.tips.get(branch) ?? "", report, { isNewCommit });
}

/** For a pull request that could not be given its plan. */
export async function reportObstacles(
  repo: RepoContext,
  { pull, branch }: UpdateBranch,
  findings: Finding[],
): Promise<void> {
  const head = repo.tips.get(branch);
  if (pull?.state === "open" && head)
    await reportCheck(repo.services, head, { review: { findings, images: [] }, pull });
}

/** For a pull request that is left as it is. Its report stands too, unless its head has none. */
export async function reportIfMissing(repo: RepoContext, update: UpdateBranch): Promise<void> {
  const { forge, reportsChecks } = repo.services;
  const head = repo.tips.get(update.branch);
  if (!reportsChecks || !hasOpenPull(update) || !head || (await forge.checks.lastReport(head)))
    return;
  const base = await repo.baseToCheck(update.base);
  if (!base) return;
  const review = await reviewBranch(repo, base, head);
  const findings = [...(await checkBranch(repo, base, head)).findings, ...review.findings];
  await reportCheck(repo.services, head, { review: { ...review, findings }, pull: update.pull });
}
