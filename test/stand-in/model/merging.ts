import { contains, history, readCommit, WEB_COMMITTER, writeCommit } from "../git/commits.ts";
import { mergeCommits, replay } from "../git/merges.ts";
import { ABSENT } from "../git/refs.ts";
import { simpleCommitShape } from "../shapes/git-data.ts";
import { emit } from "./events.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { announce, closeIssue } from "./issues.ts";
import { moveRef } from "./pushes.ts";
import type { Pull } from "./records.ts";
import { Refusal } from "./refusal.ts";

export interface MergeOptions {
  method?: "merge" | "squash" | "rebase" | undefined;
  sha?: string | undefined;
  title?: string | undefined;
  message?: string | undefined;
}

const unmergeable = () => new Refusal(405, "Pull Request is not mergeable");

const QUEUE = "github-merge-queue[bot]";

export function isBehind(repo: HostedRepository, { base, headSha }: Pull): boolean {
  return repo.protection === "strict" && !contains(repo.gitDir, headSha, repo.resolve(base));
}

/** What stops a merge through the REST API. */
export function checkProtection(repo: HostedRepository, pull: Pull): void {
  if (repo.staleMerges > 0) {
    repo.staleMerges -= 1;
    throw new Refusal(405, "Base branch was modified. Review and try the merge again.");
  }
  if (repo.protection === "queue")
    throw new Refusal(405, "Changes must be made through the merge queue");
  if (isBehind(repo, pull)) throw new Refusal(405, 'Required status check "ci" is expected.');
}

export async function mergePull(
  repo: HostedRepository,
  pull: Pull,
  options: MergeOptions,
  by: string,
): Promise<string> {
  if (pull.state !== "open") throw unmergeable();
  if (pull.draft) throw new Refusal(405, "Pull Request is still a draft");
  const [base, head] = [repo.resolve(pull.base), pull.headSha];
  if (options.sha && options.sha !== head) {
    throw new Refusal(409, "Head branch was modified. Review and try the merge again.");
  }
  const landed =
    options.method === "rebase"
      ? await rebase(repo, pull, base, by)
      : [await combine(repo, pull, base, options, by)];
  // Anything may have happened while git was merging.
  if (pull.state !== "open" || pull.headSha !== head || repo.tip(pull.base) !== base) {
    return mergePull(repo, pull, options, by);
  }
  const mergeCommit = landed.at(-1) ?? base;
  Object.assign(pull, { merged: true, mergeCommit, landed, baseSha: base });
  closeIssue(repo, pull, by);
  moveRef(repo, `refs/heads/${pull.base}`, mergeCommit, by);
  return mergeCommit;
}

function ownCommits({ gitDir }: HostedRepository, pull: Pull, base: string) {
  return history(gitDir, pull.headSha, [base])
    .map((sha) => ({ sha, ...readCommit(gitDir, sha) }))
    .filter(({ parents }) => parents.length === 1);
}

async function combine(
  repo: HostedRepository,
  pull: Pull,
  base: string,
  options: MergeOptions,
  by: string,
) {
  const tree = await mergeCommits(repo.gitDir, base, pull.headSha);
  if (!tree) throw unmergeable();
  const squash = options.method === "squash";
  const [title, message] = squash
    ? squashWording(repo, pull, base)
    : [
        `Merge pull request #${pull.number} from ${repo.headRepository(pull).owner}/${pull.head}`,
        pull.title,
      ];
  return writeCommit(repo.gitDir, {
    tree,
    parents: squash ? [base] : [base, pull.headSha],
    author: repo.site.identity(squash ? pull.user : by),
    committer: WEB_COMMITTER,
    message: `${options.title ?? title}\n\n${options.message ?? message}`,
  });
}

