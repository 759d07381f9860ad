import { Octokit, RequestError } from "octokit";
import type { TokenSource } from "../../git/credentials.ts";
import { type Fetch, fetchOnce, fetchThrough } from "../../net/fetch.ts";
import type { Http } from "../../net/http.ts";
import { pauseAfter, type RateLimit, sendWithToken } from "./request.ts";

type Answer = Awaited<ReturnType<Octokit["request"]>>;

export interface ClientOptions {
  apiUrl: string;
  http: Http;
  token: TokenSource;
  rateLimiter: RateLimit;
}

/**
 * Octokit, with conditional reads and paced writes. It never waits out a rate limit, which would
 * hold up the worker, and never repeats a write: the job is run again instead.
 */
export function createClient({ apiUrl, http, token, rateLimiter }: ClientOptions): Octokit {
  const fetch: Fetch = (url, init) =>
    (init.method === "GET" ? fetchThrough(http) : fetchOnce())(url, init);
  const octokit = new Octokit({
    baseUrl: apiUrl,
    userAgent: "chartwright",
    throttle: { enabled: false },
    retry: { enabled: false },
    log: { debug() {}, info() {}, warn() {}, error() {} },
    request: { fetch },
  });
  octokit.hook.wrap("request", async (request, options) => {
    const { answer, retry } = await sendWithToken<Answer | RequestError>({
      isWrite: options.method !== "GET",
      token,
      rateLimiter,
      async send(secret) {
        options.headers.authorization = `Bearer ${secret}`;
        try {
          return await request(options);
        } catch (error) {
          if (error instanceof RequestError) return error;
          throw error;
        }
      },
      pauseOf: rateLimitDelay,
    });
    if (answer instanceof RequestError) throw retry ?? answer;
    return answer;
  });
  return octokit;
}

function rateLimitDelay(error: unknown): number | undefined {
  if (!(error instanceof RequestError)) return undefined;
  return pauseAfter(error.status, (name) => error.response?.headers[name], error.message);
}

/** Also of a refusal that the server's process met, and handed to a job's. */
export function statusOf(error: unknown): number | undefined {
  return error instanceof Error && "status" in error ? Number(error.status) : undefined;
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

/** A client that may write to a repository, with the parameters that name it in a request. */
export interface RepoClient {
  octokit: Octokit;
  at: { owner: string; repo: string };
}
