import { setTimeout as sleep } from "node:timers/promises";
import type { Fault, GitHubRequest } from "../stand-in/github.ts";
import type { RealRedis } from "../support/programs.ts";
import type { Replica } from "./replica.ts";

const KINDS = ["SIGKILL", "5xx", "time-out", "rate limit", "job killed", "full disk"];
/** The most requests that pass between two faults. */
const MAX_GAP = 40;

export interface StormOptions {
  seed: number;
  faults: number;
  /** This many time-outs last until the App gives up, a minute or two; the rest are cut short. */
  silences?: number;
  /** It must keep its data, as one that holds commands has to. */
  redis?: RealRedis;
}

/** Puts faults in the way of the App's requests. The seed fixes their order, not their victims. */
export class Storm {
  readonly counts: Record<string, number> = {};
  left: number;
  /** Settles when all that was killed is up again, and every disk has room. */
  restarted: Promise<void> = Promise.resolve();
  readonly #kinds: string[];
  readonly #redis: RealRedis | undefined;
  #state: number;
  #gap = 0;
  #silences: number;

  constructor(
    private readonly replicas: Replica[],
    { seed, faults, silences = 0, redis }: StormOptions,
  ) {
    this.#kinds = redis ? [...KINDS, "Redis killed"] : KINDS;
    this.#redis = redis;
    this.#state = seed;
    this.left = faults;
    this.#silences = silences;
  }

  async strike(request: GitHubRequest): Promise<Fault | undefined> {
    // Writes are few, and are where harm is done, so each counts as several requests.
    this.#gap -= request.push || (!request.git && request.method !== "GET") ? 4 : 1;
    if (this.left === 0 || this.#gap > 0) return undefined;
    this.#gap = this.#below(MAX_GAP);
    this.left -= 1;
    const kind = this.#kinds[this.left % this.#kinds.length] ?? "5xx";
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    // GitHub may have done what was asked, though the answer says otherwise or never comes.
    const after = this.#below(2) === 0;
    if (kind === "time-out") return this.#timeOut(request, after);
    if (kind === "5xx") return { status: 500 + this.#below(4), body: { message: "Error" }, after };
    if (kind !== "rate limit") return this.#break(kind, after);
    const body = { message: "You have exceeded a secondary rate limit." };
    return { status: after || request.git ? 429 : 403, headers: { "retry-after": "1" }, body };
  }

  #break(kind: string, after: boolean): Fault | undefined {
    const victim = this.replicas[this.#below(this.replicas.length)];
    const [delayMs, outageMs] = [after ? 0 : this.#below(200), this.#below(1000)];
    if (!victim) return undefined;
    this.restarted = this.restarted.then(async () => {
      await sleep(delayMs);
      if (kind === "SIGKILL") {
        if ((await victim.stop("SIGKILL")) !== null)
          throw new Error(`A server ended by itself: ${victim.log.slice(-3).join("\n")}`);
        await victim.start();
      } else if (kind === "job killed") {
        for (const pid of victim.jobProcesses()) process.kill(pid, "SIGKILL");
      } else {
        await (kind === "full disk" ? victim.volume?.fill() : this.#redis?.stop());
        await sleep(outageMs);
        await (kind === "full disk" ? victim.volume?.free() : this.#redis?.start());
      }
    });
    // Whoever awaits it is told.
    this.restarted.catch(() => {});
    return after ? { after, fault: "drop" } : undefined;
  }

  async #timeOut({ git }: GitHubRequest, after: boolean): Promise<Fault> {
    const fault = !git && this.#silences-- > 0 ? "hang" : "drop";
    await sleep(this.#below(500));
    return after ? { after, fault } : fault;
  }

  #below(limit: number): number {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * limit);
  }
}
