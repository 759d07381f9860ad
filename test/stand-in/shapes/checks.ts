import { listRefs } from "../git/refs.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import type { CheckRun, Status } from "../model/records.ts";
import { appShape, nodeId } from "./accounts.ts";
import { commitShape, simpleCommitShape } from "./git-data.ts";
import { repositoryShape } from "./repositories.ts";

// GitHub leaves out pull requests from forks.
function pullsAt(repo: HostedRepository, sha: string) {
  const home = { id: repo.id, url: repo.apiUrl, name: repo.name };
  return repo.pulls
    .filter((pull) => pull.state === "open" && pull.headSha === sha)
    .filter((pull) => pull.headRepositoryId === repo.id)
    .map((pull) => ({
      id: pull.id,
      number: pull.number,
      url: `${repo.apiUrl}/pulls/${pull.number}`,
      head: { ref: pull.head, sha, repo: home },
      base: { ref: pull.base, sha: pull.baseSha, repo: home },
    }));
}

function branchesAt(repo: HostedRepository, sha: string): string[] {
  return [...listRefs(repo.gitDir, "refs/heads/")]
    .filter(([, tip]) => tip === sha)
    .map(([ref]) => ref.slice("refs/heads/".length));
}

export function checkRunShape(repo: HostedRepository, run: CheckRun) {
  const url = `${repo.apiUrl}/check-runs/${run.id}`;
  return {
    id: run.id,
    node_id: nodeId("CR", run.id),
    name: run.name,
    head_sha: run.headSha,
    external_id: run.externalId,
    url,
    html_url: `${repo.url}/runs/${run.id}`,
    details_url: run.detailsUrl,
    status: run.status,
    conclusion: run.conclusion,
    started_at: run.startedAt,
    completed_at: run.completedAt,
    output: {
      title: run.title,
      summary: run.summary,
      text: run.text,
      annotations_count: run.annotations.length,
      annotations_url: `${url}/annotations`,
    },
    check_suite: { id: run.suiteId },
    app: appShape(repo.site, run.app),
    pull_requests: pullsAt(repo, run.headSha),
  };
}

export function checkSuiteShape(repo: HostedRepository, last: CheckRun, runs: CheckRun[]) {
  const url = `${repo.apiUrl}/check-suites/${last.suiteId}`;
  const done = runs.every(({ status }) => status === "completed");
  const passing = ["success", "neutral", "skipped"];
  const failed = runs.find(({ conclusion }) => !passing.includes(conclusion ?? ""));
  return {
    id: last.suiteId,
    node_id: nodeId("CS", last.suiteId),
    url,
    check_runs_url: `${url}/check-runs`,
    head_branch: branchesAt(repo, last.headSha)[0] ?? null,
    head_sha: last.headSha,
    head_commit: simpleCommitShape(repo, last.headSha),
    status: done ? "completed" : "in_progress",
    conclusion: done ? (failed?.conclusion ?? "success") : null,
    before: null,
    after: last.headSha,
    pull_requests: pullsAt(repo, last.headSha),
    app: appShape(repo.site, last.app),
    created_at: last.startedAt,
    updated_at: last.completedAt,
    latest_check_runs_count: runs.length,
    repository: repositoryShape(repo),
  };
}

function statusShape(repo: HostedRepository, { id, sha, state, context, createdAt }: Status) {
  return {
    id,
    node_id: nodeId("SC", id),
    url: `${repo.apiUrl}/statuses/${sha}`,
    state,
    context,
    description: null,
    target_url: null,
    avatar_url: null,
    created_at: createdAt,
    updated_at: createdAt,
  };
}

export function statusEventShape(repo: HostedRepository, status: Status) {
  const { sha } = status;
  const commit = { sha, url: `${repo.apiUrl}/commits/${sha}` };
  return {
    ...statusShape(repo, status),
    sha,
    name: repo.fullName,
    commit: { ...commit, commit: commitShape(repo, sha) },
    branches: branchesAt(repo, sha).map((name) => ({ name, commit, protected: false })),
  };
}

export function combinedStatusShape(repo: HostedRepository, sha: string) {
  const reported = repo.statuses.filter((status) => status.sha === sha);
  const latest = [...new Map(reported.map((status) => [status.context, status])).values()];
  const has = (wanted: string) => latest.some(({ state }) => state === wanted);
  // A commit that nobody has reported on is "pending" too.
  const pending = latest.length === 0 || has("pending");
  return {
    state: has("failure") || has("error") ? "failure" : pending ? "pending" : "success",
    sha,
    total_count: latest.length,
    statuses: latest.map((status) => statusShape(repo, status)),
    repository: repositoryShape(repo),
    commit_url: `${repo.apiUrl}/commits/${sha}`,
    url: `${repo.apiUrl}/commits/${sha}/status`,
  };
}
