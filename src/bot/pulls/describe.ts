import { issueLink } from "../../messages/markdown.ts";
import type { MergeWait } from "../../messages/views.ts";
import type { RepoContext } from "../repo/context.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import { mergeWaits, steadyWaits } from "./auto-merge.ts";
import { adoptPlan, ensurePullRequest } from "./ensure.ts";
import type { ManagedPull } from "./managed-pull.ts";
import { noteObjections } from "./objections.ts";
import { pullText } from "./text.ts";
import { reportVerdict, verdictOn } from "./verdict.ts";

/** Gives a branch that holds its plan a pull request, a check run and comments that say how it stands. */
export async function describePull(
  repo: RepoContext,
  managed: ManagedPull,
  branchPlan: BranchPlan,
  head: { isShared: boolean; isNewCommit: boolean },
): Promise<{ waits: MergeWait[] | undefined; isIncomplete: boolean }> {
  const verdict = await verdictOn(repo, managed, branchPlan, head.isShared);
  noteObjections(repo, managed, verdict.all);
  await adoptPlan(managed, branchPlan);
  const waits = await mergeWaits(repo, managed.update, branchPlan, verdict, head);
  const text = await pullText(
    repo,
    branchPlan,
    verdict,
    waits && steadyWaits(waits),
    managed.update,
  );
  await ensurePullRequest(repo, managed, branchPlan, text);
  const { pull } = managed.update;
  if (pull?.state === "open") {
    await reportVerdict(repo, managed.update, verdict, head.isNewCommit);
    if (verdict.review?.rehearsal?.isDue) await repo.services.askForRehearsal?.(pull.number);
    if (head.isShared) await repo.commentOnce(pull.number, "shared", "notice", { shared: true });
    const followUp = issueLink(pull.number);
    for (const number of branchPlan.chore?.follows ?? [])
      await repo.commentOnce(number, `follow-up ${pull.number}`, "follow-up", { followUp });
  }
  return { waits, isIncomplete: !!verdict.review?.isIncomplete };
}
