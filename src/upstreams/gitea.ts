import * as z from "zod";
import { type GiteaApi, listOrNull } from "../forge/gitea/api.ts";
import { type GiteaRelease, giteaRelease, giteaTag } from "../forge/gitea/shapes.ts";
import { type GiteaTreeEntry, giteaTree } from "../forge/gitea/tree.ts";
import { routePath } from "../forge/route-path.ts";
import { Refusal } from "../model/finding.ts";
import { memo, once } from "../model/memo.ts";
import type { ListedRelease } from "../model/release.ts";
import type { TreeFile } from "../model/tree.ts";
import { lookupFailure, NotFound } from "../net/failure.ts";
import { parseJson, requireSuccess } from "../net/parse-answer.ts";
import { NO_FILES, type Source } from "./source.ts";
import { requireFetchable } from "./source-files.ts";

/** As many as GitHub lists. */
const MAX_ENTRIES = 100_000;

const repositoryState = z.object({ archived: z.boolean(), empty: z.boolean() });

export class GiteaSource implements Source {
  readonly #api: GiteaApi;
  readonly #listed = new Map<string, GiteaRelease>();

  /** `advice` is for a repository that is not found. */
  constructor(
    root: GiteaApi,
    private readonly repository: string,
    private readonly advice: string,
  ) {
    this.#api = root.of(repository);
  }

  readonly list = once(async (): Promise<ListedRelease[]> => {
    if ((await this.#state()).empty) return [];
    // Releases may be turned off. Whoever may write is shown drafts.
    const all = await this.#api.all("/releases", listOrNull(giteaRelease), [403, 404]);
    for (const found of all) if (!found.draft) this.#listed.set(found.tag_name, found);
    if (this.#listed.size > 0) return [...this.#listed.values()].map(published);
    return [...(await this.commits()).keys()].map((tag) => ({ tag }));
  });

  async find(tag: string): Promise<ListedRelease | undefined> {
    const found = await this.#release(tag);
    if (found) return published(found);
    return (await this.#tagged(tag)) ? { tag } : undefined;
  }

  async assetNames(tag: string): Promise<string[]> {
    return [...new Set((await this.#release(tag))?.assets.map(({ name }) => name))];
  }

  async assetId(tag: string, name: string): Promise<string | undefined> {
    return (await this.#asset(tag, name))?.uuid;
  }

  async asset(tag: string, name: string): Promise<Buffer | undefined> {
    const found = await this.#asset(tag, name);
    return found && this.#api.attachment(found);
  }

  async file(tag: string, path: string): Promise<Buffer | undefined> {
    const commit = await this.#commit(tag);
    if (!commit) return undefined;
    const route = `/raw/${routePath(path)}?ref=${commit}`;
    const response = await this.#api.ask(route);
    if (response.status === 404) return undefined;
    const { body } = requireSuccess(response, this.#api.urlOf(route));
    // A link gives the path that it leads to, as if that were its text.
    const isLink = response.header("x-gitea-object-type") === "symlink";
    if (isLink) requireFetchable(`${this.repository} ${tag}`, [{ path, size: 0, isLink }]);
    return body;
  }

  async paths(tag: string): Promise<string[]> {
    return (await this.#tree(tag)).map(({ path }) => path);
  }

  async files(tag: string, paths: readonly string[]): Promise<Map<string, TreeFile>> {
    const wanted = new Set(paths);
    const entries = (await this.#tree(tag)).filter(({ path }) => wanted.has(path));
    requireFetchable(
      `${this.repository} ${tag}`,
      entries.map(({ path, mode, size = 0 }) => ({ path, size, isLink: mode === "120000" })),
    );
    const read = async ({ path, mode }: GiteaTreeEntry): Promise<[string, TreeFile]> => {
      const bytes = await this.file(tag, path);
      if (bytes) return [path, { bytes, executable: mode === "100755" }];
      throw lookupFailure(this.#api.urlOf(`/raw/${routePath(path)}`), "answered 404");
    };
    return new Map(await Promise.all(entries.map(read)));
  }

  readonly commits = once(async () => {
    const tags = await this.#api.all("/tags", listOrNull(giteaTag));
    return new Map(tags.map(({ name, commit }) => [name, commit.sha]));
  });

  readonly chart = NO_FILES.chart;
  readonly isDeprecated = NO_FILES.isDeprecated;

  async isArchived(): Promise<boolean> {
    return (await this.#state()).archived;
  }

  readonly #state = once(async () => {
    const [response, url] = [await this.#api.ask(""), this.#api.urlOf("")];
    if (response.status === 404) throw new NotFound(url, this.advice);
    if ([401, 403].includes(response.status))
      throw lookupFailure(url, `answered ${response.status}`, this.advice);
    return parseJson(response, url, repositoryState);
  });

  readonly #release = memo(async (tag): Promise<GiteaRelease | undefined> => {
    const route = `/releases/tags/${encodeURIComponent(tag)}`;
    const found = this.#listed.get(tag) ?? (await this.#api.find(route, giteaRelease, [403, 404]));
    return found?.draft ? undefined : found;
  });

  /** An upload under a name that is taken makes a second asset, and is meant to replace the first. */
  async #asset(tag: string, name: string): Promise<GiteaRelease["assets"][number] | undefined> {
    const named = (await this.#release(tag))?.assets.filter((asset) => asset.name === name);
    return named?.sort((a, b) => b.id - a.id)[0];
  }

  readonly #tagged = memo(
    async (tag) => (await this.#api.find(`/tags/${routePath(tag)}`, giteaTag))?.commit.sha,
  );

  /** Asked for a file at a ref that it does not know, Gitea gives the default branch's. */
  readonly #commit = memo(async (ref): Promise<string | undefined> => {
    if (!/^[0-9a-f]{40}$/.test(ref)) return this.#tagged(ref);
    const route = `/git/commits/${ref}?stat=false&files=false&verification=false`;
    return (await this.#api.find(route, z.object({ sha: z.string() }), [404, 422]))?.sha;
  });

  readonly #tree = memo(async (tag): Promise<GiteaTreeEntry[]> => {
    const commit = await this.#commit(tag);
    if (!commit) throw lookupFailure(this.#api.urlOf(`/tags/${routePath(tag)}`), "answered 404");
    const entries = await giteaTree(this.#api, commit, MAX_ENTRIES);
    if (entries) return entries;
    const reason = `${this.repository} has more than 100,000 files; use an \`asset\`.`;
    throw new Refusal("too-large", reason);
  });
}

/** With no date: Gitea gives a release of an older tag that of its commit, which is too early. */
function published({ tag_name, prerelease, body, html_url }: GiteaRelease): ListedRelease {
  return { tag: tag_name, prerelease, notes: body ?? undefined, url: html_url };
}
