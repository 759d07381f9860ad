import { messageOf } from "../../model/finding.ts";
import { statusOf, unlessStatus } from "./client.ts";
import type { Repository } from "./repository.ts";

export interface Pull {
  number: number;
  nodeId: string;
  url: string;
  author: string | undefined;
  title: string;
  body: string;
  state: "open" | "merged" | "closed";
  draft: boolean;
  base: string;
  branch: string;
  head: string;
  isFromFork: boolean;
}

interface PullData {
  number: number;
  node_id: string;
  html_url: string;
  user: { login: string } | null;
  title: string;
  body: string | null;
  state: string;
  merged_at: string | null;
  draft?: boolean;
  base: { ref: string };
  head: { ref: string; sha: string; repo: { id: number | bigint } | null };
}

export interface PullText {
  title: string;
  body: string;
}

export class Pulls {
  constructor(private readonly repository: Repository) {}

  async open(): Promise<Pull[]> {
    const { octokit, at } = this.repository;
    const all = await octokit.paginate(octokit.rest.pulls.list, {
      ...at,
      state: "open",
      per_page: 100,
    });
    return all.map((data) => this.#read(data)).sort((a, b) => a.number - b.number);
  }

  /** The latest that were merged or closed from a branch, newest first. */
  async endedFrom(branch: string): Promise<Pull[]> {
    const { octokit, at } = this.repository;
    const { data } = await octokit.rest.pulls.list({
      ...at,
      state: "closed",
      head: `${at.owner}:${branch}`,
    });
    return data.map((pull) => this.#read(pull));
  }

  async get(pull_number: number): Promise<Pull> {
    const { octokit, at } = this.repository;
    return this.#read((await octokit.rest.pulls.get({ ...at, pull_number })).data);
  }

  async create(fields: PullText & { base: string; head: string; draft: boolean }): Promise<Pull> {
    const { octokit, at } = this.repository;
    try {
      return this.#read((await octokit.rest.pulls.create({ ...at, ...fields })).data);
    } catch (error) {
      // Some plans have no drafts in private repositories.
      if (!fields.draft || statusOf(error) !== 422 || !/draft/i.test(String(error))) throw error;
      return this.create({ ...fields, draft: false });
    }
  }

  async update(
    pull_number: number,
    fields: Partial<PullText> & { state?: "closed" },
  ): Promise<Pull> {
    const { octokit, at } = this.repository;
    return this.#read((await octokit.rest.pulls.update({ ...at, pull_number, ...fields })).data);
  }

  /** Returns whether it could be done: some plans have no drafts in private repositories. */
  async setDraft({ nodeId }: Pull, draft: boolean): Promise<boolean> {
    const mutation = draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview";
    const query = `mutation ($id: ID!) { ${mutation}(input: { pullRequestId: $id }) { clientMutationId } }`;
    try {
      await this.repository.octokit.graphql(query, { id: nodeId });
      return true;
    } catch (error) {
      if (/not supported/i.test(String(error))) return false;
      throw error;
    }
  }

  async label(issue_number: number, labels: string[]): Promise<void> {
    const { octokit, at } = this.repository;
    if (labels.length > 0) await octokit.rest.issues.addLabels({ ...at, issue_number, labels });
  }

  /** `owner/slug` is a team. Returns whether GitHub accepted them. */
  async requestReview(pull_number: number, names: readonly string[]): Promise<boolean> {
    if (names.length === 0) return true;
    const { octokit, at } = this.repository;
    const reviewers = names.filter((name) => !name.includes("/"));
    const team_reviewers = names.flatMap((name) => name.split("/").slice(1));
    return !!(await unlessStatus(
      [422],
      octokit.rest.pulls.requestReviewers({ ...at, pull_number, reviewers, team_reviewers }),
    ));
  }

  /** Merges this very head, by the first method that the repository allows. */
  async merge(pull_number: number, sha: string): Promise<{ merged: boolean; refusal?: string }> {
    const { octokit, at } = this.repository;
    let refusal: string | undefined;
    for (const merge_method of ["squash", "merge", "rebase"] as const) {
      try {
        return (await octokit.rest.pulls.merge({ ...at, pull_number, sha, merge_method })).data;
      } catch (error) {
        // A branch has moved, and that push brings a job of its own.
        if (/branch was modified/i.test(messageOf(error))) return { merged: false };
        if (![403, 405, 409].includes(statusOf(error) ?? 0)) throw error;
        refusal = messageOf(error).replace(/ - https:\S+$/, "");
        if (!/not allowed/i.test(refusal)) break;
      }
    }
    return { merged: false, refusal };
  }

  #read(data: PullData): Pull {
    const ended = data.merged_at ? "merged" : "closed";
    return {
      number: data.number,
      nodeId: data.node_id,
      url: data.html_url,
      author: data.user?.login,
      title: data.title,
      body: data.body ?? "",
      state: data.state === "open" ? "open" : ended,
      draft: data.draft ?? false,
      base: data.base.ref,
      branch: data.head.ref,
      head: data.head.sha,
      isFromFork: data.head.repo?.id !== this.repository.data.id,
    };
  }
}
