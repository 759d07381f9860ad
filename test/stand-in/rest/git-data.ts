import { z } from "zod";
import { contains, WEB_COMMITTER, writeCommit } from "../git/commits.ts";
import { findObject } from "../git/objects.ts";
import { ABSENT, isRefName, listRefs, readRef } from "../git/refs.ts";
import { created, ok } from "../http/reply.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import { moveRef } from "../model/pushes.ts";
import { found, Refusal } from "../model/refusal.ts";
import { commitShape, refShape } from "../shapes/git-data.ts";
import type { Call, Routes } from "./call.ts";
import { isEmpty } from "./contents.ts";

const identity = z.object({ name: z.string(), email: z.string(), date: z.string().optional() });

const newCommit = z.object({
  message: z.string(),
  tree: z.string(),
  parents: z.array(z.string()).default([]),
  author: identity.optional(),
  committer: identity.optional(),
  signature: z.string().optional(),
});

function database(call: Call, level: "read" | "write"): HostedRepository {
  const repo = call.repository("contents", level);
  if (isEmpty(repo)) throw new Refusal(409, "Git Repository is empty.");
  return repo;
}

function requireObject(repo: HostedRepository, sha: string, type: string, message: string): void {
  if (findObject(repo.gitDir, sha)?.type !== type) throw new Refusal(422, message);
}

function createCommit(call: Call) {
  const repo = database(call, "write");
  const { author, committer, signature, ...commit } = call.input(newCommit);
  requireObject(repo, commit.tree, "tree", "Tree SHA does not exist");
  for (const parent of commit.parents) {
    requireObject(repo, parent, "commit", "Parent SHA does not exist or is not a commit object");
  }
  const sha = writeCommit(repo.gitDir, {
    ...commit,
    author: author ?? call.site.identity(call.login),
    committer: committer ?? author ?? WEB_COMMITTER,
  });
  if (!author && !committer && !signature) repo.verifiedCommits.add(sha);
  return created(commitShape(repo, sha));
}

function createRef(call: Call) {
  const repo = database(call, "write");
  const { ref, sha } = call.input(z.object({ ref: z.string(), sha: z.string() }));
  if (!isRefName(ref) || ref.split("/").length < 3 || ref.startsWith("refs/pull/")) {
    throw new Refusal(422, `${ref} is not a valid ref name.`);
  }
  if (readRef(repo.gitDir, ref)) throw new Refusal(422, "Reference already exists");
  requireObject(repo, sha, "commit", "Object does not exist");
  const others = [...listRefs(repo.gitDir, "refs/").keys()];
  if (others.some((other) => other.startsWith(`${ref}/`) || ref.startsWith(`${other}/`))) {
    throw new Refusal(422, "Reference update failed");
  }
  moveRef(repo, ref, sha, call.login);
  return created(refShape(repo, ref, sha));
}

function writableRef(call: Call) {
  const repo = database(call, "write");
  const ref = `refs/${call.param("ref")}`;
  const current = readRef(repo.gitDir, ref);
  if (!current) throw new Refusal(422, "Reference does not exist");
  if (ref.startsWith("refs/pull/")) throw new Refusal(422, "refs/pull/* is read-only.");
  return { repo, ref, current };
}

export const gitDataRoutes: Routes = {
  "POST /repos/{owner}/{repo}/git/commits": createCommit,
  "GET /repos/{owner}/{repo}/git/commits/{commit_sha}": (call) => {
    const repo = database(call, "read");
    const sha = call.param("commit_sha");
    if (findObject(repo.gitDir, sha)?.type !== "commit") throw new Refusal(404, "Not Found");
    return ok(commitShape(repo, sha));
  },
  "POST /repos/{owner}/{repo}/git/refs": createRef,
  "GET /repos/{owner}/{repo}/git/ref/{ref}": (call) => {
    const repo = database(call, "read");
    const ref = `refs/${call.param("ref")}`;
    return ok(refShape(repo, ref, found(readRef(repo.gitDir, ref))));
  },
  "PATCH /repos/{owner}/{repo}/git/refs/{ref}": (call) => {
    const { repo, ref, current } = writableRef(call);
    const { sha, force } = call.input(z.object({ sha: z.string(), force: z.boolean().optional() }));
    requireObject(repo, sha, "commit", "Object does not exist");
    if (!force && !contains(repo.gitDir, sha, repo.resolve(current))) {
      throw new Refusal(422, "Update is not a fast forward");
    }
    moveRef(repo, ref, sha, call.login);
    return ok(refShape(repo, ref, sha));
  },
  "DELETE /repos/{owner}/{repo}/git/refs/{ref}": (call) => {
    const { repo, ref } = writableRef(call);
    if (ref === `refs/heads/${repo.defaultBranch}`) {
      throw new Refusal(422, "Cannot delete the default branch");
    }
    moveRef(repo, ref, ABSENT, call.login);
    return { status: 204 };
  },
};
