import * as z from "zod";
import { ConfigError } from "../../config/load.ts";
import { unless } from "../../forge/github/client.ts";
import { Markdown } from "../../messages/markdown.ts";
import { finding, findingOf, messageOf, Refusal } from "../../model/finding.ts";
import { type Note, RetryLater } from "../../queue/queue.ts";
import { TextFault } from "../../text/file-error.ts";
import { didYouMean } from "../../text/nearest.ts";
import { issueLink } from "../dashboard.ts";
import { movesKey } from "../repo/markers.ts";
import type { Lane } from "../updates/update-branch.ts";
import { type Call, type Desk, type Reply, refusal } from "./call.ts";
import { VERBS } from "./handlers.ts";
import type { Command } from "./parse.ts";

/** A job's line to its queue. */
export interface Inbox {
  notes: Note[];
  settle(noteId: string): Promise<void>;
  /** Asks for these jobs to be run. */
  wake(jobs: string[]): Promise<void>;
  /** A failure will not be tried again, so it must be told now. */
  isLastTry: boolean;
}

/** A comment with commands, as it waits in the queue. */
const commentNote = z.object({
  version: z.literal(1),
  id: z.number(),
  number: z.number(),
  isPull: z.boolean(),
  author: z.string(),
  at: z.number(),
  saw: z.string().optional(),
  commands: z.array(z.object({ verb: z.string(), args: z.array(z.string()) })),
});
export type CommentNote = z.infer<typeof commentNote>;

interface Taken {
  noteId: string;
  comment: CommentNote;
  replies: (Reply & { command: string })[];
}

/**
 * Carries out the commands that wait, in order. What it returns answers them, once the pull requests
 * are tended. A command may run again after a crash, to the same end; its answer marks it as done.
 */
export async function takeCommands(desk: Desk, inbox: Inbox): Promise<() => Promise<unknown[]>> {
  const { visit } = desk;
  const taken: Taken[] = [];
  const failures: unknown[] = [];
  const waiting = inbox.notes.map(({ id, data }) => ({ id, comment: commentNote.parse(data) }));
  for (const { id, comment } of waiting.sort((a, b) => a.comment.id - b.comment.id)) {
    // The issue may have been deleted since.
    if ((await unless([404, 410], visit.hasSaid(comment.number, answerId(comment)))) ?? true) {
      await inbox.settle(id);
      continue;
    }
    await visit.issues.acknowledge(comment.id);
    try {
      taken.push({ noteId: id, comment, replies: await carryOut(desk, comment, inbox.isLastTry) });
    } catch (error) {
      if (error instanceof RetryLater) throw error;
      // Later commands wait for this one, since their order may matter.
      failures.push(error);
      for (const lane of desk.lanes.all()) lane.hasCommandsWaiting = true;
      break;
    }
  }
  return async () => {
    for (const { noteId, comment, replies } of taken) {
      const lanes = replies.flatMap((reply) => reply.lanes ?? []);
      if (!inbox.isLastTry && lanes.some(({ failure }) => failure)) break;
      const view = {
        author: new Markdown(`@${comment.author}`),
        replies: replies.map((reply) => replyView(reply)),
      };
      await visit.sayOnce(comment.number, answerId(comment), "answer", view);
      await inbox.settle(noteId);
    }
    return failures;
  };
}

function answerId({ id }: CommentNote): string {
  return `answer ${id}`;
}

async function carryOut(
  desk: Desk,
  { author, number, isPull, commands, saw, at }: CommentNote,
  isLastTry: boolean,
): Promise<Taken["replies"]> {
  const { visit, lanes } = desk;
  const mayWrite = await visit.access.repository.mayWrite(author);
  const pull = isPull ? await visit.pulls.get(number) : undefined;
  const lane = pull?.state === "open" ? lanes.of(number) : undefined;
  if (pull?.state === "open" && !visit.open.some((listed) => listed.number === number))
    throw new Error(`GitHub does not list #${number} yet`);
  const replies: Taken["replies"] = [];
  for (const command of mayWrite ? commands : commands.slice(0, 1)) {
    const reply = await attempt({ ...desk, ...command, pull, lane, saw, at }, mayWrite, isLastTry);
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

async function attempt(call: Call, mayWrite: boolean, isLastTry: boolean): Promise<Reply> {
  try {
    if (!mayWrite) throw refusal("Only people with write permission here can give commands.");
    const verb = VERBS.get(call.verb);
    if (!verb)
      throw refusal(`There is no such command.${didYouMean(call.verb, [...VERBS.keys()])}`);
    if (call.pull?.isFromFork && call.verb !== "help") {
      throw refusal(
        "This pull request comes from a fork, which Chartwright cannot push to. Run the `chartwright` command line in the fork instead.",
      );
    }
    return await verb(call);
  } catch (error) {
    if (error instanceof ConfigError)
      return { says: "refused", view: { findings: error.findings } };
    const isExpected = error instanceof Refusal || error instanceof TextFault;
    if (error instanceof RetryLater || (!isExpected && !isLastTry)) throw error;
    const found = isExpected ? findingOf(error) : finding("failed", "error", messageOf(error));
    return { says: "refused", view: { findings: [found] } };
  }
}

function replyView({ says, command, view, later, lanes = [] }: Taken["replies"][number]): object {
  const hasFailed = lanes.some(({ failure, problems }) => failure || problems.length > 0);
  return {
    ...view,
    ...later?.(),
    command,
    says: { [says]: true },
    hasFailed,
    pulls: lanes.map(laneView),
  };
}

function laneView({ pull, base, state, problems, failure }: Lane): object {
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
