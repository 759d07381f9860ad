import type { MergeResult, NewPull, Pull, Pulls, PullText } from "../pulls.ts";
import { type RepoClient, statusOf, unlessStatus } from "./client.ts";
import { mergePull } from "./merge.ts";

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

export class GitHubPulls implements Pulls {
  /** GraphQL knows a pull request only by this. */
  readonly #nodeIds = new Map<number, string>();

  constructor(
    private readonly client: RepoClient,
    private readonly repositoryId: number | bigint,
  ) {}

  async open(): Promise<Pull[]> {
    const { octokit, at } = this.client;
    const all = await octokit.paginate(octokit.rest.pulls.list, {
      ...at,
      state: "open",
      per_page: 100,
    });
    return all.map((data) => this.#read(data)).sort((a, b) => a.number - b.number);
  }

  async endedFrom(branch: string): Promise<Pull[]> {
    const { octokit, at } = this.client;
    const { data } = await octokit.rest.pulls.list({
      ...at,
      state: "closed",
      head: `${at.owner}:${branch}`,
    });
    return data.map((pull) => this.#read(pull));
  }

  async get(pull_number: number): Promise<Pull> {
    const { octokit, at } = this.client;
    return this.#read((await octokit.rest.pulls.get({ ...at, pull_number })).data);
  }

  async changedPaths(pull_number: number): Promise<string[]> {
    const { octokit, at } = this.client;
    const query = { ...at, pull_number, per_page: 100 };
    const files = await octokit.paginate(octokit.rest.pulls.listFiles, query);
    return files.flatMap(({ filename, previous_filename: old }) =>
      old ? [old, filename] : filename,
    );
  }

  async mergedBy(commit_sha: string): Promise<Pick<Pull, "number" | "title"> | undefined> {
    const { octokit, at } = this.client;
    const request = octokit.rest.repos.listPullRequestsAssociatedWithCommit({ ...at, commit_sha });
    const merged =
      (await unlessStatus([404, 422], request))?.data.filter(({ merged_at }) => merged_at) ?? [];
    const found =
      merged.find(({ merge_commit_sha }) => merge_commit_sha === commit_sha) ?? merged[0];
    return found && { number: found.number, title: found.title };
  }

  async create({ branch, ...fields }: NewPull): Promise<Pull> {
    const { octokit, at } = this.client;
    try {
      return this.#read((await octokit.rest.pulls.create({ ...at, ...fields, head: branch })).data);
    } catch (error) {
      // Some plans have no drafts in private repositories.
      if (!fields.draft || statusOf(error) !== 422 || !/draft/i.test(String(error))) throw error;
      return this.create({ ...fields, branch, draft: false });
    }
  }

  async update(
    pull_number: number,
    fields: Partial<PullText> & { state?: "closed" },
  ): Promise<Pull> {
    const { octokit, at } = this.client;
    return this.#read((await octokit.rest.pulls.update({ ...at, pull_number, ...fields })).data);
  }

  async setDraft({ number }: Pull, draft: boolean): Promise<boolean> {
    const mutation = draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview";
    const query = `mutation ($id: ID!) { ${mutation}(input: { pullRequestId: $id }) { clientMutationId } }`;
    try {
      await this.client.octokit.graphql(query, { id: this.#nodeIds.get(number) });
      return true;
    } catch (error) {
      if (/not supported/i.test(String(error))) return false;
      throw error;
    }
  }

  async label(issue_number: number, labels: string[]): Promise<void> {
    const { octokit, at } = this.client;
    if (labels.length > 0) await octokit.rest.issues.addLabels({ ...at, issue_number, labels });
  }

  async requestReview(pull_number: number, names: readonly string[]): Promise<boolean> {
    if (names.length === 0) return true;
    const { octokit, at } = this.client;
    const reviewers = names.filter((name) => !name.includes("/"));
    const team_reviewers = names.flatMap((name) => name.split("/").slice(1));
    return !!(await unlessStatus(
      [422],
      octokit.rest.pulls.requestReviewers({ ...at, pull_number, reviewers, team_reviewers }),
    ));
  }

  merge(number: number, head: string): Promise<MergeResult> {
    return mergePull(this.client, { number, id: this.#nodeIds.get(number), head });
  }

  async isQueued({ number, base }: Pull, branches?: Iterable<string>): Promise<boolean> {
    // A queue that has any entry has a branch, on which it tests the first.
    if (branches && ![...branches].some((name) => name.startsWith(`gh-readonly-queue/${base}/`)))
      return false;
    const { node } = await this.client.octokit.graphql<{ node: { isInMergeQueue: boolean } }>(
      "query ($id: ID!) { node(id: $id) { ... on PullRequest { isInMergeQueue } } }",
      { id: this.#nodeIds.get(number) },
    );
    return node.isInMergeQueue;
  }

  async dequeue({ number }: Pull): Promise<void> {
    await this.client.octokit.graphql(
      "mutation ($id: ID!) { dequeuePullRequest(input: { id: $id }) { clientMutationId } }",
      { id: this.#nodeIds.get(number) },
    );
  }

  #read(data: PullData): Pull {
    this.#nodeIds.set(data.number, data.node_id);
    const ended = data.merged_at ? "merged" : "closed";
    return {
      number: data.number,
      url: data.html_url,
      author: data.user?.login,
      title: data.title,
      body: data.body ?? "",
      state: data.state === "open" ? "open" : ended,
      draft: data.draft ?? false,
      base: data.base.ref,
      branch: data.head.ref,
      head: data.head.sha,
      isFromFork: data.head.repo?.id !== this.repositoryId,
    };
  }
}
