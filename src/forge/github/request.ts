import { RetryLater } from "../../model/retry-later.ts";

// Every command that reads an upstream loads this file, so it must not load Octokit.

const DEFAULT_PAUSE_MS = 60_000;

/** The rate limit that a token spends. */
export interface RateLimit {
  /** Throws `RetryLater` where the wait would be long. */
  wait(isWrite: boolean): Promise<void>;
  /** Holds back all requests for at least this long, and says why and how long. */
  pause(delayMs: number): Promise<Pause> | Pause;
}

export type Pause = Pick<RetryLater, "message" | "delayMs">;

interface TokenRequest<Answer> {
  isWrite: boolean;
  token(fresh: boolean): Promise<string | undefined>;
  rateLimiter: RateLimit | undefined;
  send(token: string | undefined): Promise<Answer>;
  pauseOf(answer: Answer): number | undefined;
}

/** Sends in its turn, and again with a new token if GitHub turns the first away. */
export async function sendWithToken<Answer extends { status: number }>({
  isWrite,
  token,
  rateLimiter,
  send,
  pauseOf,
}: TokenRequest<Answer>): Promise<{ answer: Answer; retry?: RetryLater }> {
  await rateLimiter?.wait(isWrite);
  const first = await send(await token(false));
  const answer = first.status === 401 ? await send(await token(true)) : first;
  const pauseMs = pauseOf(answer);
  const pause = pauseMs === undefined ? undefined : await rateLimiter?.pause(pauseMs);
  return { answer, retry: pause && new RetryLater(pause.message, pause.delayMs) };
}

/** How long GitHub wants to be left alone, if this answer is that of a rate limit. */
export function pauseAfter(
  status: number,
  header: (name: string) => string | number | undefined,
  message: string,
): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  if (header("retry-after")) return Number(header("retry-after")) * 1000 || DEFAULT_PAUSE_MS;
  if (header("x-ratelimit-remaining") === "0") {
    const untilReset = Number(header("x-ratelimit-reset")) * 1000 - Date.now();
    return Math.max(untilReset, 1000) || DEFAULT_PAUSE_MS;
  }
  return status === 429 || /rate limit/i.test(message) ? DEFAULT_PAUSE_MS : undefined;
}

/** GitHub cuts a request off after 10 s with one of these, as it does a long page of releases. */
export const CUT_OFF = [502, 504];
/** The sizes to try in turn. Each divides 1,000, where GitHub's lists of releases end. */
export const PAGE_SIZES = [100, 25, 5];
