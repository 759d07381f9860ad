import * as z from "zod";
import { type CommentMessage, commentKey } from "../../bot/commands/comment-message.ts";
import { type Command, parseCommands } from "../../bot/commands/parse.ts";
import { Topic } from "../../bot/repo/facts.ts";
import { DASHBOARD, movesKey, PULL } from "../../bot/repo/markers.ts";
import { sameLogin } from "../../forge/forge.ts";
import { type GiteaApi, listOrNull } from "../../forge/gitea/api.ts";
import {
  type GiteaComment,
  type GiteaIssue,
  giteaComment,
  giteaIssue,
  giteaTimeline,
} from "../../forge/gitea/shapes.ts";
import type { SharedHost } from "../job-host.ts";
import { jobName, type RepositoryJob } from "../jobs.ts";

/** As far back as GitHub repeats a delivery. */
const WINDOW_MS = 3 * 24 * 3_600_000;
/** A comment may be stored some time after it is dated. */
const OVERLAP_MS = 60_000;

/** From when a repository's comments are next read, and those since then that have been queued. */
const READ = new Topic(
  "comments",
  z.object({ format: z.literal(1), since: z.number(), queued: z.array(z.number()) }),
);

/** It is kept apart from the repository's other facts, which each of its jobs replaces. */
export function commentsName(job: RepositoryJob): string {
  return `comments/${jobName(job)}`;
}

/** Gitea tells no bot from a person, so only our own comments are passed over. */
export function commandsOf({ body, user, original_author }: GiteaComment, bot: string): Command[] {
  return !user || original_author || sameLogin(user.login, bot) ? [] : parseCommands(body, bot);
}

/** Nothing, unless there are commands, and they are on a pull request or the dashboard. */
export function commandsToMessage(
  commands: Command[],
  { id, user, created_at }: GiteaComment,
  issue: GiteaIssue,
  bot: string,
): CommentMessage | undefined {
  const [isPull, body] = [!!issue.pull_request, issue.body ?? ""];
  const isDashboard = sameLogin(issue.user?.login, bot) && DASHBOARD.isIn(body);
  if (!user || commands.length === 0 || !(isPull || isDashboard)) return undefined;
  const shown = PULL.read(body);
  const [at, saw] = [Date.parse(created_at), shown && movesKey(shown)];
  return { version: 1, id, number: issue.number, isPull, author: user.login, at, saw, commands };
}

export function queueCommands(
  queue: Pick<SharedHost["queue"], "addMessage">,
  job: RepositoryJob,
  message: CommentMessage,
): Promise<void> {
  return queue.addMessage(jobName(job), { id: `comment/${commentKey(message)}`, data: message });
}

/** Queues the commands that were written since the last look. The job drops those it has answered. */
export async function collectComments(
  { queue, factStore }: Pick<SharedHost, "queue" | "factStore">,
  api: GiteaApi,
  job: RepositoryJob,
  bot: string,
): Promise<void> {
  const name = commentsName(job);
  const [last] = READ.among(await factStore.factsOf(name));
  const from = last?.since ?? Date.now() - WINDOW_MS;
  const listed = giteaComment.extend({ issue_url: z.string(), pull_request_url: z.string() });
  const route = `/issues/comments?since=${new Date(from).toISOString()}`;
  const comments = await api.all(route, listOrNull(listed), [403, 404]);
  const queued: number[] = [];
  for (const comment of comments) {
    // Others may edit a comment, and it keeps its author's name.
    const isAsWritten = comment.created_at === comment.updated_at;
    const commands = isAsWritten ? commandsOf(comment, bot) : [];
    if (commands.length === 0 || Date.parse(comment.created_at) < from) continue;
    queued.push(comment.id);
    if (last?.queued.includes(comment.id)) continue;
    const [number] = /\d+$/.exec(comment.pull_request_url || comment.issue_url) ?? [];
    const issue = await api.find(`/issues/${number}`, giteaIssue);
    const message = issue && commandsToMessage(commands, comment, issue, bot);
    if (message) await queueCommands(queue, job, await asSeen(api, message));
  }
  // By Gitea's clock, not ours.
  const since = comments.reduce(
    (latest, { updated_at }) => Math.max(latest, Date.parse(updated_at) - OVERLAP_MS),
    from,
  );
  await factStore.replace(name, [READ.fact("", { format: 1, since, queued })]);
}

/** After a push, what the pull request shows now may not be what the comment's author saw. */
async function asSeen(api: GiteaApi, message: CommentMessage): Promise<CommentMessage> {
  if (message.saw === undefined) return message;
  const events = await api.get(`/issues/${message.number}/timeline`, giteaTimeline);
  const hasMoved = events.some(({ id, type }) => id > message.id && type === "pull_push");
  return hasMoved ? { ...message, saw: undefined } : message;
}
