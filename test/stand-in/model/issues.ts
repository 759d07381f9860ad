import { commentShape, issueShape } from "../shapes/issues.ts";
import { pullShape } from "../shapes/pulls.ts";
import { emit } from "./events.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { type Comment, type Issue, isPull, timestamp } from "./records.ts";
import { invalid, limitLength } from "./refusal.ts";

export interface Wording {
  title?: string | undefined;
  body?: string | null | undefined;
}

function checkWording({ title, body }: Wording): void {
  if (title?.trim() === "")
    throw invalid({ resource: "Issue", code: "missing_field", field: "title" });
  limitLength("Issue", "title", title, 256);
  limitLength("Issue", "body", body, 65_536);
}

export function newIssue(repo: HostedRepository, wording: Wording, by: string): Issue {
  const { title = "", body } = wording;
  checkWording({ title, body });
  return {
    id: repo.site.nextId(),
    number: repo.issues.length + repo.pulls.length + 1,
    title,
    body: body ?? "",
    state: "open",
    stateReason: null,
    user: by,
    labels: [],
    comments: [],
    createdAt: timestamp(),
    updatedAt: timestamp(),
    closedAt: null,
    closedBy: null,
  };
}

export function openIssue(
  repo: HostedRepository,
  wording: Wording,
  by: string,
  labels: string[] = [],
) {
  const issue = { ...newIssue(repo, wording, by), labels };
  repo.issues.push(issue);
  announce(repo, issue, "opened", by);
  return issue;
}

export function announce(
  repo: HostedRepository,
  issue: Issue,
  action: string,
  by: string,
  extra = {},
): void {
  issue.updatedAt = timestamp();
  if (isPull(issue)) {
    emit(repo, "pull_request", by, () => ({
      action,
      number: issue.number,
      pull_request: pullShape(repo, issue),
      ...extra,
    }));
  } else {
    emit(repo, "issues", by, () => ({ action, issue: issueShape(repo, issue), ...extra }));
  }
}

export function editIssue(
  repo: HostedRepository,
  issue: Issue,
  wording: Wording,
  by: string,
): void {
  checkWording(wording);
  const changes: Record<string, { from: string }> = {};
  for (const field of ["title", "body"] as const) {
    const text = wording[field] === null ? "" : wording[field];
    if (text === undefined || text === issue[field]) continue;
    changes[field] = { from: issue[field] };
    issue[field] = text;
  }
  if (Object.keys(changes).length > 0) announce(repo, issue, "edited", by, { changes });
}

export function closeIssue(
  repo: HostedRepository,
  issue: Issue,
  by: string,
  reason = "completed",
): void {
  if (issue.state === "closed") return;
  issue.state = "closed";
  issue.stateReason = isPull(issue) ? null : reason;
  issue.closedAt = timestamp();
  issue.closedBy = by;
  announce(repo, issue, "closed", by);
}

function checkComment(body: string): void {
  if (!body.trim()) {
    throw invalid({
      resource: "IssueComment",
      code: "unprocessable",
      message: "Body cannot be blank",
    });
  }
  limitLength("IssueComment", "body", body, 65_536);
}

export function newComment(repo: HostedRepository, body: string, by: string): Comment {
  checkComment(body);
  return {
    id: repo.site.nextId(),
    body,
    user: by,
    reactions: [],
    reactors: [],
    createdAt: timestamp(),
    updatedAt: timestamp(),
  };
}

export function addComment(
  repo: HostedRepository,
  issue: Issue,
  body: string,
  by: string,
): Comment {
  const comment = newComment(repo, body, by);
  issue.comments.push(comment);
  announceComment(repo, comment.id, by, { action: "created" });
  return comment;
}

export function editComment(repo: HostedRepository, id: number, body: string, by: string): void {
  checkComment(body);
  const { comment } = repo.findComment(id);
  const from = comment.body;
  if (from === body) return;
  comment.body = body;
  comment.updatedAt = timestamp();
  announceComment(repo, id, by, { action: "edited", changes: { body: { from } } });
}

function announceComment(repo: HostedRepository, id: number, by: string, fields: object): void {
  const { issue, comment } = repo.findComment(id);
  issue.updatedAt = timestamp();
  emit(repo, "issue_comment", by, () => ({
    ...fields,
    issue: issueShape(repo, issue),
    comment: commentShape(repo, issue, comment),
  }));
}
