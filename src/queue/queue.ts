import { LimitExceeded, RetryLater } from "../model/retry-later.ts";

/** Something that a job must act on and cannot read back from GitHub, such as a slash command. */
export interface JobMessage {
  id: string;
  data: unknown;
}

/**
 * `attempt` counts from 1. To be run again, a handler throws or adds its job anew. An attempt that
 * the server did not survive has failed; if that was the last, one more is made only to report it.
 * After the last the job rests, and then starts again from 1.
 */
export type Handler = (job: string, attempt: number) => Promise<void>;

/**
 * Durable work. A job is only a name: added while it waits it stays one job, and added while it
 * runs it runs once more. No job runs twice at once, and `Slots` says which run side by side.
 */
export interface Queue {
  add(jobs: readonly string[], delayMs?: number): Promise<void>;
  /** Adds the job with a message, which stays until `ack`. */
  addMessage(job: string, message: JobMessage): Promise<void>;
  messages(job: string): Promise<JobMessage[]>;
  ack(messageId: string): Promise<void>;
  work(handler: Handler): void;
  /** How many jobs are running, due or between attempts. One that rests is none of these. */
  backlog(): Promise<number>;
  /** Waits for the running jobs. */
  close(): Promise<void>;
}

export const MAX_ATTEMPTS = 8;
/** Failures count on through rounds. Each has the attempts, the report, and a report that died. */
export const ROUND = MAX_ATTEMPTS + 2;
/** After a round a job rests this many retry delays, and twice as long after each further one. */
const REST_DELAYS = 360;
const MAX_DOUBLINGS = 4;

/** Runs a job that has failed so often before, and says when to try again unless it succeeds. */
export async function attempt(
  handler: Handler,
  job: string,
  failures: number,
  firstRetryMs: number,
): Promise<{ delayMs: number; failures: number } | undefined> {
  const [round, failed] = [Math.floor(failures / ROUND), failures % ROUND];
  try {
    if (failed <= MAX_ATTEMPTS) await handler(job, failed + 1);
    if (failed < MAX_ATTEMPTS) return undefined;
  } catch (error) {
    if (error instanceof RetryLater) return { delayMs: error.delayMs, failures };
    if (failed + 1 < MAX_ATTEMPTS && !(error instanceof LimitExceeded))
      return { delayMs: firstRetryMs * 2 ** failed, failures: failures + 1 };
  }
  const delayMs = firstRetryMs * REST_DELAYS * 2 ** Math.min(round, MAX_DOUBLINGS);
  return { delayMs, failures: (round + 1) * ROUND };
}
