import * as z from "zod";
import type { Identity } from "../../git/credentials.ts";
import { sameLogin } from "../forge.ts";
import type { MergeResult, NewPull, Pull, Pulls, PullText } from "../pulls.ts";
import { type GiteaApi, listOrNull } from "./api.ts";
import { addLabels } from "./labels.ts";
import { mergeOnGitea } from "./merge.ts";
import { type GiteaPull, type GiteaRepository, giteaPull, giteaTimeline } from "./shapes.ts";

/** A draft is a pull request whose title starts so. */
const DRAFT = "WIP: ";
const DRAFT_PREFIX = /^(WIP:|\[WIP\])\s*/i;
const MAX_ENDED = 30;
/** Deleting a branch closes its pull requests within this time, also one that is opened meanwhile. */
const CLOSING_MS = 60_000;

const pulls = listOrNull(giteaPull);

export class GiteaPulls implements Pulls {
  /** Gitea cannot list by branch, so one list serves all, until it is known to be outdated. */
  #ended: Promise<GiteaPull[]> | undefined;

  constructor(
    private readonly api: GiteaApi,
    private readonly repository: GiteaRepository,
    private readonly botUser: Identity,
  ) {}

  async open(): Promise<Pull[]> {
    // An empty repository answers 404.
    const all = await this.api.all("/pulls?state=open&sort=oldest", pulls, [404]);
    this.#ended = undefined;
    return all.map(readPull).sort((a, b) => a.number - b.number);
  }

  async endedFrom(branch: string): Promise<Pull[]> {
    const route = `/pulls?state=closed&poster=${encodeURIComponent(this.botUser.login)}`;
    this.#ended ??= this.api.all(route, pulls, [404]);
    const own = (await this.#ended)
      .filter((data) => data.head.label === branch && !readPull(data).isFromFork)
      .sort((a, b) => b.number - a.number)
      .slice(0, MAX_ENDED);
    return Promise.all(
      own.map(async (data) => ({ ...readPull(data), isClosedByUs: await this.#isOurDoing(data) })),
    );
  }

  async #isOurDoing({ number, merged, created_at, closed_at }: GiteaPull): Promise<boolean> {
    if (merged || Date.parse(closed_at ?? "") - Date.parse(created_at) > CLOSING_MS) return false;
    const events = await this.api.get(`/issues/${number}/timeline`, giteaTimeline);
    const closing = events.findLast(({ type }) => type === "close");
    return sameLogin(closing?.user?.login, this.botUser.login);
  }

  async get(number: number): Promise<Pull> {
    return readPull(await this.api.get(`/pulls/${number}`, giteaPull));
  }

  async changedPaths(number: number): Promise<string[]> {
    const files = listOrNull(
      z.object({ filename: z.string(), previous_filename: z.string().optional() }),
    );
    return (await this.api.all(`/pulls/${number}/files`, files)).flatMap(
      ({ filename, previous_filename: before }) => (before ? [filename, before] : filename),
    );
  }

  async mergedBy(commit: string): Promise<Pick<Pull, "number" | "title"> | undefined> {
    const found = await this.api.find(`/commits/${commit}/pull`, giteaPull);
    return found && { number: found.number, title: found.title };
  }

  async create({ branch: head, base, title, body, draft }: NewPull): Promise<Pull> {
    const fields = { head, base, body, title: draft ? DRAFT + title : title };
    const pull = readPull(await this.api.write("POST", "/pulls", fields, giteaPull));
    // The server has other prefixes for its drafts.
    return draft && !pull.draft ? this.#edit(pull.number, { title }) : pull;
  }

  async update(number: number, fields: Partial<PullText> & { state?: "closed" }): Promise<Pull> {
    if (fields.state) this.#ended = undefined;
    if (fields.title === undefined) return this.#edit(number, fields);
    // A new title must not end a draft.
    const { draft, title } = await this.api.get(`/pulls/${number}`, giteaPull);
    const prefix = draft ? (DRAFT_PREFIX.exec(title)?.[0] ?? DRAFT) : "";
    return this.#edit(number, { ...fields, title: prefix + fields.title });
  }

  async setDraft({ number }: Pull, draft: boolean): Promise<boolean> {
    const { title } = await this.get(number);
    const edited = await this.#edit(number, { title: draft ? DRAFT + title : title });
    if (draft && !edited.draft) await this.#edit(number, { title });
    return edited.draft === draft;
  }

  label(number: number, labels: string[]): Promise<void> {
    return addLabels(this.api, this.repository.owner.login, number, labels);
  }

  async requestReview(number: number, names: readonly string[]): Promise<boolean> {
    if (names.length === 0) return true;
    const reviewers = names.filter((name) => !name.includes("/"));
    const team_reviewers = names.flatMap((name) => name.split("/").slice(1));
    const route = `/pulls/${number}/requested_reviewers`;
    const answer = await this.api.send(
      "POST",
      route,
      { reviewers, team_reviewers },
      [403, 404, 422],
    );
    return answer.status < 300;
  }

  merge(number: number, head: string): Promise<MergeResult> {
    this.#ended = undefined;
    return mergeOnGitea(this.api, this.repository, number, head);
  }

  /** Gitea has no merge queue. */
  async isQueued(): Promise<boolean> {
    return false;
  }

  async dequeue(): Promise<void> {}

  async #edit(number: number, fields: object): Promise<Pull> {
    return readPull(await this.api.write("PATCH", `/pulls/${number}`, fields, giteaPull));
  }
}

export function readPull(data: GiteaPull): Pull {
  const { base, head, draft, title } = data;
  const ended = data.merged ? "merged" : "closed";
  return {
    number: data.number,
    url: data.html_url,
    author: data.user?.login,
    title: draft ? title.replace(DRAFT_PREFIX, "") : title,
    body: data.body ?? "",
    state: data.state === "open" ? "open" : ended,
    draft,
    base: base.label,
    branch: head.label,
    head: head.sha,
    // One that was pushed to `refs/for/` has no branch that we could add to.
    isFromFork: head.repo_id !== base.repo_id || !head.label,
  };
}
