import { setTimeout as sleep } from "node:timers/promises";
import type { Fault, GitHubRequest } from "../stand-in/github.ts";
import type { Replica } from "./replica.ts";

const KINDS = ["SIGKILL", "5xx", "time-out", "rate limit"] as const;
/** The most requests that pass between two faults. */
const MAX_GAP = 40;

export interface StormOptions {
  seed: number;
  faults: number;
  /** This many time-outs last until the App gives up, a minute or two; the rest are cut short. */
  silences?: number;
}

/** Puts faults in the way of the App's requests. The seed fixes their order, not their victims. */
export class Storm {
  readonly counts: Record<string, number> = {};
  left: number;
  /** Settles when every replica that was killed is up again. */
  restarted: Promise<void> = Promise.resolve();
  #state: number;
  #gap = 0;
  #silences: number;

  constructor(
    private readonly replicas: Replica[],
    { seed, faults, silences = 0 }: StormOptions,
  ) {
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
    const kind = KINDS[this.left % KINDS.length] ?? "5xx";
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    // GitHub may have done what was asked, though the answer says otherwise or never comes.
    const after = this.#below(2) === 0;
    if (kind === "SIGKILL") return this.#kill(after);
    if (kind === "time-out") return this.#timeOut(request, after);
    if (kind === "5xx") return { status: 500 + this.#below(4), body: { message: "Error" }, after };
    const body = { message: "You have exceeded a secondary rate limit." };
    return { status: after || request.git ? 429 : 403, headers: { "retry-after": "1" }, body };
  }

  #kill(after: boolean): Fault | undefined {
    const victim = this.replicas[this.#below(this.replicas.length)];
    const delayMs = after ? 0 : this.#below(200);
    this.restarted = this.restarted.then(async () => {
      await sleep(delayMs);
      if ((await victim?.stop("SIGKILL")) !== null)
        throw new Error(`A server ended by itself: ${victim?.log.slice(-3).join("\n")}`);
      await victim?.start();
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
