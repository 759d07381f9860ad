import * as z from "zod";
import {
  CUT_OFF,
  PAGE_SIZES,
  pauseAfter,
  type RateLimit,
  sendWithToken,
} from "../forge/github/request.ts";
import { routePath } from "../forge/route-path.ts";
import { treeEntry } from "../forge/tree-entry.ts";
import { Refusal } from "../model/finding.ts";
import { memo, once } from "../model/memo.ts";
import type { ListedRelease } from "../model/release.ts";
import type { TreeFile } from "../model/tree.ts";
import { lookupFailure, NotFound } from "../net/failure.ts";
import type { Http, HttpResponse } from "../net/http.ts";
import { allPages, nextLink } from "../net/pages.ts";
import { parseJson, requireDigest, requireSuccess } from "../net/parse-answer.ts";
import { AS_STORED } from "../net/send.ts";
import { NO_FILES, type Source } from "./source.ts";
import { requireFetchable } from "./source-files.ts";

export interface GitHubAccess {
  apiUrl: string;
  /** A token to read `owner/repo` with. `fresh` asks for a new one, after GitHub turned it away. */
  token(repository: string, fresh?: boolean): Promise<string | undefined>;
  /** Of the installation whose rate limit the tokens spend. */
  rateLimiter?: RateLimit;
  /** The setting that would give a token, if not GITHUB_TOKEN. */
  tokenName?: string;
}

const asset = z.object({
  id: z.number(),
  name: z.string(),
  state: z.string(),
  digest: z.string().nullish(),
});
const release = z.object({
  tag_name: z.string(),
  draft: z.boolean(),
  prerelease: z.boolean(),
  published_at: z.string().nullish(),
  body: z.string().nullish(),
  html_url: z.string(),
  assets: z.array(asset),
});
const repositoryState = z.object({ archived: z.boolean().default(false) });
const tagEntry = z.object({ name: z.string(), commit: z.object({ sha: z.string() }) });
const folderListing = z.array(z.object({ type: z.string(), path: z.string(), sha: z.string() }));
type GitHubRelease = z.infer<typeof release>;

const listing = z.object({ tree: z.array(treeEntry), truncated: z.boolean() });
type TreeEntry = z.infer<typeof treeEntry>;

/** GitHub lists no more releases than this. */
const LIST_LIMIT = 1000;

export class GitHubSource implements Source {
  readonly #base: string;
  readonly #blobs = new Map<string, Promise<Buffer | undefined>>();
  readonly #listed = new Map<string, GitHubRelease>();

  constructor(
    private readonly http: Http,
    private readonly access: GitHubAccess,
    private readonly repository: string,
  ) {
    this.#base = `${access.apiUrl}/repos/${repository}`;
  }

