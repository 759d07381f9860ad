import { invalidate } from "../bot/repo/cache-epochs.ts";
import { FOLLOWS, factKey, INSTALLED } from "../bot/repo/facts.ts";
import { FORGE_KINDS } from "../forge/forge.ts";
import { Templates } from "../messages/templates.ts";
import type { CacheStore } from "./cache-store.ts";
import { forgeServices } from "./forge-services.ts";
import type { JobRunner } from "./job-host.ts";
import type { JobServices } from "./job-services.ts";
import { type Job, type JobOf, jobName } from "./jobs.ts";
import { poll } from "./poll.ts";
import { rehearsalJob } from "./rehearsal-job.ts";
import { checkJob, mergeGroupJob, reconcileJob } from "./repository-jobs.ts";
import type { JobSettings } from "./settings.ts";

const SWEEP_INTERVAL_MS = 24 * 3_600_000;

type JobHandlers = {
  [Kind in Job["kind"]]: (services: JobServices, job: JobOf<Kind>) => Promise<void>;
};

const JOB_HANDLERS: JobHandlers = {
  sweep,
  poll,
  recover: (services, job) => services.installations.recover(services, job),
  release: wakeFollowers,
  installation: listRepositories,
  repository: reconcileJob,
  check: checkJob,
  "merge-group": mergeGroupJob,
  rehearse: rehearsalJob,
};

/** Runs jobs in this process. */
export function localRunner(settings: JobSettings, caches: CacheStore): JobRunner {
  const templates = new Templates(settings.CHARTWRIGHT_TEMPLATES, FORGE_KINDS[settings.forge]);
  const servicesFor = forgeServices(settings, caches);
  const polling = new Set<string>();
  return (job, turn, host) =>
    dispatch(job.kind, job, {
      ...turn,
      host,
      settings,
      templates,
      ...servicesFor(host),
      polling,
    });
}

// Generic in the kind, which lets the checker see that a job fits its handler.
function dispatch<Kind extends Job["kind"]>(
  kind: Kind,
  job: JobOf<Kind>,
  services: JobServices,
): Promise<void> {
  return JOB_HANDLERS[kind](services, job);
}

async function sweep({ host: { queue }, installations }: JobServices, job: Job): Promise<void> {
  await queue.add([jobName(job)], SWEEP_INTERVAL_MS);
  const ids = await installations.ids();
  await queue.add(ids.map((installation) => jobName({ kind: "installation", installation })));
}

async function listRepositories(
  { host, installations }: JobServices,
  job: JobOf<"installation">,
): Promise<void> {
  const { installation } = job;
  const before = INSTALLED.among(await host.factStore.factsOf(jobName(job)));
  const all = await installations.repositoriesOf(installation);
  const facts = all.map((found) =>
    INSTALLED.fact(found.fullName, { id: found.id, private: found.private }),
  );
  await host.factStore.replace(jobName(job), facts);
  // Those that are gone get a job too, which forgets them.
  const ids = new Set([...all, ...before].map(({ id }) => id));
  await host.own.passOn([...ids].map((id) => jobName({ kind: "repository", installation, id })));
}

async function wakeFollowers(
  { host, settings }: JobServices,
  { fullName }: JobOf<"release">,
): Promise<void> {
  const followers = (await FOLLOWS.byTopic(host.factStore, "")).filter(
    ({ origin }) => origin.kind === settings.forge && origin.repository.toLowerCase() === fullName,
  );
  // Even with no follower yet: one may be on its first look.
  const own = factKey({ kind: settings.forge, repository: fullName });
  await invalidate(host.factStore, [own, ...followers.map(({ origin }) => factKey(origin))]);
  await host.own.passOn(followers.map(({ job }) => job).sort());
}
