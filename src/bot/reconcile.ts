import { CONFIG_PATHS } from "../config/load.ts";
import type { Pull } from "../forge/github/pulls.ts";
import { distinct, type Finding } from "../model/finding.ts";
import type { Fact } from "../queue/fact-store.ts";
import { type Inbox, takeCommands } from "./commands/inbox.ts";
import { Dashboard } from "./dashboard.ts";
import { Publisher } from "./publish-on-merge.ts";
import { jobsToTell, pullFacts } from "./pulls/alignment.ts";
import { Tender } from "./pulls/sync.ts";
import { type Access, Visit } from "./repo/context.ts";
import { CHECKED, FOLLOWS, fingerprint, HOLDS_CHARTS, originKey } from "./repo/facts.ts";
import { mayNeedOnboarding } from "./updates/chores.ts";
import { Gate } from "./updates/release-filter.ts";
import { Lanes } from "./updates/update-branch.ts";

export interface Report {
  pulls: Pull[];
  findings: Finding[];
  /** What went wrong on the way to GitHub. */
  failures: unknown[];
  /** When a release will be old enough. */
  wakeAt?: number;
}

/** Makes a repository's pull requests and dashboard right, from its branches as they are now. */
export async function reconcile(access: Access, inbox: Inbox): Promise<Report> {
  const { repository, clone, directory, job } = access;
  const idle = { pulls: [], findings: [], failures: [] };
  if (repository.data.archived || repository.data.disabled) {
    for (const { id } of inbox.notes) await inbox.settle(id);
    await directory.remember(job, []);
    return idle;
  }
  // Most repositories of an organisation are none of our business, and are never cloned.
  const paths = clone.exists || inbox.notes.length > 0 ? undefined : await repository.paths();
  const isNew = paths && !repository.data.fork && mayNeedOnboarding(paths);
  if (paths && !isNew && !CONFIG_PATHS.some((path) => paths.includes(path))) {
    await directory.remember(job, chartFacts(access, paths));
    return idle;
  }
  try {
    return await visitOnce(await Visit.begin(access), inbox);
  } finally {
    await clone.close();
  }
}

async function visitOnce(visit: Visit, inbox: Inbox): Promise<Report> {
  const { access } = visit;
  const lanes = new Lanes(visit);
  const dashboard = await Dashboard.find(visit);
  const publisher = new Publisher(visit, inbox);
  const answer = await takeCommands({ visit, lanes, dashboard, publisher }, inbox);
  const before = await access.directory.factsOf(access.job);
  await publisher.publishAll(before);
  const gate = new Gate(dashboard.state, visit.config.pullRequests.minimumReleaseAge);
  const tender = new Tender(visit, lanes, gate);
  await tender.tendAll();

  const standings = [...tender.offers.values()].flatMap((offers) => offers.standings);
  const findings = distinct([
    ...visit.configProblems.flatMap((problem) => problem.findings),
    ...standings.flatMap(({ problem }) => problem ?? []),
    ...lanes.all().flatMap(({ problems }) => problems),
    ...publisher.findings,
  ]);
  const failures: unknown[] = lanes.all().flatMap(({ failure }) => failure ?? []);
  failures.push(...publisher.failures);
  // A date is forgotten only when it is certain that no release needs it.
  const dates = findings.length > 0 ? dashboard.state.firstSeen : {};
  dashboard.state.firstSeen = { ...dates, ...gate.firstSeen };

  const facts = [
    ...publisher.facts,
    ...(await upstreamFacts(visit)),
    ...(await pullFacts(visit, lanes, before)),
  ];
  await access.directory.remember(access.job, facts);
  await inbox.wake(await jobsToTell(access, before, facts));
  await publisher.tellFollowers();
  const checked = await CHECKED.recall(access.directory, access.job);
  await inbox.wake(
    checked.filter(({ base, tip }) => visit.tips.get(base) !== tip).map(({ job }) => job),
  );
  if (failures.length === 0 || inbox.isLastTry)
    await dashboard.show(lanes, tender.offers, failures, publisher.findings);
  failures.push(...(await answer()));

  const pulls = lanes.all().flatMap(({ pull }) => pull ?? []);
  if (lanes.all().some(({ didMerge }) => didMerge)) await inbox.wake([access.job]);
  const dues = standings.flatMap(({ heldBack }) => heldBack.flatMap(({ until }) => until ?? []));
  return {
    pulls,
    findings,
    failures,
    wakeAt: dues.length > 0 ? Math.min(...dues) : undefined,
  };
}

function chartFacts({ repository }: Access, paths: readonly string[]): Fact[] {
  const holdsCharts = paths.some((path) => /(^|\/)Chart\.yaml$/.test(path));
  return holdsCharts ? [HOLDS_CHARTS.fact(repository.fullName, {})] : [];
}

async function upstreamFacts({ access, bases, tips, defaultBranch }: Visit): Promise<Fact[]> {
  const followed = [...bases.values()].flatMap(({ survey }) => [...survey.followed.values()]);
  const byOrigin = new Map(followed.map(({ upstream }) => [originKey(upstream.origin), upstream]));
  const follows = [...byOrigin.values()].map(async ({ origin, source }) => {
    const seen = await source.list().then(fingerprint, () => undefined);
    return FOLLOWS.fact("", { origin, seen });
  });
  const tip = tips.get(defaultBranch);
  const paths = tip ? (await access.clone.tree(tip)).paths() : [];
  return [...chartFacts(access, paths), ...(await Promise.all(follows))];
}
