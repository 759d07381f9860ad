import type { Pull } from "../../forge/pulls.ts";
import { type Finding, finding } from "../../model/finding.ts";
import { once } from "../../model/memo.ts";
import { failedPlan, hasFailed, type Plan } from "../../model/plan.ts";
import { RetryLater } from "../../model/retry-later.ts";
import { foldersAbove } from "../../model/tree.ts";
import type { Choice } from "../../plan/choose.ts";
import { planDigest } from "../branches/authorship.ts";
import { syncBranch } from "../branches/sync.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { originIdIn } from "../repo/entries.ts";
import type { UnpublishedChart } from "../repo/facts.ts";
import type { Ignore } from "../repo/markers.ts";
import { type BranchPlan, planBranch } from "../updates/branch-plan.ts";
import { branchChoices, type Candidates, currentChoices } from "../updates/choices.ts";
import { declinesChore, FOLLOW_UP, ONBOARDING, planChore } from "../updates/chores.ts";
import { type AvailableUpdates, whyUnknown } from "../updates/find.ts";
import type {
  DeclinedRelease,
  ScheduledRelease,
  UpdateOutcome,
  UpdateResult,
} from "../updates/result.ts";
import { takenVersions, type VersionClaims } from "../updates/taken-versions.ts";
import { hasOpenPull, type UpdateBranch } from "../updates/update-branch.ts";
import { mergeNow, waitsAfter } from "./auto-merge.ts";
import { closePullRequest, closeReason } from "./close.ts";
import { describePull } from "./describe.ts";
import { markBlocked } from "./ensure.ts";
import { ManagedPull } from "./managed-pull.ts";
import { prepareVerdict, reportIfMissing, reportObstacles } from "./verdict.ts";

/** What the syncs of one job share. */
export interface SyncContext {
  repo: RepoContext;
  claims: VersionClaims;
  ignores: readonly Ignore[];
  /** Not while a command waits that could not be carried out, since it may be a `hold`. */
  mayMerge: boolean;
  /** By base, where that is known. */
  unpublished: ReadonlyMap<string, readonly UnpublishedChart[]>;
  /** The branches whose releases are now offered on others. They take no room. */
  superseded: Set<string>;
  /** All update branches as they are now: the result of each that has been synced. */
  current(): (UpdateBranch | UpdateResult)[];
}

/** One sync under way, with what it has found so far. */
interface Sync extends SyncContext {
  managed: ManagedPull;
  findings: Finding[];
  declined: DeclinedRelease[];
  scheduled: ScheduledRelease[];
  /** Our pull requests from this branch that were merged or closed. */
  ended(): Promise<Pull[]>;
}

const SKIPPED: UpdateOutcome = { kind: "skipped" };
const QUEUED: UpdateOutcome = { kind: "open", waits: [{ reason: "queue" }], byHand: [] };

/** Makes one update branch and its pull request right. */
export function syncUpdate(
  context: SyncContext,
  update: UpdateBranch,
  base: BaseBranch,
  available?: AvailableUpdates,
): Promise<UpdateResult> {
  return resultOf(context, update, async (sync) => {
    const obstacle = !update.pull && inTheWay(sync.repo, update);
    if (obstacle) return block(sync, [finding("branch-taken", "warning", obstacle)]);
    if (update.slug === ONBOARDING && (await isDeclined(sync, ONBOARDING))) return SKIPPED;
    const isUnknown = !!sync.repo.config.publish && !sync.unpublished.has(base.name);
    if (update.slug === FOLLOW_UP && isUnknown) return keepAsIs(sync);

    const offered = available?.bySlug.get(update.slug) ?? [];
    const unknown = available && whyUnknown(base, available, update);
    const branchPlan = await planUpdate(sync, base, offered, unknown);
    if (!branchPlan) return keepAsIs(sync);
    const { plan, chore } = branchPlan;
    if (plan.changes.length === 0) {
      // An update that only a person can make, as in a file that SOPS has encrypted.
      sync.findings.push(...plan.findings);
      const reason = await closeReason(update, base, available, {
        ignores: sync.ignores,
        neighbours: neighboursOf(sync),
      });
      return closePullRequest(sync.repo, sync.managed, reason);
    }

    if (chore && (await isDeclined(sync, chore.subject))) return SKIPPED;
    if (!chore && lacksRoom(sync)) {
      const releases = plan.moves.map(({ upstream, release }) => `${upstream} ${release.tag}`);
      return { kind: "waiting", releases };
    }
    if (await sync.managed.staysQueued(sync.repo.tips.keys())) return QUEUED;
    const clashes = await sync.claims.claim(base, plan);
    if (clashes.length > 0) return block(sync, clashes);
    return (await hasJustEnded(sync, plan)) ? SKIPPED : pushAndOpen(sync, branchPlan);
  });
}

