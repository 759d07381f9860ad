import type { Probot } from "probot";
import { type CommentMessage, commentKey } from "../../bot/commands/comment-message.ts";
import { mayCallByName, parseCommands } from "../../bot/commands/parse.ts";
import { DASHBOARD, movesKey, PULL } from "../../bot/repo/markers.ts";
import type { CommentId } from "../../forge/issues.ts";
import type { Intake } from "../delivery-trace.ts";
import type { CommentReader } from "../forge-front.ts";
import { jobName, type RepositoryJob } from "../jobs.ts";

interface Delivery {
  installation?: { id: number } | null;
  repository: { id: number };
}

interface Written extends CommentId {
  body: string | null;
  user: { login: string; type?: string } | null;
  at: string | null;
}

interface Thread {
  number: number;
  body: string | null;
}

/** Queues the commands of comments, of reviews and of comments on lines. */
export function listenToComments(probot: Probot, queue: Intake, reader: CommentReader): void {
  const take = async (
    { installation, repository }: Delivery,
    thread: Thread,
    { id, place, body, user, at }: Written,
    isPull = true,
  ): Promise<void> => {
    if (!installation || !body || user?.type !== "User") return;
    const job: RepositoryJob = {
      kind: "repository",
      installation: installation.id,
      id: repository.id,
    };
    const commands = parseCommands(body, mayCallByName(body) ? await reader.login(job) : undefined);
    if (commands.length === 0) return;
    const shown = PULL.read(thread.body ?? "");
    const message: CommentMessage = {
      version: 1,
      id,
      place,
      number: thread.number,
      isPull,
      author: user.login,
      at: at ? Date.parse(at) : Date.now(),
      saw: shown && movesKey(shown),
      commands,
    };
    await queue.addMessage(jobName(job), { id: `comment/${commentKey(message)}`, data: message });
    reader.acknowledge(job, message);
  };
  probot.on("issue_comment.created", async ({ payload }) => {
    const { issue, comment } = payload;
    const isDashboard = issue.user.type === "Bot" && DASHBOARD.isIn(issue.body ?? "");
    if (issue.pull_request || isDashboard)
      await take(payload, issue, { ...comment, at: comment.created_at }, !!issue.pull_request);
  });
  probot.on("pull_request_review.submitted", ({ payload }) => {
    const { pull_request: pull, review } = payload;
    return take(payload, pull, { ...review, place: "review", at: review.submitted_at });
  });
  probot.on("pull_request_review_comment.created", ({ payload }) => {
    const { pull_request: pull, comment } = payload;
    return take(payload, pull, { ...comment, place: "line", at: comment.created_at });
  });
}
