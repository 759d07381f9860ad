import { setTimeout as sleep } from "node:timers/promises";
import { type LimitExceeded, RetryLater } from "../../model/retry-later.ts";
import type { JobRunner } from "../job-host.ts";
import type { Job } from "../jobs.ts";
import type { JobSettings } from "../settings.ts";
import { JobProcess, type ProcessSetup } from "./job-process.ts";
import { cloneExcess, exceeded } from "./limits.ts";

const WATCH_MS = 200;
const IDLE_MS = 60_000;
/** A process that a job has left with more than this share of the limit takes no other. */
const REUSE_SHARE = 0.5;

/** Runs each job in a process that has no other, and ends the process of one that exceeds a limit. */
export class ProcessPool {
  readonly #all = new Set<JobProcess>();
  /** The one that was used last comes first, so that those which a burst needed run out of time. */
  #idle: { process: JobProcess; timer: NodeJS.Timeout }[] = [];
  /** Polls share a process, where each leaves alone what the one before is still asking. */
  #polls: { process: JobProcess; count: number } | undefined;
  #isClosed = false;

  constructor(
    private readonly settings: JobSettings,
    private readonly setup: Omit<ProcessSetup, "megabytes" | "outOfMemory">,
  ) {}

  readonly run: JobRunner = async (job, turn, { own }) => {
    if (this.#isClosed) throw stopping();
    const isShared = job.kind === "poll" && this.#polls?.process.isAlive;
    const use = (isShared && this.#polls) || { process: this.#take(), count: 0 };
    if (job.kind === "poll") this.#polls = use;
    use.count += 1;
    const done = new AbortController();
    this.#watch(job, use.process, done.signal).catch(() => {});
    try {
      await use.process.run(job, turn, own);
    } finally {
      done.abort();
      use.count -= 1;
      if (use.count === 0 && this.#polls === use) this.#polls = undefined;
      if (use.count === 0) await this.#putBack(use.process);
    }
  };

  /** Jobs that still run are ended, and stay queued. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const { timer } of this.#idle) clearTimeout(timer);
    for (const process of this.#all) process.stop(stopping());
    await Promise.all([...this.#all].map(({ ended }) => ended));
  }

  #take(): JobProcess {
    for (let idle = this.#idle.shift(); idle; idle = this.#idle.shift()) {
      clearTimeout(idle.timer);
      if (idle.process.isAlive) return idle.process;
    }
    const megabytes = this.settings.CHARTWRIGHT_JOB_MB;
    const outOfMemory = (): Error => exceeded(`${megabytes} MB of memory`, "MB");
    const process = new JobProcess({ ...this.setup, megabytes, outOfMemory });
    this.#all.add(process);
    void process.ended.then(() => this.#all.delete(process));
    return process;
  }

  async #putBack(process: JobProcess): Promise<void> {
    const retire = (): void => {
      this.#idle = this.#idle.filter((idle) => idle.process !== process);
      process.stop(stopping());
    };
    if ((await process.megabytes()) > this.settings.CHARTWRIGHT_JOB_MB * REUSE_SHARE) retire();
    if (process.isAlive) this.#idle.unshift({ process, timer: setTimeout(retire, IDLE_MS) });
  }

  async #watch(job: Job, process: JobProcess, signal: AbortSignal): Promise<void> {
    const start = performance.now();
    for (;;) {
      await sleep(WATCH_MS, undefined, { signal });
      const excess = await this.#excess(job, process, performance.now() - start);
      if (excess && !signal.aborted) return process.stop(excess);
    }
  }

  async #excess(job: Job, process: JobProcess, ms: number): Promise<LimitExceeded | undefined> {
    const { settings } = this;
    const { CHARTWRIGHT_JOB_MB, CHARTWRIGHT_JOB_TIMEOUT } = settings;
    // A rehearsal's servers have limits of their own.
    const [moreMegabytes, moreMs] =
      job.kind === "rehearse"
        ? [settings.CHARTWRIGHT_REHEARSAL_MB, settings.CHARTWRIGHT_REHEARSAL_TIMEOUT]
        : [0, 0];
    if ((await process.megabytes()) > CHARTWRIGHT_JOB_MB + moreMegabytes)
      return exceeded(`${CHARTWRIGHT_JOB_MB} MB of memory`, "MB");
    if (!("id" in job)) return undefined;
    if (ms > CHARTWRIGHT_JOB_TIMEOUT + moreMs)
      return exceeded(`${CHARTWRIGHT_JOB_TIMEOUT / 1000} seconds`, "TIMEOUT");
    return cloneExcess(settings, job);
  }
}

function stopping(): RetryLater {
  return new RetryLater("The server is stopping", 0);
}