/** For a pull request whose base is no longer kept up to date, or has a config with a mistake. */
export function syncWithoutBase(context: SyncContext, update: UpdateBranch): Promise<UpdateResult> {
  return resultOf(context, update, (sync) =>
    sync.repo.isUnreadable(update.base)
      ? keepAsIs(sync)
      : closePullRequest(sync.repo, sync.managed, { closed: "unfollowed" }),
  );
}

/** A failure becomes a result, so that it keeps no other update branch from being synced. */
async function resultOf(
  context: SyncContext,
  update: UpdateBranch,
  steps: (sync: Sync) => Promise<UpdateOutcome>,
): Promise<UpdateResult> {
  const { repo } = context;
  const managed = new ManagedPull(repo.pulls, update);
  const ended = once(async () =>
    (await repo.pulls.endedFrom(update.branch)).filter(
      (pull) => repo.isOurs(pull) && !pull.isClosedByUs,
    ),
  );
  const sync: Sync = { ...context, managed, ended, findings: [], declined: [], scheduled: [] };
  const outcome = await steps(sync).catch((error): UpdateOutcome => {
    if (error instanceof RetryLater) throw error;
    return { kind: "failed", error };
  });
  const { findings, declined, scheduled } = sync;
  return { ...managed.update, ...outcome, findings, declined, scheduled };
}

/** Nothing, if neither what is wanted nor what the branch has now can be planned. */
async function planUpdate(
  sync: Sync,
  base: BaseBranch,
  offered: readonly Choice[],
  unknown: Finding | undefined,
): Promise<BranchPlan | undefined> {
  const { repo, ended } = sync;
  const { update } = sync.managed;
  const candidates: Candidates = {
    offered,
    neighbours: neighboursOf(sync),
    ended,
    now: repo.now,
    onDeclined: (release) => sync.declined.push(release),
    onScheduled: (release) => sync.scheduled.push(release),
  };
  const wanted: BranchPlan = unknown
    ? { base, choices: [], plan: failedPlan([unknown]) }
    : ((await planChore(repo, base, update, sync.unpublished.get(base.name) ?? [])) ??
      (await planBranch(repo, base, update, () =>
        branchChoices(base.planContext, update, candidates),
      )));
  sync.findings.push(...(wanted.leftOut ?? []));
  if (!hasFailed(wanted.plan)) return wanted;
  sync.findings.push(...wanted.plan.findings);
  // Its moves may be filed under another origin for now, and would be dropped.
  if (update.state.moves.some((move) => base.unsettled.has(originIdIn(move) ?? "")))
    return undefined;
  // What it has now must still not ship a chart version that the base has taken since.
  const current = await planBranch(repo, base, update, () =>
    currentChoices(base.planContext, update.state),
  );
  return current.plan.changes.length > 0 && !current.leftOut?.length ? current : undefined;
}

