import * as z from "zod";
import { ConfigError } from "../../config/load.ts";
import { unlessStatus } from "../../forge/github/client.ts";
import { Markdown } from "../../messages/markdown.ts";
import { finding, findingOf, messageOf, Refusal } from "../../model/finding.ts";
import { RetryLater } from "../../model/retry-later.ts";
import type { JobMessage } from "../../queue/queue.ts";
import { FileError } from "../../text/file-error.ts";
import { didYouMean } from "../../text/nearest.ts";
import { issueLink } from "../dashboard.ts";
import { movesKey } from "../repo/markers.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { type CommandCall, type CommandContext, type Reply, refusal } from "./call.ts";
import { COMMAND_HANDLERS } from "./handlers.ts";
import type { Command } from "./parse.ts";

/** A job's line to its queue. */
export interface JobContext {
  messages: JobMessage[];
  ack(messageId: string): Promise<void>;
  /** Asks for these jobs to be run. */
  wake(jobs: string[]): Promise<void>;
  /** A failure will not be tried again, so it must be told now. */
  isLastTry: boolean;
}

/** A comment with commands, as it waits in the queue. */
const commentMessage = z.object({
  version: z.literal(1),
  id: z.number(),
  number: z.number(),
  isPull: z.boolean(),
  author: z.string(),
  at: z.number(),
  saw: z.string().optional(),
  commands: z.array(z.object({ verb: z.string(), args: z.array(z.string()) })),
});
export type CommentMessage = z.infer<typeof commentMessage>;

interface Taken {
  messageId: string;
  comment: CommentMessage;
  replies: (Reply & { command: string })[];
}

/**
 * Carries out the commands that wait, in order. What it returns answers them, once the pull requests
 * are synced. A command may run again after a crash, to the same end; its answer marks it as done.
 */
export async function takeCommands(
  context: CommandContext,
  jobContext: JobContext,
): Promise<() => Promise<unknown[]>> {
  const { repo } = context;
  const taken: Taken[] = [];
  const failures: unknown[] = [];
  const waiting = jobContext.messages.map(({ id, data }) => ({
    id,
    comment: commentMessage.parse(data),
  }));
  for (const { id, comment } of waiting.sort((a, b) => a.comment.id - b.comment.id)) {
    // The issue may have been deleted since.
    if (
      (await unlessStatus([404, 410], repo.hasCommented(comment.number, answerId(comment)))) ??
      true
    ) {
      await jobContext.ack(id);
      continue;
    }
    await repo.issues.acknowledge(comment.id);
    try {
      taken.push({
        messageId: id,
        comment,
        replies: await carryOut(context, comment, jobContext.isLastTry),
      });
    } catch (error) {
      if (error instanceof RetryLater) throw error;
      // Later commands wait for this one, since their order may matter.
      failures.push(error);
      for (const update of context.updates.all()) update.hasCommandsWaiting = true;
      break;
    }
  }
  return async () => {
    for (const { messageId, comment, replies } of taken) {
      const updates = replies.flatMap((reply) => reply.updates ?? []);
      if (!jobContext.isLastTry && updates.some(({ failure }) => failure)) break;
      const view = {
        author: new Markdown(`@${comment.author}`),
        replies: replies.map((reply) => replyView(reply)),
      };
      await repo.commentOnce(comment.number, answerId(comment), "answer", view);
      await jobContext.ack(messageId);
    }
    return failures;
  };
}

function answerId({ id }: CommentMessage): string {
  return `answer ${id}`;
}

async function carryOut(
  context: CommandContext,
  { author, number, isPull, commands, saw, at }: CommentMessage,
  isLastTry: boolean,
): Promise<Taken["replies"]> {
  const { repo, updates } = context;
  const mayWrite = await repo.services.repository.mayWrite(author);
  const pull = isPull ? await repo.pulls.get(number) : undefined;
  const update = pull?.state === "open" ? updates.of(number) : undefined;
  if (pull?.state === "open" && !repo.open.some((listed) => listed.number === number))
    throw new Error(`GitHub does not list #${number} yet`);
  const replies: Taken["replies"] = [];
  for (const command of mayWrite ? commands : commands.slice(0, 1)) {
    const reply = await attempt(
      { ...context, ...command, pull, update, saw, at },
      mayWrite,
      isLastTry,
    );
    replies.push({ ...reply, command: spelled(command) });
    // What follows a refused command may have counted on it, as `merge` on `bump`.
    if (reply.says === "refused") {
      const skipped = mayWrite ? commands.slice(replies.length) : [];
      return [...replies, ...skipped.map((rest) => ({ says: "skipped", command: spelled(rest) }))];
    }
  }
  return replies;
}

function spelled({ verb, args }: Command): string {
  return ["/chartwright", verb, ...args].join(" ").slice(0, 200);
}

async function attempt(call: CommandCall, mayWrite: boolean, isLastTry: boolean): Promise<Reply> {
  try {
    if (!mayWrite) throw refusal("Only people with write permission here can give commands.");
    const verb = COMMAND_HANDLERS.get(call.verb);
    if (!verb)
      throw refusal(
        `There is no such command.${didYouMean(call.verb, [...COMMAND_HANDLERS.keys()])}`,
      );
    if (call.pull?.isFromFork && call.verb !== "help") {
      throw refusal(
        "This pull request comes from a fork, which Chartwright cannot push to. Run the `chartwright` command line in the fork instead.",
      );
    }
    return await verb(call);
  } catch (error) {
    if (error instanceof ConfigError)
      return { says: "refused", view: { findings: error.findings } };
    const isExpected = error instanceof Refusal || error instanceof FileError;
    if (error instanceof RetryLater || (!isExpected && !isLastTry)) throw error;
    const found = isExpected ? findingOf(error) : finding("failed", "error", messageOf(error));
    return { says: "refused", view: { findings: [found] } };
  }
}

function replyView({ says, command, view, later, updates = [] }: Taken["replies"][number]): object {
  const hasFailed = updates.some(({ failure, problems }) => failure || problems.length > 0);
  return {
    ...view,
    ...later?.(),
    command,
    says: { [says]: true },
    hasFailed,
    pulls: updates.map(updateView),
  };
}

function updateView({ pull, base, state, problems, failure }: UpdateBranch): object {
  return {
    link: pull && issueLink(pull.number),
    state: pull?.state,
    draft: pull?.draft,
    base,
    moves: state.moves,
    hold: state.hold,
    merge: state.merge === movesKey(state),
    findings: failure ? [finding("failed", "error", messageOf(failure))] : problems,
  };
}
