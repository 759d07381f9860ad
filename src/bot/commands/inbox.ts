import { ConfigError } from "../../config/load.ts";
import type { Forge } from "../../forge/forge.ts";
import { finding, findingOf, messageOf, Refusal } from "../../model/finding.ts";
import { RetryLater } from "../../model/retry-later.ts";
import { FileError } from "../../text/file-error.ts";
import { nearestOrAll } from "../../text/nearest.ts";
import type { JobContext } from "../repo/services.ts";
import { type CommandReply, type CommentReplies, needsAnswer } from "./answer.ts";
import { type CommandCall, type CommandContext, type Reply, refusal } from "./call.ts";
import { type CommentMessage, commentMessage } from "./comment-message.ts";
import { COMMAND_HANDLERS } from "./handlers.ts";
import type { Command } from "./parse.ts";

/**
 * Carries out the commands that wait, in order, as far as the first that fails. A command may run
 * again after a crash, to the same end; its answer marks it as done.
 */
export async function takeCommands(
  context: CommandContext,
  jobContext: JobContext,
): Promise<{ done: CommentReplies[]; failures: unknown[] }> {
  const { repo } = context;
  const done: CommentReplies[] = [];
  const waiting = jobContext.messages.map(({ id, data }) => ({
    messageId: id,
    comment: commentMessage.parse(data),
  }));
  waiting.sort((a, b) => a.comment.at - b.comment.at || a.comment.id - b.comment.id);
  for (const { messageId, comment } of waiting) {
    if (!(await needsAnswer(repo, comment))) {
      await jobContext.ack(messageId);
      continue;
    }
    await repo.issues.acknowledge(comment);
    try {
      const replies = await carryOut(context, comment, jobContext.isLastTry);
      done.push({ messageId, comment, replies });
    } catch (error) {
      if (error instanceof RetryLater) throw error;
      // Later commands wait for this one, since their order may matter.
      return { done, failures: [error] };
    }
  }
  return { done, failures: [] };
}

async function carryOut(
  context: CommandContext,
  { author, number, isPull, commands, saw, at }: CommentMessage,
  isLastTry: boolean,
): Promise<CommandReply[]> {
  const { repo, updates } = context;
  const denial = await denialOf(repo.services.forge, author);
  const pull = isPull ? await repo.pulls.get(number) : undefined;
  if (pull?.state === "open" && !repo.open.some((listed) => listed.number === number))
    throw new Error(`${repo.services.forge.name} does not list #${number} yet`);
  const replies: CommandReply[] = [];
  for (const command of denial ? commands.slice(0, 1) : commands) {
    // Read anew for each command, since the one before may have amended it.
    const update = pull?.state === "open" ? updates.of(number) : undefined;
    const reply = await attempt(
      { ...context, ...command, pull, update, saw, at },
      denial,
      isLastTry,
    );
    replies.push({ ...reply, command: spelled(command) });
    // What follows a refused command may have counted on it, as `merge` on `bump`.
    if (reply.says === "refused") {
      const skipped = denial ? [] : commands.slice(replies.length);
      return [...replies, ...skipped.map((rest) => ({ says: "skipped", command: spelled(rest) }))];
    }
  }
  return replies;
}

/** Why someone may give no commands. */
async function denialOf(forge: Forge, author: string): Promise<Refusal | undefined> {
  try {
    if (await forge.mayWrite(author)) return undefined;
    return refusal("Only people with write permission here can give commands.");
  } catch (error) {
    if (error instanceof Refusal && error.rule === "permission-unknown") return error;
    throw error;
  }
}

function spelled({ verb, args }: Command): string {
  return ["/chartwright", verb, ...args].join(" ").slice(0, 200);
}

async function attempt(
  call: CommandCall,
  denial: Refusal | undefined,
  isLastTry: boolean,
): Promise<Reply> {
  try {
    if (denial) throw denial;
    const handler = COMMAND_HANDLERS.get(call.verb);
    if (!handler)
      throw refusal(
        `There is no such command.${nearestOrAll(call.verb, [...COMMAND_HANDLERS.keys()], "commands")}`,
      );
    return await handler(call);
  } catch (error) {
    if (error instanceof ConfigError)
      return { says: "refused", view: { findings: error.findings } };
    const isExpected = error instanceof Refusal || error instanceof FileError;
    if (error instanceof RetryLater || (!isExpected && !isLastTry)) throw error;
    const found = isExpected ? findingOf(error) : finding("failed", "error", messageOf(error));
    return { says: "refused", view: { findings: [found] } };
  }
}
