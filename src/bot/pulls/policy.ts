import type { Policy } from "../../config/policy.ts";
import { policyFor } from "../../config/upstream.ts";
import { nextWindow } from "../../config/windows.ts";
import type { Move } from "../../model/plan.ts";
import { compareVersions, levelBetween } from "../../model/version.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";

function policyOf({ planContext }: BaseBranch, { upstream, from, release }: Move): Policy {
  return policyFor(planContext.get(upstream).config, levelBetween(from, release.version));
}

/** The labels or reviewers of all of a plan's moves. */
export function wantedFor(
  { config }: RepoContext,
  { base, plan }: BranchPlan,
  key: "labels" | "reviewers",
): string[] {
  const general = config.pullRequests[key];
  if (plan.moves.length === 0) return general;
  return [...new Set(plan.moves.flatMap((move) => policyOf(base, move)[key] ?? general))];
}

/** Whether every move may be merged with nobody's word. A new digest counts as a patch. */
export function isRoutine({ config }: RepoContext, { base, plan }: BranchPlan): boolean {
  return (
    plan.moves.length > 0 &&
    !plan.findings.some(({ rule }) => rule === "promotion-skipped") &&
    plan.moves.every((move) => {
      const { from, release, digest } = move;
      if (!from || (!digest && compareVersions(from, release.version) >= 0)) return false;
      const level = levelBetween(from, release.version);
      return policyOf(base, move).autoMerge ?? config.pullRequests.autoMerge.includes(level);
    })
  );
}

/** The first time from `now` on that the schedules of all of a plan's moves allow. */
export function mergeWindow({ base, plan }: BranchPlan, now: number): number {
  const schedules = new Set(plan.moves.flatMap((move) => policyOf(base, move).schedule || []));
  return nextWindow([...schedules], now);
}
