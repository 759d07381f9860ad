import { setTimeout as sleep } from "node:timers/promises";
import type { MergeResult } from "../pulls.ts";
import { type GiteaApi, reasonIn } from "./api.ts";
import type { GiteaRepository } from "./shapes.ts";

/** Gitea checks a pull request anew after each push and each refusal, mostly within these. */
const WAITS_MS = [500, 1000, 2000];

/**
 * Gitea tells its reasons for refusing a merge apart only by their words. Its own auto-merge is
 * never used: that takes a later head too, and waits for no check unless the branch is protected.
 */
export async function mergeOnGitea(
  api: GiteaApi,
  repository: GiteaRepository,
  number: number,
  head: string,
  [waitMs, ...later] = WAITS_MS,
): Promise<MergeResult> {
  const fields = { Do: methodOf(repository), head_commit_id: head };
  const answer = await api.send("POST", `/pulls/${number}/merge`, fields, [403, 405, 409]);
  if (answer.status < 300) return { merged: true };
  const refusal = reasonIn(answer) || `It answered ${answer.status}.`;
  if (/head out of date|already merged/i.test(refusal)) return { merged: false };
  if (!/try again later/i.test(refusal))
    return { merged: false, refusal, isBehind: /behind the base/i.test(refusal) };
  if (waitMs === undefined) {
    const either = "It is still being checked, or conflicts with its base.";
    return { merged: false, refusal: either, isPassing: true };
  }
  await sleep(waitMs);
  return mergeOnGitea(api, repository, number, head, later);
}

/** The last two may keep the commit's old date, from which a promotion's wait would then count. */
function methodOf(repository: GiteaRepository): string {
  if (repository.allow_squash_merge) return "squash";
  if (repository.allow_merge_commits) return "merge";
  if (repository.allow_rebase_explicit) return "rebase-merge";
  return repository.allow_rebase ? "rebase" : "fast-forward-only";
}