function squashWording(repo: HostedRepository, pull: Pull, base: string): [string, string] {
  const messages = ownCommits(repo, pull, base).map(({ message }) => message);
  if (messages.length !== 1) {
    return [`${pull.title} (#${pull.number})`, messages.map((text) => `* ${text}`).join("\n\n")];
  }
  const [subject, ...rest] = messages.join().split("\n");
  return [`${subject} (#${pull.number})`, rest.join("\n").trim()];
}

async function rebase(repo: HostedRepository, pull: Pull, base: string, by: string) {
  const landed: string[] = [];
  for (const commit of ownCommits(repo, pull, base)) {
    const onto = landed.at(-1) ?? base;
    const tree = await replay(repo.gitDir, onto, commit.parents.join(), commit.sha);
    if (!tree) throw new Refusal(405, "This branch can't be rebased");
    const committer = repo.site.identity(by);
    landed.push(writeCommit(repo.gitDir, { ...commit, tree, parents: [onto], committer }));
  }
  return landed;
}

/** Makes a merge queue's commit for a pull request, on top of `parent`, and asks for its checks. */
export async function enqueuePull(repo: HostedRepository, pull: Pull, parent: string, by: string) {
  const sha = await combine(repo, pull, parent, { method: "squash" }, by);
  const ref = `refs/heads/gh-readonly-queue/${pull.base}/pr-${pull.number}-${parent}`;
  pull.queueRef = ref;
  moveRef(repo, ref, sha, QUEUE);
  emit(repo, "merge_group", by, () => ({
    action: "checks_requested",
    merge_group: {
      head_sha: sha,
      head_ref: ref,
      base_sha: parent,
      base_ref: `refs/heads/${pull.base}`,
      head_commit: simpleCommitShape(repo, sha),
    },
  }));
  return sha;
}

export function dequeuePull(repo: HostedRepository, pull: Pull, by: string): void {
  if (pull.queueRef) moveRef(repo, pull.queueRef, ABSENT, QUEUE);
  pull.queueRef = undefined;
  announce(repo, pull, "dequeued", by, { reason: "MANUAL" });
}

export async function updateBranch(
  repo: HostedRepository,
  pull: Pull,
  by: string,
): Promise<string> {
  const [base, head] = [repo.resolve(pull.base), pull.headSha];
  if (pull.state !== "open") throw new Refusal(422, "The pull request is closed.");
  if (contains(repo.gitDir, head, base)) {
    throw new Refusal(422, "There are no new commits on the base branch.");
  }
  const tree = await mergeCommits(repo.gitDir, head, base);
  if (!tree) throw new Refusal(422, "merge conflict between base and head");
  if (pull.headSha !== head) return updateBranch(repo, pull, by);
  const sha = writeCommit(repo.gitDir, {
    tree,
    parents: [head, base],
    author: repo.site.identity(by),
    committer: WEB_COMMITTER,
    message: `Merge branch '${pull.base}' into ${pull.head}`,
  });
  moveRef(repo.headRepository(pull), `refs/heads/${pull.head}`, sha, by);
  return sha;
}

export async function revertPull(repo: HostedRepository, pull: Pull, by: string): Promise<string> {
  if (!pull.mergeCommit) throw new Error(`#${pull.number} has not been merged`);
  const base = repo.resolve(pull.base);
  const tree = await replay(repo.gitDir, base, pull.mergeCommit, pull.baseSha);
  if (!tree) throw new Error(`reverting #${pull.number} conflicts with ${pull.base}`);
  if (repo.tip(pull.base) !== base) return revertPull(repo, pull, by);
  const [subject] = readCommit(repo.gitDir, pull.mergeCommit).message.split("\n");
  const reverted = pull.landed.map((sha) => `This reverts commit ${sha}.`);
  const person = repo.site.identity(by);
  const sha = writeCommit(repo.gitDir, {
    tree,
    parents: [base],
    author: person,
    committer: person,
    message: `Revert "${subject}"\n\n${reverted.join("\n")}`,
  });
  moveRef(repo, `refs/heads/${pull.base}`, sha, by);
  return sha;
}
