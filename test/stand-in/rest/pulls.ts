import { z } from "zod";
import { contains, history } from "../git/commits.ts";
import { mergeCommits } from "../git/merges.ts";
import { findCommit } from "../git/refs.ts";
import { created, ok, type Reply } from "../http/reply.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import { closeIssue, editIssue } from "../model/issues.ts";
import { checkProtection, isBehind, mergePull } from "../model/merging.ts";
import { openPull, reopen, retarget } from "../model/pulls.ts";
import type { Pull } from "../model/records.ts";
import { invalid, Refusal } from "../model/refusal.ts";
import { fileShapes, listedPullShape, pullShape } from "../shapes/pulls.ts";
import type { Call, Routes } from "./call.ts";
import { paged, selectThreads } from "./paging.ts";

const newPull = z.object({
  title: z.string(),
  body: z.string().nullish(),
  head: z.string(),
  base: z.string(),
  draft: z.boolean().optional(),
});

const pullEdit = newPull
  .pick({ title: true, body: true, base: true })
  .extend({ state: z.enum(["open", "closed"]) })
  .partial();

const mergeRequest = z
  .object({
    merge_method: z.enum(["merge", "squash", "rebase"]),
    sha: z.string(),
    commit_title: z.string(),
    commit_message: z.string(),
  })
  .partial();

const reviewRequest = z.object({
  reviewers: z.array(z.string()).default([]),
  team_reviewers: z.array(z.string()).default([]),
});

function namedPull(call: Call, level: "read" | "write", permission = "pull_requests") {
  const repo = call.repository(permission, level);
  return { repo, pull: repo.pull(call.number("pull_number")) };
}

const ownedBy = (repo: HostedRepository, owner: string) =>
  repo.owner.toLowerCase() === owner.toLowerCase();

function listPulls(call: Call): Reply {
  const repo = call.repository("pull_requests");
  const base = call.query("base");
  // GitHub ignores a head filter that names no owner.
  const [owner = "", head] = call.query("head")?.split(":") ?? [];
  const pulls = repo.pulls
    .filter((pull) => !base || pull.base === base)
    .filter((pull) => !head || (pull.head === head && ownedBy(repo.headRepository(pull), owner)));
  const direction = (call.query("sort") ?? "created") === "created" ? "desc" : "asc";
  return paged(call, selectThreads(call, pulls, direction), (pull) => listedPullShape(repo, pull));
}

function createPull(call: Call): Reply {
  const repo = call.repository("pull_requests", "take part");
  const input = call.input(newPull);
  const [head = "", owner = repo.owner] = input.head.split(":").reverse();
  const source = [repo, ...repo.forks].find((each) => ownedBy(each, owner));
  if (!source) throw invalid({ resource: "PullRequest", field: "head", code: "invalid" });
  return created(pullShape(repo, openPull(repo, source, { ...input, head }, call.login)));
}

function requestReviewers(call: Call): Reply {
  const { repo, pull } = namedPull(call, "write");
  const { reviewers, team_reviewers: teams } = call.input(reviewRequest);
  if (reviewers.includes(pull.user)) {
    throw new Refusal(422, "Review cannot be requested from pull request author.");
  }
  if (
    reviewers.some((login) => !repo.roleOf(login)) ||
    teams.some((slug) => !repo.teams.has(slug))
  ) {
    throw new Refusal(
      422,
      "Reviews may only be requested from collaborators. One or more of the users or teams you " +
        `specified is not a collaborator of the ${repo.fullName} repository.`,
    );
  }
  pull.reviewers = [...new Set([...pull.reviewers, ...reviewers])];
  pull.teamReviewers = [...new Set([...pull.teamReviewers, ...teams])];
  return created(listedPullShape(repo, pull));
}

function pullsOfCommit(call: Call): Reply {
  const repo = call.repository("pull_requests");
  const name = call.param("commit_sha");
  const sha = findCommit(repo.gitDir, name);
  if (!sha) throw new Refusal(422, `No commit found for SHA: ${name}`);
  const trunk = repo.tip(repo.defaultBranch);
  const onTrunk = trunk !== undefined && contains(repo.gitDir, trunk, sha);
  const carries = (pull: Pull) =>
    pull.landed.includes(sha) || history(repo.gitDir, pull.headSha, [pull.baseSha]).includes(sha);
  const pulls = repo.pulls.filter((pull) => pull.merged || (!onTrunk && pull.state === "open"));
  return paged(call, pulls.filter(carries), (pull) => listedPullShape(repo, pull));
}

export const pullRoutes: Routes = {
  "GET /repos/{owner}/{repo}/pulls": listPulls,
  "POST /repos/{owner}/{repo}/pulls": createPull,
  "GET /repos/{owner}/{repo}/pulls/{pull_number}": async (call) => {
    const { repo, pull } = namedPull(call, "read");
    if (pull.state === "closed") return ok(pullShape(repo, pull));
    const tree = await mergeCommits(repo.gitDir, repo.resolve(pull.base), pull.headSha);
    const behind = tree && isBehind(repo, pull) && { mergeable_state: "behind" };
    return ok({ ...pullShape(repo, pull, tree !== undefined), ...(behind || {}) });
  },
  "PATCH /repos/{owner}/{repo}/pulls/{pull_number}": (call) => {
    const { repo, pull } = namedPull(call, "write");
    const { state, base, ...wording } = call.input(pullEdit);
    editIssue(repo, pull, wording, call.login);
    if (state === "open") reopen(repo, pull, call.login);
    if (base) retarget(repo, pull, base, call.login);
    if (state === "closed") closeIssue(repo, pull, call.login);
    return ok(pullShape(repo, pull));
  },
  "PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge": async (call) => {
    const { repo, pull } = namedPull(call, "write", "contents");
    const input = call.input(mergeRequest);
    checkProtection(repo, pull);
    const { merge_method: method, commit_title: title, commit_message: message } = input;
    const sha = await mergePull(repo, pull, { method, title, message, sha: input.sha }, call.login);
    return ok({ sha, merged: true, message: "Pull Request successfully merged" });
  },
  "POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers": requestReviewers,
  "GET /repos/{owner}/{repo}/pulls/{pull_number}/files": (call) => {
    const { repo, pull } = namedPull(call, "read");
    return paged(call, fileShapes(repo, pull).slice(0, 3000), (file) => file);
  },
  "GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls": pullsOfCommit,
};
