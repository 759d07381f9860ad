import type { Identity } from "../../git/credentials.ts";
import { messageOf } from "../../model/finding.ts";
import { sameLogin } from "../forge.ts";
import {
  type CommentId,
  type Issue,
  type IssueComment,
  IssueGone,
  type Issues,
} from "../issues.ts";
import { type RepoClient, statusOf, unlessStatus } from "./client.ts";

export class GitHubIssues implements Issues {
  constructor(
    private readonly client: RepoClient,
    private readonly botUser: Identity,
  ) {}

  async findOurs(fits: (body: string) => boolean): Promise<Issue | undefined> {
    const { octokit, at } = this.client;
    const query = {
      ...at,
      creator: this.botUser.login,
      state: "all",
      direction: "asc",
      per_page: 100,
    } as const;
    for await (const { data } of octokit.paginate.iterator(
      octokit.rest.issues.listForRepo,
      query,
    )) {
      const found = data.find(({ pull_request, body }) => !pull_request && fits(body ?? ""));
      if (found) return { number: found.number, body: found.body ?? "" };
    }
    return undefined;
  }

  async create(text: { title: string; body: string }): Promise<Issue | undefined> {
    const { octokit, at } = this.client;
    const answer = await unlessStatus([410], octokit.rest.issues.create({ ...at, ...text }));
    return answer && { number: answer.data.number, body: text.body };
  }

  async edit(issue_number: number, body: string): Promise<void> {
    const { octokit, at } = this.client;
    await octokit.rest.issues.update({ ...at, issue_number, body });
  }

  async ourComments(issue_number: number): Promise<IssueComment[]> {
    const { octokit, at } = this.client;
    const query = { ...at, issue_number, per_page: 100 };
    const all = await octokit.paginate(octokit.rest.issues.listComments, query).catch((error) => {
      throw [404, 410].includes(statusOf(error) ?? 0) ? new IssueGone(messageOf(error)) : error;
    });
    return all
      .filter(({ user }) => sameLogin(user?.login, this.botUser.login))
      .map(({ id, body }) => ({ id: Number(id), body: body ?? "" }));
  }

  async comment(issue_number: number, body: string): Promise<void> {
    const { octokit, at } = this.client;
    await unlessStatus([403], octokit.rest.issues.createComment({ ...at, issue_number, body }));
  }

  async editComment(comment_id: number, body: string): Promise<void> {
    const { octokit, at } = this.client;
    await unlessStatus([403], octokit.rest.issues.updateComment({ ...at, comment_id, body }));
  }

  async acknowledge({ id, place }: CommentId): Promise<void> {
    // The REST API has no reactions to a review.
    if (place === "review") return;
    const { octokit, at } = this.client;
    const { reactions } = octokit.rest;
    const [list, create] = place
      ? [reactions.listForPullRequestReviewComment, reactions.createForPullRequestReviewComment]
      : [reactions.listForIssueComment, reactions.createForIssueComment];
    const reaction = { ...at, comment_id: id, content: "eyes" } as const;
    const given = await unlessStatus([404], list(reaction));
    if (!given || given.data.some(({ user }) => sameLogin(user?.login, this.botUser.login))) return;
    await unlessStatus([403, 404], create(reaction));
  }
}
