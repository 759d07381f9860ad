import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { messageOf } from "../model/finding.ts";
import { LimitExceeded, RetryLater } from "../model/retry-later.ts";
import { signerFor } from "../signing/sign.ts";
import { type Clones, cloneName } from "./clones.ts";
import type { DeliveryTrace } from "./delivery-trace.ts";
import type { Health } from "./health.ts";
import type { JobHost, JobRunner, SharedHost } from "./job-host.ts";
import { type Job, parseJob } from "./jobs.ts";
import { cloneExcess } from "./processes/limits.ts";
import type { Settings } from "./settings.ts";

/** A job that has filled the disk waits this many retry delays. */
const FULL_DISK_DELAYS = 30;

interface WorkerServices {
  shared: SharedHost;
  settings: Settings;
  clones: Clones;
  health: Health;
  trace: DeliveryTrace;
  log: Logger;
}

/** Takes the queue's jobs to a runner, and is their host. */
export class Worker {
  readonly #waits = new LRUCache<string, { subject: string; count: number }>({ max: 5000 });

  constructor(
    private readonly run: JobRunner,
    private readonly services: WorkerServices,
  ) {}

  async handle(name: string, attempt: number): Promise<void> {
    const { trace, health, settings } = this.services;
    const delayMs = settings.CHARTWRIGHT_RETRY_DELAY;
    // The server's own trouble uses up none of a job's tries.
    if (health.problem) throw new RetryLater(health.problem, Math.max(delayMs, 1000));
    const delivery = trace.deliveryOf(name);
    const log = this.services.log.child({ job: name, delivery });
    try {
      await this.#run(parseJob(name), attempt, this.#hostFor(name, log));
      trace.end(name, delivery);
    } catch (error) {
      // Only the message: a failed request carries its headers.
      log.warn({ attempt, cause: messageOf(error) }, "The job failed");
      if (!(await health.isFromFullDisk(error))) throw error;
      log.error({ cause: messageOf(error) }, "The disk is full");
      await this.#discardClone(parseJob(name));
      throw new RetryLater("The disk is full", delayMs * FULL_DISK_DELAYS);
    }
  }

  async #run(job: Job, attempt: number, host: JobHost): Promise<void> {
    const { clones, settings } = this.services;
    const run = (exceeded?: string): Promise<void> => this.run(job, { attempt, exceeded }, host);
    if (job.kind === "poll") {
      // What a slow host has not answered by the next poll goes on beside it.
      const timer = new AbortController();
      const due = sleep(settings.CHARTWRIGHT_POLL_INTERVAL, undefined, { signal: timer.signal });
      const polled = run().catch((error) =>
        error instanceof LimitExceeded ? run(error.message) : Promise.reject(error),
      );
      return Promise.race([polled, due]).finally(() => timer.abort());
    }
    if (!("id" in job)) return run();
    await clones.using(cloneName(job), async () => {
      try {
        await run();
        // A job may end between two of the pool's checks.
        const excess = await cloneExcess(settings, job);
        if (excess) throw excess;
      } catch (error) {
        if (!(error instanceof LimitExceeded)) throw error;
        await this.#discardClone(job);
        await run(error.message);
        throw error;
      }
    });
  }

  /** A fetch that was cut short leaves what it had received. */
  async #discardClone(job: Job): Promise<void> {
    if ("id" in job) await this.services.clones.discard(cloneName(job));
  }

  #hostFor(name: string, log: Logger): JobHost {
    const { shared, trace, settings } = this.services;
    let named: string | undefined;
    return {
      ...shared,
      own: {
        passOn: (jobs) => shared.queue.add(trace.passOn(name, jobs)),
        countWait: async (subject) => this.#countWait(name, subject),
        log: async (level, fields, message) => log[level](fields, message),
        async setRepository(repository): Promise<void> {
          named ??= repository;
          log.setBindings({ repository });
        },
        sign: (text) => signerFor(settings.CHARTWRIGHT_SIGNING_KEYS, named)(text),
      },
    };
  }

  #countWait(name: string, subject: string): number {
    const before = this.#waits.get(name);
    const count = before?.subject === subject ? before.count + 1 : 0;
    if (subject) this.#waits.set(name, { subject, count });
    else this.#waits.delete(name);
    return count;
  }
}
