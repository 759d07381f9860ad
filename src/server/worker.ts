import { rm } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Logger } from "probot";
import { checkPull } from "../bot/check-pull.ts";
import { showJobFailure } from "../bot/job-failure.ts";
import { type Report, reconcile } from "../bot/reconcile.ts";
import { invalidate } from "../bot/repo/cache-epochs.ts";
import { FOLLOWS, factKey, INSTALLED } from "../bot/repo/facts.ts";
import type { ReviewCache } from "../bot/repo/review-cache.ts";
import type { RepoServices } from "../bot/repo/services.ts";
import { Clone } from "../git/clone.ts";
import type { Templates } from "../messages/templates.ts";
import { isWaiting, messageOf } from "../model/finding.ts";
import { RetryLater } from "../model/retry-later.ts";
import type { FactStore } from "../queue/fact-store.ts";
import { MAX_ATTEMPTS, type Queue } from "../queue/queue.ts";
import { Clones } from "./clones.ts";
import type { DeliveryTrace } from "./delivery-trace.ts";
import type { Installations } from "./github/installations.ts";
import { recoverDeliveries } from "./github/recovery.ts";
import { idsOf, JOBS } from "./jobs.ts";
import { poll } from "./poll.ts";
import type { Settings } from "./settings.ts";

const SWEEP_INTERVAL_MS = 24 * 3_600_000;
/** A release that is not all there is looked at again after this many retry delays. */
const WAITING_DELAYS = 12;
/** That wait doubles this often, since what is missing may never come. */
const MAX_DOUBLINGS = 5;

export interface Services {
  settings: Settings;
  queue: Queue;
  factStore: FactStore;
  installations: Installations;
  templates: Templates;
  reviews: ReviewCache;
  log: Logger;
  trace: DeliveryTrace;
}

/** Does the queue's jobs. */
export class Worker {
  /** How often in a row each job has found a release incomplete. */
  readonly #waits = new LRUCache<string, { releases: string; count: number }>({ max: 5000 });
  readonly #clones: Clones;

  constructor(private readonly services: Services) {
    const { CHARTWRIGHT_DATA: data, CHARTWRIGHT_CLONES_MB: megabytes } = services.settings;
    this.#clones = new Clones(join(data, "clones"), megabytes * 1e6);
  }

  async handle(job: string, attempt: number): Promise<void> {
    const delivery = this.services.trace.deliveryOf(job);
    const log = this.services.log.child({ job, delivery });
    try {
      if (job === JOBS.sweep) await this.#sweep();
      else if (job === JOBS.recover) await this.#recover(log);
      else if (job === JOBS.poll) await this.#poll(log);
      else if (job.startsWith("release/")) await this.#tellFollowers(job);
      else if (job.startsWith("installation/")) await this.#listRepositories(job);
      else if (attempt > MAX_ATTEMPTS) await this.#abandon(job, attempt, log);
      else if (job.startsWith("check/"))
        await this.#clones.using(cloneName(job), () => this.#check(job, attempt, log));
      else await this.#clones.using(cloneName(job), () => this.#reconcile(job, attempt, log));
      this.services.trace.end(job, delivery);
    } catch (error) {
      // Only the message: a failed request carries its headers.
      log.warn({ attempt, cause: messageOf(error) }, "The job failed");
      throw error;
    }
  }

  /** Reacts to a comment without waiting for its job's turn. */
  async acknowledge(job: string, comment: number): Promise<void> {
    const { installations } = this.services;
    const { installation, repository: id } = idsOf(job);
    await (await installations.connect(installation, id))?.forge.issues.acknowledge(comment);
  }

