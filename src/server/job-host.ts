import type { DiscoveryCache } from "../bot/repo/discovery-cache.ts";
import type { ReviewCache } from "../bot/repo/review-cache.ts";
import type { Pause } from "../forge/github/request.ts";
import type { Identity } from "../git/credentials.ts";
import type { FactStore } from "../queue/fact-store.ts";
import type { Queue } from "../queue/queue.ts";
import type { Sign } from "../signing/sign.ts";
import type { CacheStore } from "./cache-store.ts";
import type { Job } from "./jobs.ts";

/** Does one attempt at a job. All that it keeps for later, it keeps through the host. */
export type JobRunner = (job: Job, turn: JobTurn, host: JobHost) => Promise<void>;

export interface JobTurn {
  /** Counts from 1. */
  attempt: number;
  /** How the job has just exceeded a limit. It then only reports that. */
  exceeded?: string;
}

/** Whose rate limit a request spends: an installation's, or the App's own. */
export type RateAccount = number | "app";

export interface TokenScope {
  repository_ids?: number[];
  permissions?: { contents?: "read"; pull_requests?: "read"; metadata?: "read" };
}

/** The repository on whose behalf something is read. */
export interface Follower {
  installation: number;
  id: number;
  fullName: string;
  private: boolean;
}

export interface TokenHost {
  appToken(): Promise<string>;
  /** `fresh` asks for a new one, after GitHub has turned one away. */
  token(installation: number, scope: TokenScope, fresh?: boolean): Promise<string>;
  /** The App's own account. The first call looks it up with this repository's token. */
  botUser(installation: number, id: number): Promise<Identity>;
  /** As `RateLimit`. */
  wait(account: RateAccount, isWrite: boolean): Promise<void>;
  pause(account: RateAccount, delayMs: number): Promise<Pause>;
}

/** `cached` takes other jobs' answers, `fresh` only gives them its own, and `direct` does neither. */
export type CacheUse = "cached" | "fresh" | "direct";

/** What must outlive a job. Its calls are async and take plain data, so they can cross processes. */
export interface SharedHost {
  queue: Pick<Queue, "add" | "addMessage" | "messages" | "ack">;
  factStore: FactStore;
  reviews: ReviewCache;
  discoveries: DiscoveryCache;
  tokens: TokenHost;
  caches: CacheStore;
}

export interface JobHost extends SharedHost {
  own: JobCalls;
}

/** The calls that depend on which job makes them. */
export interface JobCalls {
  /** Adds jobs that the logs trace to the same delivery as this one. */
  passOn(jobs: string[]): Promise<void>;
  /** How often in a row this job had already waited for the same thing. With nothing, it starts anew. */
  countWait(subject: string): Promise<number>;
  log(
    level: "info" | "warn",
    fields: Record<string, string | number>,
    message: string,
  ): Promise<void>;
  /** Names the repository in all later lines of this job's log. */
  setRepository(fullName: string): Promise<void>;
  /** With the key of the repository that this job named first. Keys stay in the server's process. */
  sign: Sign;
}
