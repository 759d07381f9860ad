import * as z from "zod";
import {
  CUT_OFF,
  PAGE_SIZES,
  pauseAfter,
  type RateLimit,
  sendWithToken,
} from "../forge/github/request.ts";
import { lookupFailure, NotFound } from "../net/failure.ts";
import type { Http, HttpResponse } from "../net/http.ts";
import { allPages, nextLink } from "../net/pages.ts";
import { parseJson, requireSuccess } from "../net/parse-answer.ts";
import { AS_STORED } from "../net/send.ts";

export interface GitHubAccess {
  apiUrl: string;
  /** A token to read `owner/repo` with. `fresh` asks for a new one, after GitHub turned it away. */
  token(repository: string, fresh?: boolean): Promise<string | undefined>;
  /** Of the installation whose rate limit the tokens spend. */
  rateLimiter?: RateLimit;
  /** The setting that would give a token, if not GITHUB_TOKEN. */
  tokenName?: string;
}

/** Reads one repository through GitHub's API, with its tokens, pages and rate limits. */
export class RepositoryApi {
  readonly base: string;

  constructor(
    private readonly http: Http,
    private readonly access: GitHubAccess,
    private readonly repository: string,
  ) {
    this.base = `${access.apiUrl}/repos/${repository}`;
  }

  /** Beyond `limit` items, GitHub's 422 ends the list. */
  async all<Item>(
    route: string,
    item: z.ZodType<Item>,
    limit = Infinity,
    [size, ...smaller] = PAGE_SIZES,
  ): Promise<Item[]> {
    const final = smaller.length > 0 ? CUT_OFF : [];
    let isCutOff = false;
    const first = `${this.base}/${route}?per_page=${size}`;
    let [page, count] = [0, 0];
    const all = await allPages(first, async (url) => {
      const response = await this.get(url, undefined, final);
      isCutOff = final.includes(response.status);
      if (isCutOff || (response.status === 422 && count === limit))
        return { items: [], next: undefined };
      if (response.status === 404) {
        const advice =
          "check the repository's name and, if it is private, that the token may read it";
        throw new NotFound(url, advice);
      }
      const items = parseJson(response, url, z.array(item));
      page += 1;
      count += items.length;
      // A full last page keeps its ETag when another comes after it, so its links may be stale.
      const hasMore = nextLink(response) || items.length === size;
      return { items, next: hasMore ? `${first}&page=${page + 1}` : undefined };
    });
    return isCutOff ? this.all(route, item, limit, smaller) : all;
  }

  async optional(route: string, accept?: string): Promise<HttpResponse | undefined> {
    const url = `${this.base}/${route}`;
    const response = await this.get(url, accept);
    return response.status === 404 ? undefined : requireSuccess(response, url);
  }

  async get(
    url: string,
    accept = "application/vnd.github+json",
    final?: number[],
  ): Promise<HttpResponse> {
    const ask = (token?: string): Promise<HttpResponse> =>
      this.http.get(url, {
        final,
        headers: {
          accept,
          ...(accept === "application/octet-stream" && AS_STORED),
          ...(token && { authorization: `Bearer ${token}` }),
        },
      });
    let hasToken = false;
    const { answer } = await sendWithToken({
      isWrite: false,
      token: (fresh) => this.access.token(this.repository, fresh),
      rateLimiter: this.access.rateLimiter && asLookupFailure(this.access.rateLimiter, url),
      send(token) {
        hasToken ||= !!token;
        return ask(token);
      },
      pauseOf,
    });
    // An owner's IP allow list turns tokens away from repositories that anyone may read without.
    const fencedOff = answer.status === 403 && answer.body.includes("IP allow list");
    return requireAccess(fencedOff ? await ask() : answer, url, hasToken, this.access.tokenName);
  }
}

/** Not `RetryLater`, since a job of another installation may be waiting for this very answer. */
function asLookupFailure(limit: RateLimit, url: string): RateLimit {
  return {
    wait: (isWrite) =>
      limit.wait(isWrite).catch(() => {
        throw lookupFailure(url, "is past GitHub's rate limit", "try again later");
      }),
    pause: (delayMs) => limit.pause(delayMs),
  };
}

function pauseOf(response: HttpResponse): number | undefined {
  const message = response.body.subarray(0, 1000).toString();
  return pauseAfter(response.status, (name) => response.header(name), message);
}

function requireAccess(
  response: HttpResponse,
  url: string,
  hasToken: boolean,
  tokenName = "GITHUB_TOKEN",
): HttpResponse {
  if (response.status === 401) {
    const advice = hasToken ? "the token is wrong or has expired" : "it needs a token";
    throw lookupFailure(url, "answered 401", advice);
  }
  if (!pauseOf(response)) return response;
  const isSpent = response.header("x-ratelimit-remaining") === "0";
  const reset = new Date(
    Number(response.header("x-ratelimit-reset") ?? Number.NaN) * 1000,
  ).toJSON();
  const when = isSpent && reset ? `after ${reset.slice(11, 19)} UTC` : "later";
  const advice = `try again ${when}${hasToken ? "" : `, or set ${tokenName}`}`;
  throw lookupFailure(url, "is past GitHub's rate limit", advice);
}
