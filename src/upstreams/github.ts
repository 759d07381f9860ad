import * as z from "zod";
import { routePath } from "../forge/route-path.ts";
import { treeEntry } from "../forge/tree-entry.ts";
import { Refusal } from "../model/finding.ts";
import { memo, once } from "../model/memo.ts";
import type { ListedRelease } from "../model/release.ts";
import type { TreeFile } from "../model/tree.ts";
import { lookupFailure } from "../net/failure.ts";
import type { Http, HttpResponse } from "../net/http.ts";
import { parseJson, requireDigest } from "../net/parse-answer.ts";
import { type GitHubAccess, RepositoryApi } from "./github-api.ts";
import { NO_FILES, type Source } from "./source.ts";
import { requireFetchable } from "./source-files.ts";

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
  readonly #api: RepositoryApi;
  readonly #blobs = new Map<string, Promise<Buffer | undefined>>();
  readonly #listed = new Map<string, GitHubRelease>();

  constructor(
    http: Http,
    access: GitHubAccess,
    private readonly repository: string,
  ) {
    this.#api = new RepositoryApi(http, access, repository);
  }

  readonly list = once(async (): Promise<ListedRelease[]> => {
    const all = await this.#api.all("releases", release, LIST_LIMIT);
    for (const found of all) if (!found.draft) this.#listed.set(found.tag_name, found);
    const releases = [...this.#listed.values()].map(published);
    if (releases.length > 0 && all.length !== LIST_LIMIT) return releases;
    const tags = (await this.#api.all("tags", tagEntry)).filter(
      ({ name }) => !this.#listed.has(name),
    );
    return [...releases, ...tags.map(({ name }) => ({ tag: name }))];
  });

  async find(tag: string): Promise<ListedRelease | undefined> {
    const found = await this.#release(tag);
    if (found) return published(found);
    return (await this.#api.optional(`git/ref/tags/${routePath(tag)}`)) && { tag };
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
    const response = await this.#api.optional(route, "application/vnd.github.raw");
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
      throw lookupFailure(`${this.#api.base}/contents/${routePath(path)}`, "answered 404");
    };
    return new Map(await Promise.all(entries.map(read)));
  }

  readonly commits = once(
    async () =>
      new Map(
        (await this.#api.all("tags", tagEntry)).map(({ name, commit }) => [name, commit.sha]),
      ),
  );

  readonly chart = NO_FILES.chart;
  readonly isDeprecated = NO_FILES.isDeprecated;

  readonly isArchived = once(
    async () =>
      parseJson(await this.#api.get(this.#api.base), this.#api.base, repositoryState).archived,
  );

  /** Most files are the same in two releases, and are downloaded once. */
  #blob(sha: string, load: () => Promise<Buffer | undefined>): Promise<Buffer | undefined> {
    const bytes = this.#blobs.get(sha) ?? load();
    this.#blobs.set(sha, bytes);
    return bytes;
  }

  readonly #tree = memo(async (tag): Promise<TreeEntry[]> => {
    const url = `${this.#api.base}/git/trees/${routePath(tag)}?recursive=1`;
    const { tree, truncated } = parseJson(await this.#api.get(url), url, listing);
    if (!truncated) return tree;
    throw new Refusal(
      "too-large",
      `${this.repository} has more files than GitHub lists; use an \`asset\`.`,
    );
  });

  readonly #download = memo(
    async (id) =>
      (await this.#api.optional(`releases/assets/${id}`, "application/octet-stream"))?.body,
  );

  readonly #release = memo(async (tag): Promise<GitHubRelease | undefined> => {
    if (this.#listed.has(tag)) return this.#listed.get(tag);
    const route = `releases/tags/${encodeURIComponent(tag)}`;
    const response = await this.#api.optional(route);
    return response && parseJson(response, `${this.#api.base}/${route}`, release);
  });

  async #uploaded(tag: string): Promise<GitHubRelease["assets"]> {
    return (await this.#release(tag))?.assets.filter(({ state }) => state === "uploaded") ?? [];
  }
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
