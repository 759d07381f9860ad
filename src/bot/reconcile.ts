import type { Pull } from "../forge/pulls.ts";
import { distinct, type Finding } from "../model/finding.ts";
import { answerCommands } from "./commands/answer.ts";
import { takeCommands } from "./commands/inbox.ts";
import { Dashboard } from "./dashboard.ts";
import { nothingFoundFacts, skipIfIdle } from "./idle.ts";
import { Publisher } from "./publish-on-merge.ts";
import { deleteEndedBranches } from "./pulls/ended-branches.ts";
import { type SyncReport, syncPullRequests } from "./pulls/sync.ts";
import { RepoContext } from "./repo/context.ts";
import type { JobContext, RepoServices } from "./repo/services.ts";
import { shareFacts, wakeOutdatedChecks } from "./share-facts.ts";
import { releaseFilterFor } from "./updates/holds.ts";
import { UpdateBranches } from "./updates/update-branch.ts";

export interface Report {
  pulls: Pull[];
  findings: Finding[];
  /** What went wrong on the way to the forge. */
  failures: unknown[];
  /** When the next wait ends: for a release's age, a promotion or a schedule's window. */
  wakeAt?: number;
}

/** Makes a repository's pull requests and dashboard right, from its branches as they are now. */
export async function reconcile(services: RepoServices, jobContext: JobContext): Promise<Report> {
  if (await skipIfIdle(services, jobContext)) return { pulls: [], findings: [], failures: [] };
  try {
    return await reconcileRepo(await RepoContext.begin(services, { listAll: true }), jobContext);
  } finally {
    await services.clone.close();
  }
}

async function reconcileRepo(repo: RepoContext, jobContext: JobContext): Promise<Report> {
  const { factStore, job } = repo.services;
  const updates = new UpdateBranches(repo);
  const dashboard = await Dashboard.find(repo);
  const publisher = new Publisher(repo, jobContext);

  const commands = await takeCommands({ repo, updates, dashboard, publisher }, jobContext);

  const before = await factStore.factsOf(job);
  await publisher.publishAll(before);

  const releaseFilter = releaseFilterFor(
    dashboard.state,
    repo.config.pullRequests.minimumReleaseAge,
  );
  const mayMerge = commands.failures.length === 0;
  const synced = await syncPullRequests(repo, updates, {
    releaseFilter,
    mayMerge,
    unpublished: publisher.unpublished,
  });
  const { results } = synced;
  await deleteEndedBranches(repo, results);
  const report = reportOf(repo, synced, publisher);

  const own = [...publisher.facts, ...(await nothingFoundFacts(repo, results))];
  await shareFacts(repo, jobContext, { before, own, results });
  await publisher.tellFollowers();
  await wakeOutdatedChecks(repo, jobContext);

  dashboard.keepFirstSeen(releaseFilter.firstSeen, report.findings.length === 0);
  if (report.failures.length === 0 || jobContext.isLastTry)
    await dashboard.show(synced, report.failures, publisher.findings);
  await answerCommands(repo, jobContext, commands.done, results);

  if (results.some(({ kind }) => kind === "merged")) await jobContext.wake([job]);
  // No event follows such a refusal, so the job fails, and is tried again as after any failure.
  const refusals = results.flatMap((result) =>
    result.kind === "open" && result.passing ? new Error(result.passing) : [],
  );
  return { ...report, failures: [...report.failures, ...commands.failures, ...refusals] };
}

function reportOf(
  repo: RepoContext,
  { available, results }: SyncReport,
  publisher: Publisher,
): Report {
  const statuses = [...available.values()].flatMap((found) => found.statuses);
  const dues = [
    ...statuses
      .flatMap(({ heldBack }) => heldBack)
      .flatMap((held) => (held.reason === "young" ? held.until : [])),
    ...statuses.flatMap(({ offer }) => (offer?.state === "waiting" && offer.until) || []),
    ...results.flatMap(({ scheduled }) => scheduled.map(({ opens }) => opens)),
    ...results
      .flatMap((result) => (result.kind === "open" ? result.waits : []))
      .flatMap(({ opens }) => opens ?? []),
  ].filter(Number.isFinite);
  return {
    pulls: results.flatMap(({ pull }) => pull ?? []),
    findings: distinct([
      ...repo.configProblems.flatMap(({ findings }) => findings),
      ...statuses.flatMap(({ problem }) => problem ?? []),
      ...results.flatMap(({ findings }) => findings),
      ...publisher.findings,
    ]),
    failures: [
      ...results.flatMap((result) => (result.kind === "failed" ? [result.error] : [])),
      ...publisher.failures,
    ],
    wakeAt: dues.length > 0 ? Math.min(...dues) : undefined,
  };
}
