import { CONFIG_PATHS } from "../config/load.ts";
import type { Pull } from "../forge/github/pulls.ts";
import { distinct, type Finding } from "../model/finding.ts";
import type { Fact } from "../queue/fact-store.ts";
import { type JobContext, takeCommands } from "./commands/inbox.ts";
import { Dashboard } from "./dashboard.ts";
import { Publisher } from "./publish-on-merge.ts";
import { jobsToTell, pullFacts } from "./pulls/alignment.ts";
import { Tender } from "./pulls/sync.ts";
import { RepoContext, type RepoServices } from "./repo/context.ts";
import { CHECKED, FOLLOWS, factKey, fingerprint, HOLDS_CHARTS } from "./repo/facts.ts";
import { mayNeedOnboarding } from "./updates/chores.ts";
import { ReleaseFilter } from "./updates/release-filter.ts";
import { UpdateBranches } from "./updates/update-branch.ts";

export interface Report {
  pulls: Pull[];
  findings: Finding[];
  /** What went wrong on the way to GitHub. */
  failures: unknown[];
  /** When a release will be old enough. */
  wakeAt?: number;
}

/** Makes a repository's pull requests and dashboard right, from its branches as they are now. */
export async function reconcile(services: RepoServices, jobContext: JobContext): Promise<Report> {
  const { repository, clone, factStore, job } = services;
  const idle = { pulls: [], findings: [], failures: [] };
  if (repository.data.archived || repository.data.disabled) {
    for (const { id } of jobContext.messages) await jobContext.ack(id);
    await factStore.replace(job, []);
    return idle;
  }
  // Most repositories of an organisation are none of our business, and are never cloned.
  const paths =
    clone.exists || jobContext.messages.length > 0 ? undefined : await repository.paths();
  const isNew = paths && !repository.data.fork && mayNeedOnboarding(paths);
  if (paths && !isNew && !CONFIG_PATHS.some((path) => paths.includes(path))) {
    await factStore.replace(job, chartFacts(services, paths));
    return idle;
  }
  try {
    return await reconcileRepo(await RepoContext.begin(services), jobContext);
  } finally {
    await clone.close();
  }
}

async function reconcileRepo(repo: RepoContext, jobContext: JobContext): Promise<Report> {
  const { services } = repo;
  const updates = new UpdateBranches(repo);
  const dashboard = await Dashboard.find(repo);
  const publisher = new Publisher(repo, jobContext);
  const answer = await takeCommands({ repo, updates, dashboard, publisher }, jobContext);
  const before = await services.factStore.factsOf(services.job);
  await publisher.publishAll(before);
  const releaseFilter = new ReleaseFilter(
    dashboard.state,
    repo.config.pullRequests.minimumReleaseAge,
  );
  const tender = new Tender(repo, updates, releaseFilter);
  await tender.tendAll();

  const statuses = [...tender.available.values()].flatMap((available) => available.statuses);
  const findings = distinct([
    ...repo.configProblems.flatMap((problem) => problem.findings),
    ...statuses.flatMap(({ problem }) => problem ?? []),
    ...updates.all().flatMap(({ problems }) => problems),
    ...publisher.findings,
  ]);
  const failures: unknown[] = updates.all().flatMap(({ failure }) => failure ?? []);
  failures.push(...publisher.failures);
  // A date is forgotten only when it is certain that no release needs it.
  const dates = findings.length > 0 ? dashboard.state.firstSeen : {};
  dashboard.state.firstSeen = { ...dates, ...releaseFilter.firstSeen };

  const facts = [
    ...publisher.facts,
    ...(await upstreamFacts(repo)),
    ...(await pullFacts(repo, updates, before)),
  ];
  await services.factStore.replace(services.job, facts);
  await jobContext.wake(await jobsToTell(services, before, facts));
  await publisher.tellFollowers();
  const checked = await CHECKED.byTopic(services.factStore, services.job);
  await jobContext.wake(
    checked.filter(({ base, tip }) => repo.tips.get(base) !== tip).map(({ job }) => job),
  );
  if (failures.length === 0 || jobContext.isLastTry)
    await dashboard.show(updates, tender.available, failures, publisher.findings);
  failures.push(...(await answer()));

  const pulls = updates.all().flatMap(({ pull }) => pull ?? []);
  if (updates.all().some(({ didMerge }) => didMerge)) await jobContext.wake([services.job]);
  const dues = statuses.flatMap(({ heldBack }) => heldBack.flatMap(({ until }) => until ?? []));
  return {
    pulls,
    findings,
    failures,
    wakeAt: dues.length > 0 ? Math.min(...dues) : undefined,
  };
}

function chartFacts({ repository }: RepoServices, paths: readonly string[]): Fact[] {
  const holdsCharts = paths.some((path) => /(^|\/)Chart\.yaml$/.test(path));
  return holdsCharts ? [HOLDS_CHARTS.fact(repository.fullName, {})] : [];
}

async function upstreamFacts({
  services,
  bases,
  tips,
  defaultBranch,
}: RepoContext): Promise<Fact[]> {
  const followed = [...bases.values()].flatMap(({ planContext }) => [
    ...planContext.followed.values(),
  ]);
  const byOrigin = new Map(followed.map(({ upstream }) => [factKey(upstream.origin), upstream]));
  const follows = [...byOrigin.values()].map(async ({ origin, source }) => {
    const seen = await source.list().then(fingerprint, () => undefined);
    return FOLLOWS.fact("", { origin, seen });
  });
  const tip = tips.get(defaultBranch);
  const paths = tip ? (await services.clone.tree(tip)).paths() : [];
  return [...chartFacts(services, paths), ...(await Promise.all(follows))];
}
