import { setTimeout as sleep } from "node:timers/promises";
import { Octokit, RequestError } from "octokit";
import type { Http } from "../net/http.ts";
import { RetryLater } from "../queue/queue.ts";

const WRITE_TIMEOUT_MS = 60_000;
const DEFAULT_PAUSE_MS = 60_000;

/** `fresh` asks for a new token, after GitHub has turned one away. */
export type TokenSource = (fresh?: boolean) => Promise<string>;

/** The turn-taking of one installation, whose rate limits all its repositories share. */
export class Pace {
  #nextWrite = 0;
  #pausedUntil = 0;

  constructor(private readonly writeIntervalMs: number) {}

  async wait(isWrite: boolean): Promise<void> {
    const paused = this.#pausedUntil - Date.now();
    if (paused > 0) throw new RetryLater("GitHub's rate limit is spent", paused);
    if (!isWrite) return;
    const waitMs = this.#nextWrite - Date.now();
    this.#nextWrite = Math.max(this.#nextWrite, Date.now()) + this.writeIntervalMs;
    if (waitMs > 0) await sleep(waitMs);
  }

  pause(delayMs: number): RetryLater {
    this.#pausedUntil = Date.now() + delayMs;
    return new RetryLater("GitHub's rate limit is spent", delayMs);
  }
}

export interface ClientOptions {
  apiUrl: string;
  http: Http;
  token: TokenSource;
  pace: Pace;
}

/**
 * Octokit, with conditional reads and paced writes. It never waits out a rate limit, which would
 * hold up the worker, and never repeats a write: the job is run again instead.
 */
export function createClient({ apiUrl, http, token, pace }: ClientOptions): Octokit {
  const octokit = new Octokit({
    baseUrl: apiUrl,
    userAgent: "chartwright",
    throttle: { enabled: false },
    retry: { enabled: false },
    log: { debug() {}, info() {}, warn() {}, error() {} },
    request: { fetch: fetchThrough(http) },
  });
  octokit.hook.wrap("request", async (request, options) => {
    await pace.wait(options.method !== "GET");
    for (let fresh = false; ; fresh = true) {
      options.headers.authorization = `Bearer ${await token(fresh)}`;
      try {
        return await request(options);
      } catch (error) {
        const delayMs = rateLimitDelay(error);
        if (delayMs !== undefined) throw pace.pause(delayMs);
        if (fresh || statusOf(error) !== 401) throw error;
      }
    }
  });
  return octokit;
}

function fetchThrough(http: Http): (url: string, init: RequestInit) => Promise<Response> {
  return async (url, init) => {
    if (init.method !== "GET")
      return fetch(url, { ...init, signal: AbortSignal.timeout(WRITE_TIMEOUT_MS) });
    const { status, headers, body } = await http.get(url, {
      headers: Object.fromEntries(new Headers(init.headers)),
    });
    const response = new Response(body.length > 0 ? body : null, { status, headers });
    // Octokit's paging reads the address of an answer.
    return Object.defineProperty(response, "url", { value: url });
  };
}

export function rateLimitDelay(error: unknown): number | undefined {
  if (!(error instanceof RequestError) || (error.status !== 403 && error.status !== 429))
    return undefined;
  const headers = error.response?.headers ?? {};
  if (headers["retry-after"]) return Number(headers["retry-after"]) * 1000 || DEFAULT_PAUSE_MS;
  if (headers["x-ratelimit-remaining"] === "0") {
    return (
      Math.max(Number(headers["x-ratelimit-reset"]) * 1000 - Date.now(), 1000) || DEFAULT_PAUSE_MS
    );
  }
  return error.status === 429 || /rate limit/i.test(error.message) ? DEFAULT_PAUSE_MS : undefined;
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof RequestError ? error.status : undefined;
}

/** The answer, or nothing where GitHub refuses with one of these statuses. */
export async function unless<Value>(
  statuses: readonly number[],
  request: Promise<Value>,
): Promise<Value | undefined> {
  try {
    return await request;
  } catch (error) {
    if (statuses.includes(statusOf(error) ?? 0)) return undefined;
    throw error;
  }
}
