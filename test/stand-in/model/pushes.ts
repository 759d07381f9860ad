import { contains } from "../git/commits.ts";
import { ABSENT, readRef, writeRef } from "../git/refs.ts";
import { pushShape } from "../shapes/git-data.ts";
import { emit } from "./events.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { announce, closeIssue } from "./issues.ts";
import { followHead } from "./pulls.ts";
import type { Pull } from "./records.ts";

export interface Push {
  ref: string;
  before: string;
  after: string;
  by: string;
}

export function moveRef(repo: HostedRepository, ref: string, after: string, by: string): void {
  const before = readRef(repo.gitDir, ref) ?? ABSENT;
  writeRef(repo.gitDir, ref, after);
  afterPush(repo, { ref, before, after, by });
}

export function afterPush(repo: HostedRepository, push: Push): void {
  if (push.before === push.after || !/^refs\/(heads|tags)\//.test(push.ref)) return;
  emit(repo, "push", push.by, () => pushShape(repo, push));
  for (const target of repo.parent ? [repo, repo.parent] : [repo]) {
    for (const pull of target.pulls.filter(({ state }) => state === "open")) {
      if (pull.headRepositoryId === repo.id && push.ref === `refs/heads/${pull.head}`) {
        headMoved(target, pull, push);
      } else if (target === repo && push.ref === `refs/heads/${pull.base}`) {
        baseMoved(target, pull, push);
      }
    }
  }
}

function headMoved(repo: HostedRepository, pull: Pull, { before, after, by }: Push): void {
  if (after !== ABSENT) {
    followHead(repo, pull);
    announce(repo, pull, "synchronize", by, { before, after });
  }
  // GitHub also closes a pull request that a force push leaves without commits.
  if (after === ABSENT || contains(repo.gitDir, pull.baseSha, after)) closeIssue(repo, pull, by);
}

function baseMoved(repo: HostedRepository, pull: Pull, { after, by }: Push): void {
  if (after !== ABSENT && contains(repo.gitDir, after, pull.headSha)) {
    Object.assign(pull, { merged: true, mergeCommit: after, landed: [after] });
  }
  if (after === ABSENT || pull.merged) closeIssue(repo, pull, by);
}
