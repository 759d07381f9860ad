import { setTimeout as sleep } from "node:timers/promises";
import { RetryLater } from "../../model/retry-later.ts";
import type { RateLimit } from "./request.ts";

/** GitHub's limits on requests that create content. */
const LIMITS = [
  { writes: 80, perMs: 60_000 },
  { writes: 500, perMs: 3_600_000 },
];
const MOST_WRITES = 500;
/** A pull request and its row on the dashboard. */
const WRITES_PER_JOB = 2;

/** The turn-taking of one installation, whose rate limits all its repositories share. */
export class RateLimiter implements RateLimit {
  /** The times of the latest writes, oldest first. */
  readonly #writes: number[] = [];
  #pausedUntil = 0;
  #lastPutOff = 0;

  /** With an interval of 0, writes are neither spaced nor counted. */
  constructor(private readonly writeIntervalMs: number) {}

  async wait(isWrite: boolean): Promise<void> {
    this.#requireUnpaused();
    if (!isWrite || this.writeIntervalMs === 0) return;
    const turn = Math.max(Date.now(), (this.#writes.at(-1) ?? 0) + this.writeIntervalMs);
    this.#requireRoom(turn);
    if (this.#writes.push(turn) > MOST_WRITES) this.#writes.shift();
    if (turn > Date.now()) await sleep(turn - Date.now());
    this.#requireUnpaused();
  }

  pause(delayMs: number): RetryLater {
    this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + delayMs);
    return new RetryLater("GitHub's rate limit is spent", this.#pausedUntil - Date.now());
  }

  #requireUnpaused(): void {
    if (this.#pausedUntil > Date.now()) throw this.pause(0);
  }

  #requireRoom(turn: number): void {
    for (const { writes, perMs } of LIMITS.toReversed()) {
      const free = (this.#writes.at(-writes) ?? -perMs) + perMs;
      if (free <= turn) continue;
      // Jobs come back one by one, as room does; all at once, most would work in vain.
      const next = this.#lastPutOff + (WRITES_PER_JOB * perMs) / writes;
      this.#lastPutOff = Math.min(Math.max(free, next), free + perMs);
      const reason = `GitHub allows only ${writes} writes in ${perMs / 60_000} min`;
      throw new RetryLater(reason, this.#lastPutOff - Date.now());
    }
  }
}
