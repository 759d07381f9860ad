import { unlessStatus } from "./client.ts";
import type { PullText } from "./pulls.ts";
import { type Identity, type Repository, sameLogin } from "./repository.ts";

export interface Issue {
  number: number;
  body: string;
}

/** Issues, and the comments of issues and pull requests alike. */
export class Issues {
  constructor(
    private readonly repository: Repository,
    private readonly botUser: Identity,
  ) {}

  /** The first issue of ours whose body fits, open or not. */
  async findOurs(fits: (body: string) => boolean): Promise<Issue | undefined> {
    const { octokit, at } = this.repository;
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

  /** Nothing is made where the repository has issues turned off. */
  async create(wording: PullText): Promise<Issue | undefined> {
    const { octokit, at } = this.repository;
    const answer = await unlessStatus([410], octokit.rest.issues.create({ ...at, ...wording }));
    return answer && { number: answer.data.number, body: wording.body };
  }

  async edit(issue_number: number, body: string): Promise<void> {
    const { octokit, at } = this.repository;
    await octokit.rest.issues.update({ ...at, issue_number, body });
  }

  async ourComments(issue_number: number): Promise<string[]> {
    const { octokit, at } = this.repository;
    const all = await octokit.paginate(octokit.rest.issues.listComments, {
      ...at,
      issue_number,
      per_page: 100,
    });
    return all
      .filter(({ user }) => sameLogin(user?.login, this.botUser.login))
      .map(({ body }) => body ?? "");
  }

  /** A locked conversation takes no comment, and that must not hold up the work. */
  async comment(issue_number: number, body: string): Promise<void> {
    const { octokit, at } = this.repository;
    await unlessStatus([403], octokit.rest.issues.createComment({ ...at, issue_number, body }));
  }

  /** Makes our one comment of a kind, or rewrites it if it says something else. */
  async keepComment(
    issue_number: number,
    body: string,
    isOfKind: (old: string) => boolean,
    isSame: (a: string, b: string) => boolean,
  ): Promise<void> {
    const { octokit, at } = this.repository;
    const all = await octokit.paginate(octokit.rest.issues.listComments, {
      ...at,
      issue_number,
      per_page: 100,
    });
    const old = all.find(
      (found) => sameLogin(found.user?.login, this.botUser.login) && isOfKind(found.body ?? ""),
    );
    if (!old) await this.comment(issue_number, body);
    else if (!isSame(old.body ?? "", body))
      await unlessStatus(
        [403],
        octokit.rest.issues.updateComment({ ...at, comment_id: Number(old.id), body }),
      );
  }

  /** Shows that a comment has been seen, unless it is gone or its conversation is locked. */
  async acknowledge(comment_id: number): Promise<void> {
    const { octokit, at } = this.repository;
    const reaction = { ...at, comment_id, content: "eyes" } as const;
    const given = await unlessStatus([404], octokit.rest.reactions.listForIssueComment(reaction));
    if (!given || given.data.some(({ user }) => sameLogin(user?.login, this.botUser.login))) return;
    await unlessStatus([403, 404], octokit.rest.reactions.createForIssueComment(reaction));
  }
}
