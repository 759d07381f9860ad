import type { HostedRepository } from "../model/hosted-repository.ts";
import { type Comment, type Issue, isPull } from "../model/records.ts";
import { appShape, nodeId, userShape } from "./accounts.ts";
import { associationOf } from "./repositories.ts";

export function labelShape(repo: HostedRepository, name: string) {
  return {
    id: [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 2 ** 31, repo.id),
    node_id: nodeId("LA", name),
    url: `${repo.apiUrl}/labels/${encodeURIComponent(name)}`,
    name,
    description: "",
    color: "ededed",
    default: false,
    archived_at: null,
    archived_by: null,
  };
}

const pageOf = (repo: HostedRepository, issue: Issue) =>
  `${repo.url}/${isPull(issue) ? "pull" : "issues"}/${issue.number}`;

const viaApp = ({ site }: HostedRepository, login: string) =>
  login.endsWith("[bot]") ? appShape(site, login.replace("[bot]", "")) : null;

/** What issues and pull requests have in common. */
export function threadShape(repo: HostedRepository, issue: Issue) {
  return {
    id: issue.id,
    node_id: nodeId(isPull(issue) ? "PR" : "I", issue.id),
    number: issue.number,
    html_url: pageOf(repo, issue),
    comments_url: `${repo.apiUrl}/issues/${issue.number}/comments`,
    state: issue.state,
    title: issue.title,
    body: issue.body || null,
    user: userShape(repo.site, issue.user),
    author_association: associationOf(repo, issue.user),
    labels: issue.labels.map((name) => labelShape(repo, name)),
    assignee: null,
    assignees: [],
    milestone: null,
    locked: false,
    created_at: issue.createdAt,
    updated_at: issue.updatedAt,
    closed_at: issue.closedAt,
  };
}

export function issueShape(repo: HostedRepository, issue: Issue) {
  const url = `${repo.apiUrl}/issues/${issue.number}`;
  const page = pageOf(repo, issue);
  return {
    ...threadShape(repo, issue),
    url,
    repository_url: repo.apiUrl,
    labels_url: `${url}/labels{/name}`,
    events_url: `${url}/events`,
    comments: issue.comments.length,
    state_reason: issue.stateReason,
    closed_by: issue.closedBy ? userShape(repo.site, issue.closedBy) : null,
    performed_via_github_app: viaApp(repo, issue.user),
    ...(isPull(issue) && {
      draft: issue.draft,
      pull_request: {
        url: `${repo.apiUrl}/pulls/${issue.number}`,
        html_url: page,
        diff_url: `${page}.diff`,
        patch_url: `${page}.patch`,
        merged_at: issue.merged ? issue.closedAt : null,
      },
    }),
  };
}

export function commentShape(repo: HostedRepository, issue: Issue, comment: Comment) {
  return {
    id: comment.id,
    node_id: nodeId("IC", comment.id),
    url: `${repo.apiUrl}/issues/comments/${comment.id}`,
    html_url: `${pageOf(repo, issue)}#issuecomment-${comment.id}`,
    issue_url: `${repo.apiUrl}/issues/${issue.number}`,
    body: comment.body,
    user: userShape(repo.site, comment.user),
    author_association: associationOf(repo, comment.user),
    performed_via_github_app: viaApp(repo, comment.user),
    created_at: comment.createdAt,
    updated_at: comment.updatedAt,
    reactions: {
      url: `${repo.apiUrl}/issues/comments/${comment.id}/reactions`,
      total_count: comment.reactions.length,
      ...Object.fromEntries(
        REACTIONS.map((kind) => [kind, comment.reactions.filter((left) => left === kind).length]),
      ),
    },
  };
}

export const REACTIONS = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];

export function reactionShapes(repo: HostedRepository, comment: Comment) {
  return comment.reactors.map(({ id, user }, index) => ({
    id,
    node_id: nodeId("REA", id),
    user: userShape(repo.site, user),
    content: comment.reactions[index],
    created_at: comment.createdAt,
  }));
}
