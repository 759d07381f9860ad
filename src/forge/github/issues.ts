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

/** How far back the issues of all authors are searched, by their last change. */
const MAX_PAGES = 10;

interface IssueData {
  number: number;
  state: string;
  body?: string | null;
  user: { login: string } | null;
  pull_request?: object;
}

export class GitHubIssues implements Issues {
  constructor(
    private readonly client: RepoClient,
    private readonly botUser: Identity,
  ) {}

  async findOurs(
    fits: (body: string) => boolean,
    { isExpected }: { isExpected: boolean },
  ): Promise<Issue[]> {
    const { octokit, at } = this.client;
    const { paginate, rest } = octokit;
    const list = rest.issues.listForRepo;
    const creator = this.botUser.login;
    const query = { ...at, state: "all", per_page: 100 } as const;
    const found = new Map<number, IssueData>();
    const keep = (page: IssueData[]): void => {
      for (const issue of page)
        if (!issue.pull_request && sameLogin(issue.user?.login, creator) && fits(issue.body ?? ""))
          found.set(issue.number, issue);
    };
    const ours = { ...query, creator, direction: "asc" } as const;
    for await (const { data, headers } of paginate.iterator(list, ours)) {
      keep(data);
      if (found.size === 0) continue;
      // The rest are mostly pull requests that have ended.
      if (headers.link?.includes('rel="next"'))
        keep(await paginate(list, { ...ours, state: "open" }));
      break;
    }
    // A listing by an App's login has been seen to leave its issues out.
    if (found.size === 0 && isExpected) {
      let pages = 0;
      for await (const { data } of paginate.iterator(list, { ...query, sort: "updated" })) {
        keep(data);
        if (++pages === MAX_PAGES) break;
      }
    }
    return [...found.values()]
      .sort((a, b) => a.number - b.number)
      .filter(({ state }, index) => index === 0 || state === "open")
      .map(({ number, body }) => ({ number, body: body ?? "" }));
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

  async close(issue_number: number): Promise<void> {
    const { octokit, at } = this.client;
    await octokit.rest.issues.update({
      ...at,
      issue_number,
      state: "closed",
      state_reason: "not_planned",
    });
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
