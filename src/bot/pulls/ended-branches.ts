import { RetryLater } from "../../model/retry-later.ts";
import { authorship } from "../branches/authorship.ts";
import { pushBranch } from "../branches/commits.ts";
import { BRANCH_PREFIX, type RepoContext } from "../repo/context.ts";
import { PULL } from "../repo/markers.ts";
import type { UpdateResult } from "../updates/result.ts";

/** Deletes the branches of our pull requests that have ended, unless people's work would be lost. */
export async function deleteEndedBranches(
  repo: RepoContext,
  results: readonly UpdateResult[],
): Promise<void> {
  // The forge closes a pull request whose base is deleted.
  const open = [...repo.open, ...results.flatMap(({ pull }) => pull ?? [])];
  const inUse = new Set(
    open.flatMap(({ branch, base, isFromFork }) => (isFromFork ? base : [branch, base])),
  );
  for (const [branch, tip] of [...repo.tips]) {
    if (!branch.startsWith(BRANCH_PREFIX) || inUse.has(branch)) continue;
    // A branch that stays harms nothing, and a ruleset may well forbid its deletion.
    await deleteIfSpent(repo, branch, tip).catch((error) => {
      if (error instanceof RetryLater) throw error;
    });
  }
}

async function deleteIfSpent(repo: RepoContext, branch: string, tip: string): Promise<void> {
  const [pull] = await repo.pulls.endedFrom(branch);
  if (!pull || !repo.isOurs(pull) || pull.head !== tip) return;
  if (pull.state === "merged") return pushBranch(repo, branch, undefined);
  const [base, state] = [repo.tips.get(pull.base), PULL.read(pull.body)];
  if (!base || !state || state.deleted || PULL.isNewer(pull.body)) return;
  if ((await authorship(repo.services, base, tip)).theirs.length > 0) return;
  await pushBranch(repo, branch, undefined);
  // To reopen it, a person must first restore the branch, which must then not vanish again.
  await repo.pulls.update(pull.number, {
    body: PULL.write({ ...state, deleted: true }, pull.body),
  });
}
