import { rm } from "node:fs/promises";
import { join } from "node:path";
import { checkMergeGroup, checkPull } from "../bot/check-pull.ts";
import { commentMessage } from "../bot/commands/comment-message.ts";
import { answerWithFailure, showJobFailure } from "../bot/job-failure.ts";
import { type Report, reconcile } from "../bot/reconcile.ts";
import { invalidate } from "../bot/repo/cache-epochs.ts";
import { FOLLOWS, factKey } from "../bot/repo/facts.ts";
import { notesName } from "../bot/repo/notes.ts";
import { rehearsalsName } from "../bot/repo/rehearsals.ts";
import type { RepoServices } from "../bot/repo/services.ts";
import { Clone } from "../git/clone.ts";
import { isWaiting } from "../model/finding.ts";
import { RetryLater } from "../model/retry-later.ts";
import { MAX_ATTEMPTS } from "../queue/queue.ts";
import { cloneName, clonesFolder } from "./clones.ts";
import type { CacheUse } from "./job-host.ts";
import type { JobServices } from "./job-services.ts";
import { type JobOf, jobName, type RepositoryJob } from "./jobs.ts";

/** A release that is not all there is looked at again after this many retry delays. */
const WAITING_DELAYS = 12;
/** That wait doubles this often, since what is missing may never come. */
const MAX_DOUBLINGS = 5;

type RepoJob = JobOf<"repository" | "check" | "merge-group">;

export async function reconcileJob(services: JobServices, job: RepositoryJob): Promise<void> {
  const { attempt, host } = services;
  const { queue } = host;
  const name = jobName(job);
  // First, since a `hold` that was missed must be known before anything is merged.
  if (!services.exceeded) await services.installations.collectCommands?.(job);
  const messages = await queue.messages(name);
  const use = messages.length > 0 || attempt > 1 ? "fresh" : "cached";
  const report = await inRepository(services, job, use, (repoServices) =>
    reconcile(repoServices, {
      messages,
      ack: (id) => queue.ack(id),
      wake: (jobs) => queue.add(jobs),
      isLastTry: attempt >= MAX_ATTEMPTS,
    }),
  );
  if (!report) return;
  await host.own.log("info", { pulls: report.pulls.length }, "Reconciled");
  await awaitIncomplete(services, name, report);
  if (report.wakeAt) await queue.add([name], report.wakeAt - Date.now());
  const lookup = report.findings.find(({ rule }) => rule === "lookup-failed");
  const [failure = lookup && new Error(lookup.message)] = report.failures;
  if (failure) throw failure;
}

export async function checkJob(services: JobServices, job: JobOf<"check">): Promise<void> {
  await inRepository(services, job, "cached", (repoServices) =>
    checkPull(repoServices, job.pull, jobName(job)),
  );
}

export async function mergeGroupJob(
  services: JobServices,
  job: JobOf<"merge-group">,
): Promise<void> {
  await inRepository(services, job, "cached", (repoServices) => checkMergeGroup(repoServices, job));
}

/** If the work fails and will not be tried again, the dashboard says why. */
async function inRepository<Value>(
  services: JobServices,
  job: RepoJob,
  use: CacheUse,
  work: (repoServices: RepoServices) => Promise<Value>,
): Promise<Value | undefined> {
  const repoServices = await connectRepository(services, job, use);
  if (!repoServices) return undefined;
  const pull = job.kind === "check" ? job.pull : undefined;
  if (services.exceeded) {
    const { queue } = services.host;
    await showJobFailure(repoServices, services.exceeded, pull);
    // One of them may be the cause, and would stop every later job.
    for (const { id, data } of await queue.messages(jobName(job))) {
      const comment = commentMessage.safeParse(data).data;
      if (comment) await answerWithFailure(repoServices, comment, services.exceeded);
      await queue.ack(id);
    }
    return undefined;
  }
  try {
    if (services.attempt <= MAX_ATTEMPTS) return await work(repoServices);
    throw new Error(
      "The server stopped while it worked on this, perhaps for lack of memory; tell its operator.",
    );
  } catch (error) {
    if (services.attempt >= MAX_ATTEMPTS && !(error instanceof RetryLater))
      await showJobFailure(repoServices, error, pull);
    throw error;
  }
}

/** Nothing, once the App has lost the repository; what was kept for it is then dropped. */
export async function connectRepository(
  { host, settings, templates, installations, upstreams }: JobServices,
  job: RepoJob | JobOf<"rehearse">,
  use: CacheUse,
): Promise<RepoServices | undefined> {
  const { queue, factStore, reviews, discoveries } = host;
  const { installation, id } = job;
  const name = jobName({ kind: "repository", installation, id });
  const folderOf = (kind: string): string =>
    join(clonesFolder(settings), cloneName({ ...job, kind }));
  const connection = await installations.connect(installation, id);
  if (!connection) {
    for (const message of await queue.messages(jobName(job))) await queue.ack(message.id);
    await factStore.replace(jobName(job), []);
    await factStore.replace(rehearsalsName(name), []);
    await factStore.replace(notesName(name), []);
    for (const kind of [job.kind, "rehearse"])
      await rm(folderOf(kind), { recursive: true, force: true });
    return undefined;
  }
  const { repo, gitToken } = connection.forge;
  await host.own.setRepository(repo.fullName);
  return {
    ...connection,
    job: name,
    clone: new Clone(folderOf(job.kind), repo.cloneUrl, gitToken),
    upstreamClient: upstreams.open(connection.follower, use),
    helm: settings.CHARTWRIGHT_HELM,
    templates,
    reviews,
    discoveries,
    factStore,
    sign: (text) => host.own.sign(text),
    reportsChecks: true,
    askForRehearsal: settings.CHARTWRIGHT_REHEARSE
      ? (pull) => host.own.passOn([jobName({ kind: "rehearse", installation, id, pull })])
      : undefined,
  };
}

async function awaitIncomplete(
  { host, settings }: JobServices,
  name: string,
  { findings }: Report,
): Promise<void> {
  const releases = findings.flatMap((found) => (isWaiting(found) ? found.message : [])).join();
  const doublings = Math.min(await host.own.countWait(releases), MAX_DOUBLINGS);
  if (!releases) return;
  // Whichever replica looks next must not be given the incomplete release again.
  const followed = FOLLOWS.among(await host.factStore.factsOf(name));
  await invalidate(
    host.factStore,
    followed.map(({ origin }) => factKey(origin)),
  );
  await host.queue.add([name], settings.CHARTWRIGHT_RETRY_DELAY * WAITING_DELAYS * 2 ** doublings);
}
