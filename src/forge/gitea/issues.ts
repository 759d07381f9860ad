import type { Identity } from "../../git/credentials.ts";
import { sameLogin } from "../forge.ts";
import {
  type CommentId,
  type Issue,
  type IssueComment,
  IssueGone,
  type Issues,
} from "../issues.ts";
import { bodyOf, type GiteaApi, listOrNull } from "./api.ts";
import { giteaComment, giteaIssue } from "./shapes.ts";

export class GiteaIssues implements Issues {
  constructor(
    private readonly api: GiteaApi,
    private readonly botUser: Identity,
  ) {}

  async findOurs(fits: (body: string) => boolean): Promise<Issue[]> {
    const { login } = this.botUser;
    const route = `/issues?type=issues&state=all&created_by=${encodeURIComponent(login)}`;
    // A filter that a server does not know is ignored, so each is applied here too.
    return (await this.api.all(route, listOrNull(giteaIssue), [404]))
      .filter(({ pull_request, user }) => !pull_request && sameLogin(user?.login, login))
      .filter(({ body }) => fits(body ?? ""))
      .sort((a, b) => a.number - b.number)
      .filter(({ state }, index) => index === 0 || state === "open")
      .map(({ number, body }) => ({ number, body: body ?? "" }));
  }

  async create(text: { title: string; body: string }): Promise<Issue | undefined> {
    const answer = await this.api.send("POST", "/issues", text, [403, 404]);
    if (answer.status >= 300) return undefined;
    return { number: bodyOf(answer, giteaIssue).number, body: text.body };
  }

  async edit(number: number, body: string): Promise<void> {
    await this.api.send("PATCH", `/issues/${number}`, { body });
  }

  async close(number: number): Promise<void> {
    await this.api.send("PATCH", `/issues/${number}`, { state: "closed" });
  }

  async ourComments(number: number): Promise<IssueComment[]> {
    // This list is never paged. For an issue that is gone, it answers 500.
    const route = `/issues/${number}`;
    const all = await this.api
      .get(`${route}/comments`, listOrNull(giteaComment))
      .catch(async (error) => {
        throw (await this.api.find(route, giteaIssue))
          ? error
          : new IssueGone(`#${number} is gone`);
      });
    return all
      .filter(({ user }) => sameLogin(user?.login, this.botUser.login))
      .map(({ id, body }) => ({ id, body }));
  }

  async comment(number: number, body: string): Promise<void> {
    await this.api.send("POST", `/issues/${number}/comments`, { body }, [403]);
  }

  async editComment(id: number, body: string): Promise<void> {
    await this.api.send("PATCH", `/issues/comments/${id}`, { body }, [403]);
  }

  async acknowledge({ id }: CommentId): Promise<void> {
    const route = `/issues/comments/${id}/reactions`;
    await this.api.send("POST", route, { content: "eyes" }, [403, 404]);
  }
}
