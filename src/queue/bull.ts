import * as bull from "bullmq";
import type { Redis } from "ioredis";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { attempt, type Handler, type JobMessage, type Queue, ROUND } from "./queue.ts";
import { commit } from "./redis-fact-store.ts";
import { SLOTS, Slots, tenantOf } from "./slots.ts";

/** A tenant's jobs that found no slot come back this far apart, however many there are. */
const SPACING_MS = 25;
/** BullMQ's own retries serve only where Redis failed or a replica died, so they never run out. */
const ENDLESS = 1_000_000;

const storedMessage = z.object({ job: z.string(), data: z.unknown() });

export interface BullOptions {
  prefix: string;
  firstRetryMs: number;
  /** How long a silent replica keeps its jobs. */
  takeoverMs: number;
  onError(error: Error): void;
}

/**
 * The queue that replicas share. BullMQ keeps a job's last request where we need its earliest, so
 * what is due now is in `runs`, and each wait is a job in `timers` that adds a run.
 */
export class BullQueue implements Queue {
  readonly #runs: bull.Queue;
  readonly #timers: bull.Queue;
  readonly #failures: string;
  readonly #messages: string;
  readonly #slots = new Slots();
  readonly #lastReturn = new LRUCache<string, number>({ max: 5000 });
  readonly #running = new Set<Promise<void>>();
  #working: { workers: bull.Worker[]; connection: Redis } | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly options: BullOptions,
  ) {
    const { prefix, firstRetryMs, onError } = options;
    const defaultJobOptions = {
      attempts: ENDLESS,
      backoff: firstRetryMs,
      removeOnComplete: true,
      removeOnFail: true,
    };
    const shared = { connection: redis, prefix, defaultJobOptions };
    this.#runs = new bull.Queue("runs", shared).on("error", onError);
    this.#timers = new bull.Queue("timers", shared).on("error", onError);
    this.#failures = `${prefix}:failures`;
    this.#messages = `${prefix}:notes`;
  }

  async add(jobs: readonly string[], delayMs = 0): Promise<void> {
    if (delayMs > 0) await Promise.all(jobs.map((job) => this.#addTimer(job, delayMs)));
    else if (jobs.length > 0)
      await this.#runs.addBulk(
        jobs.map((name) => ({
          name,
          data: {},
          opts: { deduplication: { id: name, keepLastIfActive: true } },
        })),
      );
  }

  async addMessage(job: string, { id, data }: JobMessage): Promise<void> {
    await commit(
      this.redis
        .multi()
        .hsetnx(this.#messages, id, JSON.stringify({ job, data }))
        .zadd(`${this.#messages}:${job}`, "NX", Date.now(), id),
    );
    await this.add([job]);
  }

  async messages(job: string): Promise<JobMessage[]> {
    const ids = await this.redis.zrange(`${this.#messages}:${job}`, 0, -1);
    const stored = ids.length > 0 ? await this.redis.hmget(this.#messages, ...ids) : [];
    return ids.flatMap((id, index) => {
      const text = stored[index];
      return text ? { id, data: storedMessage.parse(JSON.parse(text)).data } : [];
    });
  }

  async ack(messageId: string): Promise<void> {
    const text = await this.redis.hget(this.#messages, messageId);
    if (!text) return;
    const { job } = storedMessage.parse(JSON.parse(text));
    await commit(
      this.redis
        .multi()
        .hdel(this.#messages, messageId)
        .zrem(`${this.#messages}:${job}`, messageId),
    );
  }

  async backlog(): Promise<number> {
    const [ringing, runs, failures] = await Promise.all([
      this.#timers.getJobCountByTypes("waiting", "active"),
      this.#runs.getJobCountByTypes("waiting", "active", "delayed"),
      this.redis.hvals(this.#failures),
    ]);
    return ringing + runs + failures.filter((count) => Number(count) % ROUND > 0).length;
  }

  work(handler: Handler): void {
    const { prefix, takeoverMs, onError } = this.options;
    // Unlike a webhook, a worker can wait for Redis to come back.
    const connection = this.redis
      .duplicate({ lazyConnect: false, maxRetriesPerRequest: null, commandTimeout: undefined })
      .on("error", onError);
    const shared = {
      connection,
      prefix,
      concurrency: SLOTS,
      lockDuration: takeoverMs,
      lockRenewTime: takeoverMs / 4,
      stalledInterval: Math.ceil(takeoverMs / 4),
      maxStalledCount: ENDLESS,
    };
    const workers = [
      new bull.Worker("runs", (job, token) => this.#take(job, token, handler), shared),
      new bull.Worker("timers", ({ name }) => this.add([name]), shared),
    ];
    for (const worker of workers) worker.on("error", onError);
    this.#working = { workers, connection };
  }

  async close(): Promise<void> {
    const { workers = [], connection } = this.#working ?? {};
    // A worker that closes gently waits for Redis, even if that never comes back.
    const isAway = this.redis.status !== "ready";
    await Promise.all(workers.map((worker) => worker.close(isAway)));
    await Promise.allSettled(this.#running);
    await Promise.all([this.#runs.close(), this.#timers.close()]);
    connection?.disconnect();
    this.redis.disconnect();
  }

  async #addTimer(job: string, delay: number): Promise<void> {
    const id = await this.#timers.getDeduplicationJobId(job);
    const set = id ? await this.#timers.getJob(id) : undefined;
    const leftMs = set ? set.timestamp + (set.opts.delay ?? 0) - Date.now() : 0;
    if (leftMs > 0 && leftMs <= delay) return;
    const deduplication = { id: job, replace: true, keepLastIfActive: true };
    await this.#timers.add(job, {}, { delay: Math.ceil(delay), deduplication });
  }

  async #take(job: bull.Job, token: string | undefined, handler: Handler): Promise<void> {
    if (!this.#slots.take(job.name)) {
      const tenant = tenantOf(job.name);
      const due = Math.max(this.#lastReturn.get(tenant) ?? 0, Date.now()) + SPACING_MS;
      this.#lastReturn.set(tenant, due);
      await job.moveToDelayed(due, token);
      throw new bull.DelayedError();
    }
    const run = this.#run(job, handler);
    this.#running.add(run);
    await run.finally(() => {
      this.#running.delete(run);
      this.#slots.free(job.name);
    });
  }

  async #run({ name: job, stalledCounter }: bull.Job, handler: Handler): Promise<void> {
    // This run serves the later request too.
    const timer = await this.#timers.getDeduplicationJobId(job);
    if (timer) await this.#timers.remove(timer);
    const before = Number(await this.redis.hget(this.#failures, job));
    const retry = await attempt(handler, job, before + stalledCounter, this.options.firstRetryMs);
    if (retry?.failures) await this.redis.hset(this.#failures, job, retry.failures);
    else if (before > 0) await this.redis.hdel(this.#failures, job);
    if (retry) await this.add([job], retry.delayMs);
  }
}