  async #sweep(): Promise<void> {
    const { queue, installations } = this.services;
    const { paginate, rest } = installations.app;
    await queue.add([JOBS.sweep], SWEEP_INTERVAL_MS);
    const all = await paginate(rest.apps.listInstallations, { per_page: 100 });
    await queue.add(all.map(({ id }) => JOBS.installation(id)));
  }

  async #recover(log: Logger): Promise<void> {
    const { installations, settings } = this.services;
    const count = await recoverDeliveries(installations.app, this.services, settings);
    if (count > 0) log.info({ count }, "Asked for missed deliveries");
  }

  async #listRepositories(job: string): Promise<void> {
    const { queue, factStore, installations } = this.services;
    const { installation } = idsOf(job);
    const before = INSTALLED.among(await factStore.factsOf(job));
    const all = await installations.repositoriesOf(installation);
    // Those that are gone get a job too, which forgets them.
    const ids = new Set([...all, ...before].map(({ id }) => Number(id)));
    await factStore.replace(
      job,
      all.map((data) =>
        INSTALLED.fact(`${data.owner.login}/${data.name}`, {
          id: Number(data.id),
          private: data.private,
        }),
      ),
    );
    const jobs = [...ids].map((id) => JOBS.repository(installation, id));
    await queue.add(this.services.trace.passOn(job, jobs));
  }

  async #tellFollowers(job: string): Promise<void> {
    const { queue, factStore } = this.services;
    const followers = (await FOLLOWS.byTopic(factStore, "")).filter(
      ({ origin }) => origin.kind === "github" && JOBS.release(origin.repository) === job,
    );
    // Even with no follower yet: one may be on its first look.
    const own = factKey({ kind: "github", repository: job.slice(job.indexOf("/") + 1) });
    await invalidate(factStore, [own, ...followers.map(({ origin }) => factKey(origin))]);
    const jobs = followers.map((follower) => follower.job).sort();
    await queue.add(this.services.trace.passOn(job, jobs));
  }

  async #poll(log: Logger): Promise<void> {
    const { queue, settings } = this.services;
    await queue.add([JOBS.poll], settings.CHARTWRIGHT_POLL_INTERVAL);
    await poll(this.services, log);
  }

  /** Nothing, once the App has lost the repository; what was kept for it is then dropped. */
  async #repoServices(
    job: string,
    log: Logger,
    isFresh = false,
  ): Promise<RepoServices | undefined> {
    const { queue, factStore, installations, templates, reviews, settings } = this.services;
    const { installation, repository: id } = idsOf(job);
    const folder = join(settings.CHARTWRIGHT_DATA, "clones", cloneName(job));
    const connection = await installations.connect(installation, id, isFresh);
    if (!connection) {
      for (const message of await queue.messages(job)) await queue.ack(message.id);
      await factStore.replace(job, []);
      await rm(folder, { recursive: true, force: true });
      return undefined;
    }
    const { repo, gitToken } = connection.forge;
    log.setBindings({ repository: repo.fullName });
    const clone = new Clone(folder, repo.cloneUrl, gitToken);
    return {
      ...connection,
      job: JOBS.repository(installation, id),
      helm: settings.CHARTWRIGHT_HELM,
      clone,
      templates,
      reviews,
      factStore,
    };
  }

  async #abandon(job: string, attempt: number, log: Logger): Promise<void> {
    const repoServices = await this.#repoServices(job, log);
    const error = new Error(
      "The server stopped while it worked on this, perhaps for lack of memory; tell its operator.",
    );
    if (repoServices) await stop(repoServices, attempt, error, idsOf(job).pull || undefined);
  }

  async #check(job: string, attempt: number, log: Logger): Promise<void> {
    const repoServices = await this.#repoServices(job, log);
    if (!repoServices) return;
    const { pull } = idsOf(job);
    await checkPull(repoServices, pull, job).catch((error) =>
      stop(repoServices, attempt, error, pull),
    );
  }

  async #reconcile(job: string, attempt: number, log: Logger): Promise<void> {
    const { queue } = this.services;
    const messages = await queue.messages(job);
    const repoServices = await this.#repoServices(job, log, messages.length > 0 || attempt > 1);
    if (!repoServices) return;
    const report = await reconcile(repoServices, {
      messages,
      ack: (id) => queue.ack(id),
      wake: (jobs) => queue.add(jobs),
      isLastTry: attempt >= MAX_ATTEMPTS,
    }).catch((error) => stop(repoServices, attempt, error));
    log.info({ pulls: report.pulls.length }, "Reconciled");
    await this.#awaitIncomplete(job, report);
    if (report.wakeAt) await queue.add([job], report.wakeAt - Date.now());
    const lookup = report.findings.find(({ rule }) => rule === "lookup-failed");
    const [failure = lookup && new Error(lookup.message)] = report.failures;
    if (failure) throw failure;
  }

  async #awaitIncomplete(job: string, { findings }: Report): Promise<void> {
    const { queue, factStore, settings } = this.services;
    const releases = findings.flatMap((found) => (isWaiting(found) ? found.message : [])).join();
    const before = this.#waits.get(job);
    this.#waits.delete(job);
    if (!releases) return;
    const count = before?.releases === releases ? Math.min(before.count + 1, MAX_DOUBLINGS) : 0;
    this.#waits.set(job, { releases, count });
    // Whichever replica looks next must not be given the incomplete release again.
    const followed = FOLLOWS.among(await factStore.factsOf(job));
    await invalidate(
      factStore,
      followed.map(({ origin }) => factKey(origin)),
    );
    await queue.add([job], settings.CHARTWRIGHT_RETRY_DELAY * WAITING_DELAYS * 2 ** count);
  }
}

/** Ends a job that could not go on. If it will not be tried again, the dashboard says why. */
async function stop(
  repoServices: RepoServices,
  attempt: number,
  error: unknown,
  pull?: number,
): Promise<never> {
  if (attempt >= MAX_ATTEMPTS && !(error instanceof RetryLater))
    await showJobFailure(repoServices, error, pull);
  throw error;
}

function cloneName(job: string): string {
  const { installation, repository } = idsOf(job);
  return `${installation}-${repository}`;
}
