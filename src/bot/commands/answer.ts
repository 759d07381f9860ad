import { IssueGone } from "../../forge/issues.ts";
import { issueLink, Markdown } from "../../messages/markdown.ts";
import type { ReplyView, UpdateView } from "../../messages/views.ts";
import { finding, messageOf } from "../../model/finding.ts";
import type { RepoContext } from "../repo/context.ts";
import { movesKey } from "../repo/markers.ts";
import type { JobContext } from "../repo/services.ts";
import type { UpdateResult } from "../updates/result.ts";
import type { Reply } from "./call.ts";
import { type CommentMessage, commentKey } from "./comment-message.ts";

export type CommandReply = Reply & { command: string };

/** A comment whose commands have been carried out, and which has yet to be answered. */
export interface CommentReplies {
  messageId: string;
  comment: CommentMessage;
  replies: CommandReply[];
}

export async function needsAnswer(repo: RepoContext, comment: CommentMessage): Promise<boolean> {
  try {
    return !(await repo.hasCommented(comment.number, answerId(comment)));
  } catch (error) {
    if (error instanceof IssueGone) return false;
    throw error;
  }
}

/** Answers in order, as far as the first comment whose work is worth another try. */
export async function answerCommands(
  repo: RepoContext,
  jobContext: JobContext,
  done: readonly CommentReplies[],
  results: readonly UpdateResult[],
): Promise<void> {
  const resultsOf = ({ updates = [] }: Reply): UpdateResult[] =>
    [...new Set(updates.map(({ branch }) => branch))].flatMap(
      (branch) => results.find((result) => result.branch === branch) ?? [],
    );
  for (const { messageId, comment, replies } of done) {
    const hasFailed = replies.flatMap(resultsOf).some(({ kind }) => kind === "failed");
    if (hasFailed && !jobContext.isLastTry) return;
    await repo.commentOnce(comment.number, answerId(comment), "answer", {
      author: new Markdown(`@${comment.author}`),
      replies: replies.map((reply) => replyView(reply, resultsOf(reply))),
    });
    await jobContext.ack(messageId);
  }
}

function answerId(comment: CommentMessage): string {
  return `answer ${commentKey(comment)}`;
}

function replyView(
  { says, command, view, later }: CommandReply,
  results: UpdateResult[],
): ReplyView {
  const pulls = results.map(updateView);
  const hasFailed = pulls.some(({ findings }) => findings.length > 0);
  return { ...view, ...later?.(), command, says: { [says]: true }, hasFailed, pulls };
}

function updateView(result: UpdateResult): UpdateView {
  const { pull, base, state } = result;
  return {
    link: pull && issueLink(pull.number),
    state: pull?.state,
    draft: pull?.draft,
    base,
    moves: state.moves,
    hold: state.hold,
    merge: state.merge === movesKey(state),
    waits: result.kind === "open" ? result.waits : [],
    byHand: result.kind === "open" ? result.byHand : [],
    findings:
      result.kind === "failed"
        ? [finding("failed", "error", messageOf(result.error))]
        : result.findings,
  };
}
