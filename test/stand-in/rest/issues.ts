import { z } from "zod";
import { created, ok, type Reply } from "../http/reply.ts";
import type { Level } from "../model/access.ts";
import { addComment, closeIssue, editComment, editIssue, openIssue } from "../model/issues.ts";
import { reopen } from "../model/pulls.ts";
import { type Issue, isPull } from "../model/records.ts";
import { found } from "../model/refusal.ts";
import {
  commentShape,
  issueShape,
  labelShape,
  REACTIONS,
  reactionShapes,
} from "../shapes/issues.ts";
import type { Call, Routes } from "./call.ts";
import { paged, selectThreads } from "./paging.ts";

const labels = z.array(z.string().min(1).max(50));
const newIssue = z.object({
  title: z.string(),
  body: z.string().nullish(),
  labels: labels.optional(),
});
const issueEdit = newIssue
  .extend({
    state: z.enum(["open", "closed"]),
    state_reason: z.enum(["completed", "not_planned", "duplicate", "reopened"]).nullable(),
  })
  .partial();
const newLabels = z.union([labels, z.object({ labels }).transform((input) => input.labels)]);
const commentInput = z.object({ body: z.string() });

const permissionFor = (issue: Issue) => (isPull(issue) ? "pull_requests" : "issues");

function namedIssue(call: Call, level: Level) {
  const issue = call.repository("metadata").issue(call.number("issue_number"));
  return { repo: call.repository(permissionFor(issue), level), issue };
}

function namedComment(call: Call, level: Level) {
  const { issue, comment } = call.repository("metadata").findComment(call.number("comment_id"));
  return { repo: call.repository(permissionFor(issue), level), issue, comment };
}

function listIssues(call: Call): Reply {
  const repo = call.repository("issues");
  const creator = call.query("creator")?.toLowerCase();
  const wanted = call.query("labels")?.split(",") ?? [];
  const issues = [...repo.issues, ...repo.pulls]
    .filter((issue) => !creator || (issue.user.toLowerCase() === creator && !repo.losesCreators))
    .filter((issue) => wanted.every((label) => issue.labels.includes(label)));
  return paged(call, selectThreads(call, issues), (issue) => issueShape(repo, issue));
}

function updateIssue(call: Call): Reply {
  const { repo, issue } = namedIssue(call, "write");
  const input = call.input(issueEdit);
  editIssue(repo, issue, input, call.login);
  issue.labels = input.labels ?? issue.labels;
  if (input.state === "open") reopen(repo, issue, call.login);
  if (input.state === "closed")
    closeIssue(repo, issue, call.login, input.state_reason ?? undefined);
  return ok(issueShape(repo, issue));
}

function namedLineComment(call: Call, level: Level) {
  const repo = call.repository("pull_requests", level);
  const all = repo.pulls.flatMap(({ lineComments }) => lineComments);
  return { repo, comment: found(all.find(({ id }) => id === call.number("comment_id"))) };
}

function listReactions(call: Call, named: typeof namedLineComment): Reply {
  const { repo, comment } = named(call, "read");
  const wanted = call.query("content");
  const reactions = reactionShapes(repo, comment).filter(
    ({ content }) => !wanted || content === wanted,
  );
  return paged(call, reactions, (reaction) => reaction);
}

function react(call: Call, named: typeof namedLineComment): Reply {
  const { repo, comment } = named(call, "take part");
  const { content } = call.input(z.object({ content: z.enum(REACTIONS) }));
  const earlier = reactionShapes(repo, comment).find(
    (reaction) => reaction.content === content && reaction.user.login === call.login,
  );
  if (earlier) return ok(earlier);
  comment.reactions.push(content);
  comment.reactors.push({ id: call.site.nextId(), user: call.login });
  return created(reactionShapes(repo, comment).at(-1));
}

export const issueRoutes: Routes = {
  "GET /repos/{owner}/{repo}/issues": listIssues,
  "POST /repos/{owner}/{repo}/issues": (call) => {
    const repo = call.repository("issues", "take part");
    const input = call.input(newIssue);
    return created(issueShape(repo, openIssue(repo, input, call.login, input.labels)));
  },
  "GET /repos/{owner}/{repo}/issues/{issue_number}": (call) => {
    const { repo, issue } = namedIssue(call, "read");
    return ok(issueShape(repo, issue));
  },
  "PATCH /repos/{owner}/{repo}/issues/{issue_number}": updateIssue,
  "POST /repos/{owner}/{repo}/issues/{issue_number}/labels": (call) => {
    const { repo, issue } = namedIssue(call, "write");
    issue.labels = [...new Set([...issue.labels, ...call.input(newLabels)])];
    return ok(issue.labels.map((name) => labelShape(repo, name)));
  },
  "GET /repos/{owner}/{repo}/issues/{issue_number}/comments": (call) => {
    const { repo, issue } = namedIssue(call, "read");
    const since = Date.parse(call.query("since") ?? "") || 0;
    const comments = issue.comments.filter(({ updatedAt }) => Date.parse(updatedAt) >= since);
    return paged(call, comments, (comment) => commentShape(repo, issue, comment));
  },
  "POST /repos/{owner}/{repo}/issues/{issue_number}/comments": (call) => {
    const { repo, issue } = namedIssue(call, "take part");
    const comment = addComment(repo, issue, call.input(commentInput).body, call.login);
    return created(commentShape(repo, issue, comment));
  },
  "GET /repos/{owner}/{repo}/issues/comments/{comment_id}": (call) => {
    const { repo, issue, comment } = namedComment(call, "read");
    return ok(commentShape(repo, issue, comment));
  },
  "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}": (call) => {
    const { repo, issue, comment } = namedComment(call, "write");
    editComment(repo, comment.id, call.input(commentInput).body, call.login);
    return ok(commentShape(repo, issue, comment));
  },
  "GET /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions": (call) =>
    listReactions(call, namedComment),
  "POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions": (call) =>
    react(call, namedComment),
  "GET /repos/{owner}/{repo}/pulls/comments/{comment_id}/reactions": (call) =>
    listReactions(call, namedLineComment),
  "POST /repos/{owner}/{repo}/pulls/comments/{comment_id}/reactions": (call) =>
    react(call, namedLineComment),
};
