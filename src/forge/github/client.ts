import { Octokit, RequestError } from "octokit";
import type { Http } from "../../net/http.ts";
import { pauseAfter } from "./rate-limit.ts";
import { RateLimiter } from "./rate-limiter.ts";

export { RateLimiter };

const WRITE_TIMEOUT_MS = 60_000;

/** `fresh` asks for a new token, after GitHub has turned one away. */
export type TokenSource = (fresh?: boolean) => Promise<string>;

export interface ClientOptions {
  apiUrl: string;
  http: Http;
  token: TokenSource;
  rateLimiter: RateLimiter;
}

/**
 * Octokit, with conditional reads and paced writes. It never waits out a rate limit, which would
 * hold up the worker, and never repeats a write: the job is run again instead.
 */
export function createClient({ apiUrl, http, token, rateLimiter }: ClientOptions): Octokit {
  const octokit = new Octokit({
    baseUrl: apiUrl,
    userAgent: "chartwright",
    throttle: { enabled: false },
    retry: { enabled: false },
    log: { debug() {}, info() {}, warn() {}, error() {} },
    request: { fetch: fetchThrough(http) },
  });
  octokit.hook.wrap("request", async (request, options) => {
    await rateLimiter.wait(options.method !== "GET");
    for (let fresh = false; ; fresh = true) {
      options.headers.authorization = `Bearer ${await token(fresh)}`;
      try {
        return await request(options);
      } catch (error) {
        const delayMs = rateLimitDelay(error);
        if (delayMs !== undefined) throw rateLimiter.pause(delayMs);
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
  if (!(error instanceof RequestError)) return undefined;
  return pauseAfter(error.status, (name) => error.response?.headers[name], error.message);
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof RequestError ? error.status : undefined;
}

/** The answer, or nothing where GitHub refuses with one of these statuses. */
export async function unlessStatus<Value>(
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
