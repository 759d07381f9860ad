import { changesBetween, countLines } from "../git/changes.ts";
import { history, mergeBase } from "../git/commits.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import type { Pull } from "../model/records.ts";
import { teamShape, userShape } from "./accounts.ts";
import { threadShape } from "./issues.ts";
import { repositoryShape } from "./repositories.ts";

function branchShape(repo: HostedRepository, ref: string, sha: string) {
  const user = userShape(repo.site, repo.owner);
  return { label: `${repo.owner}:${ref}`, ref, sha, user, repo: repositoryShape(repo) };
}

export function listedPullShape(repo: HostedRepository, pull: Pull) {
  const thread = threadShape(repo, pull);
  const url = `${repo.apiUrl}/pulls/${pull.number}`;
  const links = {
    self: url,
    html: thread.html_url,
    issue: `${repo.apiUrl}/issues/${pull.number}`,
    comments: thread.comments_url,
    commits: `${url}/commits`,
    review_comments: `${url}/comments`,
    review_comment: `${repo.apiUrl}/pulls/comments{/number}`,
    statuses: `${repo.apiUrl}/statuses/${pull.headSha}`,
  };
  return {
    ...thread,
    url,
    diff_url: `${links.html}.diff`,
    patch_url: `${links.html}.patch`,
    issue_url: links.issue,
    commits_url: links.commits,
    review_comments_url: links.review_comments,
    review_comment_url: links.review_comment,
    statuses_url: links.statuses,
    draft: pull.draft,
    merged_at: pull.merged ? pull.closedAt : null,
    merge_commit_sha: pull.mergeCommit,
    auto_merge: null,
    requested_reviewers: pull.reviewers.map((login) => userShape(repo.site, login)),
    requested_teams: pull.teamReviewers.map((slug) => teamShape(repo.site, repo.owner, slug)),
    head: branchShape(repo.headRepository(pull), pull.head, pull.headSha),
    base: branchShape(repo, pull.base, pull.baseSha),
    _links: Object.fromEntries(Object.entries(links).map(([name, href]) => [name, { href }])),
  };
}

/** GitHub works out `mergeable` in the background, so only a later read reports it. */
export function pullShape(repo: HostedRepository, pull: Pull, mergeable: boolean | null = null) {
  const files = fileShapes(repo, pull);
  return {
    ...listedPullShape(repo, pull),
    merged: pull.merged,
    merged_by: pull.merged && pull.closedBy ? userShape(repo.site, pull.closedBy) : null,
    mergeable,
    mergeable_state: mergeable === null ? "unknown" : mergeable ? "clean" : "dirty",
    maintainer_can_modify: false,
    comments: pull.comments.length,
    review_comments: 0,
    commits: history(repo.gitDir, pull.headSha, [pull.baseSha]).length,
    additions: files.reduce((sum, file) => sum + file.additions, 0),
    deletions: files.reduce((sum, file) => sum + file.deletions, 0),
    changed_files: files.length,
  };
}

export function fileShapes(repo: HostedRepository, { baseSha, headSha }: Pull) {
  const from = mergeBase(repo.gitDir, baseSha, headSha);
  return changesBetween(repo.gitDir, from, headSha).map((change) => {
    const lines = countLines(repo.gitDir, change);
    const path = encodeURIComponent(change.path);
    return {
      sha: (change.after ?? change.before)?.sha,
      filename: change.path,
      status: change.status,
      ...lines,
      changes: lines.additions + lines.deletions,
      blob_url: `${repo.url}/blob/${headSha}/${path}`,
      raw_url: `${repo.url}/raw/${headSha}/${path}`,
      contents_url: `${repo.apiUrl}/contents/${path}?ref=${headSha}`,
    };
  });
}
