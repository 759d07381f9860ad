import type { PullText } from "../../forge/pulls.ts";
import { issueLink, Markdown, utcMinute } from "../../messages/markdown.ts";
import { notesView } from "../../messages/notes-view.ts";
import { MAX_PLAN_ROWS, planView } from "../../messages/plan-view.ts";
import { reviewView } from "../../messages/review-view.ts";
import type { MergeWait, PromotionView, PullRequestView } from "../../messages/views.ts";
import { isError, needsPerson } from "../../model/finding.ts";
import { memo } from "../../model/memo.ts";
import type { Plan } from "../../model/plan.ts";
import { bySeverity } from "../../review/review.ts";
import { shorten } from "../../text/lines.ts";
import { titleOf } from "../branches/commit-message.ts";
import type { RepoContext } from "../repo/context.ts";
import { movesKey, type PullState } from "../repo/markers.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { alignedPulls } from "./alignment.ts";
import type { PullVerdict } from "./verdict.ts";

function carriedView({
  carried = [],
}: Plan): Pick<PullRequestView, "carried" | "carriedCount" | "moreCarried"> {
  return {
    carried: carried.slice(0, MAX_PLAN_ROWS),
    carriedCount: carried.length,
    moreCarried: Math.max(carried.length - MAX_PLAN_ROWS, 0),
  };
}

function promotionViews(
  repo: RepoContext,
  promotions: NonNullable<BranchPlan["promotions"]>,
): Promise<PromotionView[]> {
  const linkTo = memo(async (commit) => {
    const pull = await repo.pulls.mergedBy(commit);
    return pull ? issueLink(pull.number) : new Markdown(commit);
  });
  return Promise.all(
    promotions.map(async ({ followed, release, after, arrival, isWaived = false }) => ({
      upstream: followed.name,
      tag: release.tag,
      paths: after.paths,
      // A commit may be dated in the future.
      since: arrival && arrival.at <= repo.now ? utcMinute(arrival.at) : undefined,
      follows: arrival?.commit ? await linkTo(arrival.commit) : undefined,
      isAsked: isWaived,
    })),
  );
}

export async function pullText(
  repo: RepoContext,
  { base, plan, chore, promotions = [] }: BranchPlan,
  { review, findings: planned, mustMend, noted }: PullVerdict,
  waits: MergeWait[] | undefined,
  { branch, state }: Pick<UpdateBranch, "branch" | "state">,
): Promise<PullText> {
  // The review has seen the old CRDs on both sides, so its verdict must not be that all is well.
  const untraced = review ? plan.findings.filter(({ rule }) => rule === "crd-untraced") : [];
  const findings = planned.filter((one) => !untraced.includes(one));
  const body = repo.services.templates.markdown("pull-request", {
    ...planView(plan),
    ...carriedView(plan),
    ...(await alignedPulls(repo, base, plan, branch)),
    promotions: await promotionViews(repo, promotions.slice(0, MAX_PLAN_ROWS)),
    base: base.name,
    chore: chore?.view,
    review:
      review && reviewView({ ...review, findings: bySeverity([...untraced, ...review.findings]) }),
    rehearsal: review?.rehearsal,
    mustMend: mustMend && !!review,
    waits,
    isBlocked:
      !mustMend &&
      // Otherwise the body says so with all else that the merge waits for.
      (!waits || state.hold) &&
      (review?.rehearsal?.hasObjection || review?.findings.some(isError)) &&
      state.accepted !== movesKey(state),
    findings: findings.slice(0, MAX_PLAN_ROWS).map(({ detail, ...rest }) => ({
      ...rest,
      // A command to run is shown once, where it can be copied.
      message:
        detail && rest.message.endsWith(detail)
          ? rest.message.slice(0, -detail.length)
          : rest.message,
      detail: detail && shorten(detail, 12_000 / Math.min(findings.length, MAX_PLAN_ROWS)),
    })),
    needsPerson: awaitsPerson(plan, state),
    ...notesView(noted),
    hold: state.hold,
    level: state.level,
    choices: state.choices,
    merge: state.merge === movesKey(state),
  });
  return { title: titleOf(repo, base, plan, chore), body };
}

export function awaitsPerson(plan: Plan, state: PullState): boolean {
  return plan.findings.some(needsPerson) && state.accepted !== movesKey(state);
}
