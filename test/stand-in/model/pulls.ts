import { contains, mergeBase } from "../git/commits.ts";
import { writeRef } from "../git/refs.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { announce, newIssue, type Wording } from "./issues.ts";
import { type Issue, isPull, type Pull } from "./records.ts";
import { invalid } from "./refusal.ts";

interface Proposal extends Wording {
  head: string;
  base: string;
  draft?: boolean | undefined;
}

const refused = (message: string) => invalid({ resource: "PullRequest", code: "custom", message });

function checkBranches(
  repo: HostedRepository,
  source: HostedRepository,
  head: string,
  base: string,
) {
  const [headSha, baseSha] = [source.tip(head), repo.tip(base)];
  if (!baseSha) throw invalid({ resource: "PullRequest", field: "base", code: "invalid" });
  if (!headSha || (source !== repo && source.parent !== repo)) {
    throw invalid({ resource: "PullRequest", field: "head", code: "invalid" });
  }
  const rivals = repo.pulls.filter((pull) => pull.state === "open" && pull.base === base);
  if (rivals.some((pull) => pull.headRepositoryId === source.id && pull.head === head)) {
    throw refused(`A pull request already exists for ${source.owner}:${head}.`);
  }
  const shared = mergeBase(repo.gitDir, baseSha, headSha);
  if (!shared) throw refused(`The ${head} branch has no history in common with ${base}`);
  if (shared === headSha) throw refused(`No commits between ${base} and ${head}`);
  return { headSha, baseSha };
}

export function openPull(
  repo: HostedRepository,
  source: HostedRepository,
  proposal: Proposal,
  by: string,
): Pull {
  const { head, base, draft = false } = proposal;
  const pull: Pull = {
    ...checkBranches(repo, source, head, base),
    ...newIssue(repo, proposal, by),
    head,
    headRepositoryId: source.id,
    base,
    draft,
    merged: false,
    mergeCommit: null,
    landed: [],
    reviewers: [],
    teamReviewers: [],
    lineComments: [],
  };
  repo.pulls.push(pull);
  followHead(repo, pull);
  announce(repo, pull, "opened", by);
  return pull;
}

export function followHead(repo: HostedRepository, pull: Pull): void {
  pull.headSha = repo.headRepository(pull).tip(pull.head) ?? pull.headSha;
  pull.baseSha = repo.tip(pull.base) ?? pull.baseSha;
  writeRef(repo.gitDir, `refs/pull/${pull.number}/head`, pull.headSha);
}

export function retarget(repo: HostedRepository, pull: Pull, base: string, by: string): void {
  if (base === pull.base) return;
  if (pull.state === "closed")
    throw refused("Cannot change the base branch of a closed pull request.");
  const { baseSha } = checkBranches(repo, repo.headRepository(pull), pull.head, base);
  const changes = { base: { ref: { from: pull.base }, sha: { from: pull.baseSha } } };
  Object.assign(pull, { base, baseSha });
  announce(repo, pull, "edited", by, { changes });
}

export function setDraft(repo: HostedRepository, pull: Pull, draft: boolean, by: string): void {
  if (pull.draft === draft) return;
  pull.draft = draft;
  announce(repo, pull, draft ? "converted_to_draft" : "ready_for_review", by);
}

export function reopen(repo: HostedRepository, issue: Issue, by: string): void {
  if (issue.state === "open") return;
  if (isPull(issue)) {
    checkReopening(repo, issue);
    followHead(repo, issue);
  }
  issue.state = "open";
  issue.stateReason = "reopened";
  issue.closedAt = null;
  announce(repo, issue, "reopened", by);
}

function checkReopening(repo: HostedRepository, pull: Pull): void {
  const source = repo.headRepository(pull);
  const tip = source.tip(pull.head);
  const stuck = (reason: string) => refused(`state cannot be changed. ${reason}.`);
  if (pull.merged) throw stuck("The pull request has been merged");
  if (!tip) throw stuck(`The ${pull.head} branch has been deleted`);
  if (!contains(repo.gitDir, tip, pull.headSha)) {
    throw stuck(`The ${pull.head} branch was force-pushed or recreated`);
  }
  checkBranches(repo, source, pull.head, pull.base);
}