async function pushAndOpen(
  sync: Sync,
  wanted: BranchPlan,
  order = sync.managed.update.order,
): Promise<UpdateOutcome> {
  const { repo, managed, ended } = sync;
  const { branch } = managed.update;
  const before = repo.tips.get(branch);
  const {
    isShared,
    obstacles,
    refusal,
    shown = wanted,
  } = await syncBranch(repo, { ...managed.update, order }, wanted, ended, (commit) =>
    prepareVerdict(repo, wanted, commit),
  );
  if (refusal) sync.findings.push(refusal);
  if (obstacles.length > 0) return block(sync, obstacles);
  const isNewCommit = repo.tips.get(branch) !== before;
  const { waits, isIncomplete } = await describePull(repo, managed, shown, {
    isShared,
    isNewCommit,
  });
  const reason = `The review of ${branch} lacks an upstream's chart, and will be tried again.`;
  if (isIncomplete) sync.findings.push(finding("lookup-failed", "warning", reason));
  const byHand = shown.plan.charts.filter(({ isByHand }) => isByHand);
  // A merge moves the base, and so outdates every other plan of this job.
  const isOutdated = neighboursOf(sync).some((other) => "kind" in other && other.kind === "merged");
  if (waits?.length !== 0 || !sync.mayMerge || isOutdated)
    return { kind: "open", waits: waits ?? [], byHand };
  const result = await mergeNow(repo, managed, shown.base);
  if (result.isBehind && !order)
    return pushAndOpen(sync, wanted, { verb: "rebase", at: Date.now() });
  const passing = result.isPassing ? result.refusal : undefined;
  return { kind: result.merged ? "merged" : "open", waits: waitsAfter(result), byHand, passing };
}

/** Leaves a pull request that cannot be planned as it is, unless it would ship a version twice. */
async function keepAsIs(sync: Sync): Promise<UpdateOutcome> {
  if (await sync.managed.staysQueued(sync.repo.tips.keys())) return QUEUED;
  const { update } = sync.managed;
  const taken = update.pull ? await takenVersions(sync.repo, update) : [];
  if (taken.length > 0) return block(sync, taken);
  await sync.managed.save();
  await reportIfMissing(sync.repo, sync.managed.update);
  return SKIPPED;
}

async function block(
  { repo, managed, findings }: Sync,
  obstacles: Finding[],
): Promise<UpdateOutcome> {
  findings.push(...obstacles);
  await markBlocked(repo, managed, obstacles);
  await reportObstacles(repo, managed.update, obstacles);
  return { kind: "blocked" };
}

function neighboursOf({ current, managed: { update } }: Sync): (UpdateBranch | UpdateResult)[] {
  return current().filter(({ base, branch }) => base === update.base && branch !== update.branch);
}

async function isDeclined({ managed: { update }, ended }: Sync, subject: string): Promise<boolean> {
  if (update.pull || update.isAsked) return false;
  return (await ended()).some((pull) => declinesChore(pull, subject));
}

/** The limit holds back only a new pull request that nobody has asked for. */
function lacksRoom({ repo, current, superseded, managed: { update } }: Sync): boolean {
  if (update.pull || update.state.choices.length > 0 || update.state.promoted) return false;
  const staying = current().filter((other) => hasOpenPull(other) && !superseded.has(other.branch));
  return staying.length >= repo.config.pullRequests.limit;
}

/** Before a push, asks once more whether the pull request is still open. */
async function hasJustEnded({ managed }: Sync, plan: Plan): Promise<boolean> {
  const { pull, state } = managed.update;
  return !!pull && state.plan !== planDigest(plan) && (await managed.refresh())?.state !== "open";
}

/** Why an update branch with no pull request cannot have its branch. */
function inTheWay({ open, tips }: RepoContext, { branch }: UpdateBranch): string | undefined {
  // A person's pull request, or one that a later release looks after.
  const user = open.find((pull) => !pull.isFromFork && pull.branch === branch);
  if (user)
    return `Pull request ${user.number} uses the branch \`${branch}\`, so it is left alone.`;
  const above = foldersAbove(branch).find((name) => tips.has(name));
  return (
    above && `git cannot make \`${branch}\` beside the branch \`${above}\`; rename or delete that.`
  );
}