  readonly list = once(async (): Promise<ListedRelease[]> => {
    const all = await this.#all("releases", release, LIST_LIMIT);
    for (const found of all) if (!found.draft) this.#listed.set(found.tag_name, found);
    const releases = [...this.#listed.values()].map(published);
    if (releases.length > 0 && all.length !== LIST_LIMIT) return releases;
    const tags = (await this.#all("tags", tagEntry)).filter(({ name }) => !this.#listed.has(name));
    return [...releases, ...tags.map(({ name }) => ({ tag: name }))];
  });

  async find(tag: string): Promise<ListedRelease | undefined> {
    const found = await this.#release(tag);
    if (found) return published(found);
    return (await this.#optional(`git/ref/tags/${routePath(tag)}`)) && { tag };
  }

  async assetNames(tag: string): Promise<string[]> {
    return (await this.#uploaded(tag)).map(({ name }) => name);
  }

  async assetId(tag: string, name: string): Promise<string | undefined> {
    const found = (await this.#uploaded(tag)).find((candidate) => candidate.name === name);
    return found && `${found.id} ${found.digest}`;
  }

  async asset(tag: string, name: string): Promise<Buffer | undefined> {
    const found = (await this.#uploaded(tag)).find((candidate) => candidate.name === name);
    const bytes = found && (await this.#download(String(found.id)));
    if (!bytes || !found?.digest) return bytes;
    return requireDigest(bytes, found.digest, `The asset ${name} of ${tag}`);
  }

  async file(tag: string, path: string): Promise<Buffer | undefined> {
    const route = `contents/${routePath(path)}?ref=${encodeURIComponent(tag)}`;
    const response = await this.#optional(route, "application/vnd.github.raw");
    return response && !isFolder(response) ? response.body : undefined;
  }

  async paths(tag: string): Promise<string[]> {
    return (await this.#tree(tag)).filter(({ type }) => type === "blob").map(({ path }) => path);
  }

  async files(tag: string, paths: readonly string[]): Promise<Map<string, TreeFile>> {
    const wanted = new Set(paths);
    const entries = (await this.#tree(tag)).filter(
      ({ type, path }) => type === "blob" && wanted.has(path),
    );
    const label = `${this.repository} ${tag}`;
    requireFetchable(
      label,
      entries.map(({ path, mode, size = 0 }) => ({ path, size, isLink: mode === "120000" })),
    );
    const read = async ({ path, mode, sha }: TreeEntry): Promise<[string, TreeFile]> => {
      const bytes = await this.#blob(sha, () => this.file(tag, path));
      if (bytes) return [path, { bytes, executable: mode === "100755" }];
      throw lookupFailure(`${this.#base}/contents/${routePath(path)}`, "answered 404");
    };
    return new Map(await Promise.all(entries.map(read)));
  }

  readonly commits = once(
    async () =>
      new Map((await this.#all("tags", tagEntry)).map(({ name, commit }) => [name, commit.sha])),
  );

  readonly chart = NO_FILES.chart;
  readonly isDeprecated = NO_FILES.isDeprecated;

  readonly isArchived = once(
    async () => parseJson(await this.#get(this.#base), this.#base, repositoryState).archived,
  );

  /** Most files are the same in two releases, and are downloaded once. */
  #blob(sha: string, load: () => Promise<Buffer | undefined>): Promise<Buffer | undefined> {
    const bytes = this.#blobs.get(sha) ?? load();
    this.#blobs.set(sha, bytes);
    return bytes;
  }

  readonly #tree = memo(async (tag): Promise<TreeEntry[]> => {
    const url = `${this.#base}/git/trees/${routePath(tag)}?recursive=1`;
    const { tree, truncated } = parseJson(await this.#get(url), url, listing);
    if (!truncated) return tree;
    throw new Refusal(
      "too-large",
      `${this.repository} has more files than GitHub lists; use an \`asset\`.`,
    );
  });

  readonly #download = memo(
    async (id) => (await this.#optional(`releases/assets/${id}`, "application/octet-stream"))?.body,
  );

  readonly #release = memo(async (tag): Promise<GitHubRelease | undefined> => {
    if (this.#listed.has(tag)) return this.#listed.get(tag);
    const route = `releases/tags/${encodeURIComponent(tag)}`;
    const response = await this.#optional(route);
    return response && parseJson(response, `${this.#base}/${route}`, release);
  });

  async #uploaded(tag: string): Promise<GitHubRelease["assets"]> {
    return (await this.#release(tag))?.assets.filter(({ state }) => state === "uploaded") ?? [];
  }

  /** Beyond `limit` items, GitHub's 422 ends the list. */
  async #all<Item>(
    route: string,
    item: z.ZodType<Item>,
    limit = Infinity,
    [size, ...smaller] = PAGE_SIZES,
  ): Promise<Item[]> {
    const final = smaller.length > 0 ? CUT_OFF : [];
    let isCutOff = false;
    const first = `${this.#base}/${route}?per_page=${size}`;
    let [page, count] = [0, 0];
    const all = await allPages(first, async (url) => {
      const response = await this.#get(url, undefined, final);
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
    return isCutOff ? this.#all(route, item, limit, smaller) : all;
  }

  async #optional(route: string, accept?: string): Promise<HttpResponse | undefined> {
    const url = `${this.#base}/${route}`;
    const response = await this.#get(url, accept);
    return response.status === 404 ? undefined : requireSuccess(response, url);
  }

  async #get(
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

/** Asked for a folder's raw content, GitHub lists its entries. */
function isFolder(response: HttpResponse): boolean {
  if (!response.header("content-type")?.startsWith("application/json")) return false;
  try {
    return folderListing.safeParse(JSON.parse(response.body.toString())).success;
  } catch {
    return false;
  }
}

function published(found: GitHubRelease): ListedRelease {
  return {
    tag: found.tag_name,
    prerelease: found.prerelease,
    publishedAt: found.published_at ?? undefined,
    notes: found.body ?? undefined,
    url: found.html_url,
  };
}
