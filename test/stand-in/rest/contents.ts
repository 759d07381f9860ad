import { posix } from "node:path";
import { treeOf } from "../git/commits.ts";
import { findObject, readObject } from "../git/objects.ts";
import { listRefs } from "../git/refs.ts";
import { type Entry, FOLDER, findEntry, readTree, SYMLINK, walkTree } from "../git/trees.ts";
import { ok, type Reply } from "../http/reply.ts";
import { forbidden, holds, loginOf } from "../model/access.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import { found, Refusal } from "../model/refusal.ts";
import {
  blobShape,
  contentShape,
  listedContentShape,
  tagShape,
  treeEntryShape,
} from "../shapes/git-data.ts";
import { fullRepositoryShape, permissionShape } from "../shapes/repositories.ts";
import type { Call, Routes } from "./call.ts";
import { paged } from "./paging.ts";

const RAW = /application\/vnd\.github(\.v3)?\.raw/;

// GitHub names this charset whatever the bytes are, so Octokit decodes even binary files as text.
const raw = (body: Buffer): Reply => ({
  status: 200,
  headers: { "content-type": "application/vnd.github.raw; charset=utf-8" },
  body,
});

export function isEmpty(repo: HostedRepository): boolean {
  return !repo.tip(repo.defaultBranch) && listRefs(repo.gitDir, "refs/").size === 0;
}

function followLink(gitDir: string, tree: string, entry: Entry): Entry {
  if (entry.mode !== SYMLINK) return entry;
  const path = posix.join(posix.dirname(entry.path), readObject(gitDir, entry.sha).toString());
  const target = findEntry(gitDir, tree, path);
  return target?.mode.startsWith("100") ? { ...target, path: entry.path } : entry;
}

function getContents(call: Call): Reply {
  const repo = call.repository("contents");
  if (isEmpty(repo)) throw new Refusal(404, "This repository is empty.");
  const ref = call.query("ref") || repo.defaultBranch;
  const tree = treeOf(repo.gitDir, repo.resolve(ref));
  const path = call.param("path").replace(/^\/|\/$/g, "");
  const entry = followLink(repo.gitDir, tree, found(findEntry(repo.gitDir, tree, path)));
  if (entry.mode === FOLDER) {
    const children = readTree(repo.gitDir, entry.sha, path && `${path}/`).slice(0, 1000);
    return ok(children.map((child) => listedContentShape(repo, ref, child)));
  }
  const { bytes } = found(findObject(repo.gitDir, entry.sha));
  return call.accepts(RAW) ? raw(bytes) : ok(contentShape(repo, ref, entry, bytes));
}

function getTree(call: Call): Reply {
  const repo = call.repository("contents");
  if (isEmpty(repo)) throw new Refusal(409, "Git Repository is empty.");
  const [name = "", path = ""] = call.param("tree_sha").split(":");
  const isTree = findObject(repo.gitDir, name)?.type === "tree";
  const root = isTree ? name : treeOf(repo.gitDir, repo.resolve(name));
  const folder = found(findEntry(repo.gitDir, root, path));
  if (folder.mode !== FOLDER)
    throw new Refusal(422, "Invalid object requested. SHA must identify a commit or a tree.");
  // Any value asks for recursion, even "false".
  const entries = (call.query("recursive") === undefined ? readTree : walkTree)(
    repo.gitDir,
    folder.sha,
  );
  return ok({
    sha: folder.sha,
    url: `${repo.apiUrl}/git/trees/${folder.sha}`,
    tree: entries.slice(0, 100_000).map((entry) => treeEntryShape(repo, entry)),
    truncated: entries.length > 100_000,
  });
}

export const contentRoutes: Routes = {
  "GET /repos/{owner}/{repo}": (call) => ok(fullRepositoryShape(call.repository("metadata"))),
  "GET /repos/{owner}/{repo}/contents/{path}": getContents,
  "GET /repos/{owner}/{repo}/git/trees/{tree_sha}": getTree,
  "GET /repos/{owner}/{repo}/git/blobs/{file_sha}": (call) => {
    const repo = call.repository("contents");
    const sha = call.param("file_sha");
    const object = findObject(repo.gitDir, sha);
    if (object?.type !== "blob") throw new Refusal(404, "Not Found");
    return call.accepts(RAW) ? raw(object.bytes) : ok(blobShape(repo, sha, object.bytes));
  },
  "GET /repos/{owner}/{repo}/tags": (call) => {
    const repo = call.repository("metadata");
    const refs = [...listRefs(repo.gitDir, "refs/tags/").keys()].reverse();
    return paged(call, refs, (ref) => tagShape(repo, ref));
  },
  "GET /repos/{owner}/{repo}/collaborators/{username}/permission": (call) => {
    const repo = call.repository("metadata");
    const level = loginOf(call.caller) === call.site.app.login ? "read" : "write";
    if (!holds(call.caller, repo, "metadata", level)) throw forbidden(call.caller);
    return ok(permissionShape(repo, call.param("username")));
  },
};
