import * as z from "zod";
import type { Published } from "../model/release.ts";
import type { Answer, Http } from "../net/http.ts";
import { memo, once } from "../net/memo.ts";
import { pages } from "../net/pages.ts";
import { parseJson, requireDigest, requireSuccess } from "../net/parse-answer.ts";
import type { Source } from "./source.ts";

export interface GitHubAccess {
  apiUrl: string;
  token(): Promise<string | undefined>;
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
const releasePage = z.array(release);
const tagPage = z.array(z.object({ name: z.string() }));
type GitHubRelease = z.infer<typeof release>;

/** GitHub lists no more releases than this. */
const LIST_LIMIT = 1000;

export class GitHubSource implements Source {
  readonly #base: string;
  readonly #listed = new Map<string, GitHubRelease>();

  constructor(
    private readonly http: Http,
    private readonly access: GitHubAccess,
    repository: string,
  ) {
    this.#base = `${access.apiUrl}/repos/${repository}`;
  }

  readonly list = once(async (): Promise<Published[]> => {
    let count = 0;
    for await (const [answer, url] of this.#pages("releases")) {
      if (answer.status === 422 && count >= LIST_LIMIT) return this.#withTags();
      for (const found of parseJson(answer, url, releasePage)) {
        count += 1;
        if (!found.draft) this.#listed.set(found.tag_name, found);
      }
    }
    return this.#listed.size > 0 ? [...this.#listed.values()].map(published) : this.#withTags();
  });

  async find(tag: string): Promise<Published | undefined> {
    const found = await this.#release(tag);
    if (found) return published(found);
    return (await this.#optional(`git/ref/tags/${encodePath(tag)}`)) && { tag };
  }

  async assetNames(tag: string): Promise<string[]> {
    return (await this.#uploaded(tag)).map(({ name }) => name);
  }

  async asset(tag: string, name: string): Promise<Buffer | undefined> {
    const found = (await this.#uploaded(tag)).find((candidate) => candidate.name === name);
    const answer =
      found && (await this.#optional(`releases/assets/${found.id}`, "application/octet-stream"));
    if (!answer || !found?.digest) return answer?.body;
    return requireDigest(answer.body, found.digest, `The asset ${name} of ${tag}`);
  }

  async file(tag: string, path: string): Promise<Buffer | undefined> {
    const route = `contents/${encodePath(path)}?ref=${encodeURIComponent(tag)}`;
    return (await this.#optional(route, "application/vnd.github.raw"))?.body;
  }

  readonly #release = memo(async (tag): Promise<GitHubRelease | undefined> => {
    if (this.#listed.has(tag)) return this.#listed.get(tag);
    const route = `releases/tags/${encodeURIComponent(tag)}`;
    const answer = await this.#optional(route);
    return answer && parseJson(answer, `${this.#base}/${route}`, release);
  });

  async #uploaded(tag: string): Promise<GitHubRelease["assets"]> {
    return (await this.#release(tag))?.assets.filter(({ state }) => state === "uploaded") ?? [];
  }

  async #withTags(): Promise<Published[]> {
    const all = [...this.#listed.values()].map(published);
    for await (const [answer, url] of this.#pages("tags")) {
      for (const { name } of parseJson(answer, url, tagPage)) {
        if (!this.#listed.has(name)) all.push({ tag: name });
      }
    }
    return all;
  }

  #pages(route: string): AsyncGenerator<[Answer, string]> {
    return pages(`${this.#base}/${route}?per_page=100`, (url) => this.#get(url));
  }

  async #optional(route: string, accept?: string): Promise<Answer | undefined> {
    const url = `${this.#base}/${route}`;
    const answer = await this.#get(url, accept);
    return answer.status === 404 ? undefined : requireSuccess(answer, url);
  }

  async #get(url: string, accept = "application/vnd.github+json"): Promise<Answer> {
    const token = await this.access.token();
    const headers = { accept, ...(token && { authorization: `Bearer ${token}` }) };
    const answer = await this.http.get(url, { headers });
    // An owner's IP allow list turns tokens away from repositories that anyone may read without.
    const fencedOff = answer.status === 403 && answer.body.includes("IP allow list");
    return fencedOff ? this.http.get(url, { headers: { accept } }) : answer;
  }
}

function published(found: GitHubRelease): Published {
  return {
    tag: found.tag_name,
    prerelease: found.prerelease,
    publishedAt: found.published_at ?? undefined,
    notes: found.body ?? undefined,
    url: found.html_url,
  };
}

function encodePath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}
