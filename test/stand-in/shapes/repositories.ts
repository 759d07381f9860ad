import type { HostedRepository } from "../model/hosted-repository.ts";
import { nodeId, userShape } from "./accounts.ts";

const LINKS = Object.entries({
  archive: "{archive_format}{/ref}",
  assignees: "assignees{/user}",
  blobs: "git/blobs{/sha}",
  branches: "branches{/branch}",
  collaborators: "collaborators{/collaborator}",
  comments: "comments{/number}",
  commits: "commits{/sha}",
  compare: "compare/{base}...{head}",
  contents: "contents/{+path}",
  contributors: "contributors",
  deployments: "deployments",
  downloads: "downloads",
  events: "events",
  forks: "forks",
  git_commits: "git/commits{/sha}",
  git_refs: "git/refs{/sha}",
  git_tags: "git/tags{/sha}",
  hooks: "hooks",
  issue_comment: "issues/comments{/number}",
  issue_events: "issues/events{/number}",
  issues: "issues{/number}",
  keys: "keys{/key_id}",
  labels: "labels{/name}",
  languages: "languages",
  merges: "merges",
  milestones: "milestones{/number}",
  notifications: "notifications{?since,all,participating}",
  pulls: "pulls{/number}",
  releases: "releases{/id}",
  stargazers: "stargazers",
  statuses: "statuses/{sha}",
  subscribers: "subscribers",
  subscription: "subscription",
  tags: "tags",
  teams: "teams",
  trees: "git/trees{/sha}",
});

export function briefRepositoryShape(repo: HostedRepository) {
  const { id, name, fullName } = repo;
  return { id, node_id: nodeId("R", id), name, full_name: fullName, private: repo.private };
}

export function repositoryShape(repo: HostedRepository) {
  const { site, apiUrl } = repo;
  const open = [...repo.issues, ...repo.pulls].filter(({ state }) => state === "open").length;
  return {
    ...briefRepositoryShape(repo),
    ...Object.fromEntries(LINKS.map(([name, path]) => [`${name}_url`, `${apiUrl}/${path}`])),
    owner: userShape(site, repo.owner),
    description: null,
    fork: repo.parent !== undefined,
    url: apiUrl,
    html_url: repo.url,
    clone_url: repo.cloneUrl,
    git_url: repo.cloneUrl.replace("http:", "git:"),
    ssh_url: `git@127.0.0.1:${repo.fullName}.git`,
    svn_url: repo.url,
    mirror_url: null,
    homepage: null,
    language: null,
    license: null,
    topics: [],
    visibility: repo.private ? "private" : "public",
    default_branch: repo.defaultBranch,
    archived: repo.archived,
    disabled: false,
    size: repo.tip(repo.defaultBranch) ? 1 : 0,
    forks: repo.forks.length,
    forks_count: repo.forks.length,
    stargazers_count: 0,
    watchers: 0,
    watchers_count: 0,
    open_issues: open,
    open_issues_count: open,
    has_issues: true,
    has_projects: false,
    has_wiki: false,
    has_pages: false,
    has_downloads: true,
    has_discussions: false,
    pushed_at: site.startedAt,
    created_at: site.startedAt,
    updated_at: site.startedAt,
  };
}

export function fullRepositoryShape(repo: HostedRepository) {
  return {
    ...repositoryShape(repo),
    allow_merge_commit: true,
    allow_squash_merge: true,
    allow_rebase_merge: true,
    allow_auto_merge: false,
    delete_branch_on_merge: false,
    subscribers_count: 0,
    network_count: repo.forks.length,
    parent: repo.parent && repositoryShape(repo.parent),
  };
}

export function associationOf(repo: HostedRepository, login: string): string {
  return repo.roleOf(login) ? "COLLABORATOR" : "NONE";
}

export function permissionShape(repo: HostedRepository, login: string) {
  const outsider = repo.private || login.endsWith("[bot]") ? "none" : "read";
  const role = repo.roleOf(login) ?? outsider;
  const permission = role === "maintain" ? "write" : role === "triage" ? "read" : role;
  const role_name = role === "none" ? "" : role;
  return { permission, role_name, user: { ...userShape(repo.site, login), role_name } };
}
