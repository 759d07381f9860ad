import type { Fact } from "../queue/fact-store.ts";
import { jobsToTell, pullFacts } from "./pulls/alignment.ts";
import type { RepoContext } from "./repo/context.ts";
import { CHECKED, FOLLOWS, factKey, fingerprint, HOLDS_CHARTS } from "./repo/facts.ts";
import type { JobContext, RepoServices } from "./repo/services.ts";
import type { UpdateResult } from "./updates/result.ts";

/** Stores what this job has learnt, and wakes the jobs whose pull requests show something of it. */
export async function shareFacts(
  repo: RepoContext,
  jobContext: JobContext,
  { before, own, results }: { before: Fact[]; own: Fact[]; results: UpdateResult[] },
): Promise<void> {
  const { services } = repo;
  const facts = [
    ...own,
    ...(await upstreamFacts(repo)),
    ...(await pullFacts(repo, results, before)),
  ];
  await services.factStore.replace(services.job, facts);
  await jobContext.wake(await jobsToTell(services, before, facts));
}

/** People's pull requests are checked again when their base has moved. */
export async function wakeOutdatedChecks(
  { services, tips }: RepoContext,
  jobContext: JobContext,
): Promise<void> {
  const checked = await CHECKED.byTopic(services.factStore, services.job);
  await jobContext.wake(
    checked.filter(({ base, tip }) => tips.get(base) !== tip).map(({ job }) => job),
  );
}

export function chartFacts({ forge }: RepoServices, paths: readonly string[]): Fact[] {
  const holdsCharts = paths.some((path) => /(^|\/)Chart\.yaml$/.test(path));
  return holdsCharts ? [HOLDS_CHARTS.fact(forge.repo.fullName, {})] : [];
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
