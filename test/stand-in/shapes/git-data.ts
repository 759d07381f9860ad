import { posix } from "node:path";
import { changesBetween } from "../git/changes.ts";
import { contains, history, readCommit } from "../git/commits.ts";
import { findObject, readObject } from "../git/objects.ts";
import { ABSENT, findCommit } from "../git/refs.ts";
import { type Entry, FOLDER, SUBMODULE, SYMLINK } from "../git/trees.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import type { Push } from "../model/pushes.ts";
import { nodeId } from "./accounts.ts";

const wrappedBase64 = (bytes: Buffer) => bytes.toString("base64").replace(/.{1,60}/g, "$&\n");

export function blobShape(repo: HostedRepository, sha: string, bytes: Buffer) {
  return {
    sha,
    node_id: nodeId("B", sha),
    size: bytes.length,
    url: `${repo.apiUrl}/git/blobs/${sha}`,
    content: wrappedBase64(bytes),
    encoding: "base64",
  };
}

export function treeEntryShape(repo: HostedRepository, { path, mode, sha }: Entry) {
  if (mode === SUBMODULE) return { path, mode, type: "commit", sha };
  const type = mode === FOLDER ? "tree" : "blob";
  const size = type === "blob" ? readObject(repo.gitDir, sha).length : undefined;
  return {
    path,
    mode: mode.padStart(6, "0"),
    type,
    sha,
    size,
    url: `${repo.apiUrl}/git/${type}s/${sha}`,
  };
}

const CONTENT_TYPES: Record<string, string> = {
  [FOLDER]: "dir",
  [SYMLINK]: "symlink",
  [SUBMODULE]: "submodule",
};

export function listedContentShape(repo: HostedRepository, ref: string, entry: Entry) {
  const { size = 0, url: git = null } = treeEntryShape(repo, entry);
  const self = encodeURI(`${repo.apiUrl}/contents/${entry.path}?ref=${ref}`);
  const html = encodeURI(`${repo.url}/blob/${ref}/${entry.path}`);
  return {
    type: CONTENT_TYPES[entry.mode] ?? "file",
    name: posix.basename(entry.path),
    path: entry.path,
    sha: entry.sha,
    size,
    url: self,
    git_url: git,
    html_url: html,
    download_url: entry.mode === FOLDER ? null : encodeURI(`${repo.url}/raw/${ref}/${entry.path}`),
    _links: { self, git, html },
  };
}

export function contentShape(repo: HostedRepository, ref: string, entry: Entry, bytes: Buffer) {
  const listed = listedContentShape(repo, ref, entry);
  if (entry.mode === SYMLINK) return { ...listed, target: bytes.toString() };
  if (bytes.length > 1024 * 1024) return { ...listed, encoding: "none", content: "" };
  return { ...listed, encoding: "base64", content: wrappedBase64(bytes) };
}

export function commitShape(repo: HostedRepository, sha: string) {
  const { tree, parents, author, committer, message } = readCommit(repo.gitDir, sha);
  const link = (id: string) => ({
    sha: id,
    url: `${repo.apiUrl}/git/commits/${id}`,
    html_url: `${repo.url}/commit/${id}`,
  });
  const verified = repo.verifiedCommits.has(sha);
  return {
    ...link(sha),
    node_id: nodeId("C", sha),
    author,
    committer,
    message,
    tree: { sha: tree, url: `${repo.apiUrl}/git/trees/${tree}` },
    parents: parents.map(link),
    verification: {
      verified,
      reason: verified ? "valid" : "unsigned",
      signature: null,
      payload: null,
      verified_at: verified ? committer.date : null,
    },
  };
}

export function simpleCommitShape(repo: HostedRepository, sha: string) {
  const { tree, author, committer, message } = readCommit(repo.gitDir, sha);
  return {
    id: sha,
    tree_id: tree,
    message,
    timestamp: committer.date,
    author: { name: author.name, email: author.email },
    committer: { name: committer.name, email: committer.email },
  };
}

export function refShape(repo: HostedRepository, ref: string, sha: string) {
  const type = findObject(repo.gitDir, sha)?.type;
  return {
    ref,
    node_id: nodeId("REF", ref),
    url: `${repo.apiUrl}/git/${ref}`,
    object: { type, sha, url: `${repo.apiUrl}/git/${type}s/${sha}` },
  };
}

export function tagShape(repo: HostedRepository, ref: string) {
  const sha = repo.resolve(ref);
  return {
    name: ref.slice("refs/tags/".length),
    node_id: nodeId("REF", ref),
    commit: { sha, url: `${repo.apiUrl}/commits/${sha}` },
    zipball_url: `${repo.apiUrl}/zipball/${ref}`,
    tarball_url: `${repo.apiUrl}/tarball/${ref}`,
  };
}

function pushedCommitShape(repo: HostedRepository, sha: string) {
  const changes = changesBetween(repo.gitDir, readCommit(repo.gitDir, sha).parents[0], sha);
  const paths = (wanted: string) =>
    changes.filter(({ status }) => status === wanted).map(({ path }) => path);
  return {
    ...simpleCommitShape(repo, sha),
    distinct: true,
    url: `${repo.url}/commit/${sha}`,
    added: paths("added"),
    removed: paths("removed"),
    modified: paths("modified"),
  };
}

export function pushShape(repo: HostedRepository, { ref, before, after, by }: Push) {
  const [old, head] = [findCommit(repo.gitDir, before), findCommit(repo.gitDir, after)];
  const isDefault = ref === `refs/heads/${repo.defaultBranch}`;
  const known = old ?? (isDefault ? undefined : repo.tip(repo.defaultBranch));
  const isBranch = ref.startsWith("refs/heads/");
  const commits = head && isBranch ? history(repo.gitDir, head, known ? [known] : []) : [];
  return {
    ref,
    before,
    after,
    created: before === ABSENT,
    deleted: after === ABSENT,
    forced: Boolean(old && head && !contains(repo.gitDir, head, old)),
    base_ref: null,
    compare: `${repo.url}/compare/${before.slice(0, 12)}...${after.slice(0, 12)}`,
    commits: commits.slice(-2048).map((sha) => pushedCommitShape(repo, sha)),
    head_commit: head ? pushedCommitShape(repo, head) : null,
    pusher: repo.site.identity(by),
  };
}
