import type { RehearsalView } from "../../messages/views.ts";
import type { ChangeReview } from "../../review/repository/review.ts";
import { bySeverity } from "../../review/review.ts";
import type { RepoContext } from "../repo/context.ts";
import { shortDigest } from "../repo/markers.ts";
import { baseKey, lastRehearsal } from "../repo/rehearsals.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";
import type { ManagedPull } from "./managed-pull.ts";

/** A review that has the findings of its rehearsal, where the operator has turned that on. */
export interface RehearsedReview extends ChangeReview {
  rehearsal?: RehearsalView & {
    /** None has been made for this head on this base. */
    isDue: boolean;
  };
}

/** Adds what is known of a pull request's rehearsal, and waits for none. */
export async function withRehearsal(
  repo: RepoContext,
  managed: ManagedPull,
  { base, plan }: BranchPlan,
  review: ChangeReview | undefined,
): Promise<RehearsedReview | undefined> {
  if (!review || !repo.services.askForRehearsal) return review;
  const { pull, branch, state } = managed.update;
  const kept = pull && (await lastRehearsal(repo.services, pull.number));
  if (!kept || kept.head !== repo.tips.get(branch))
    return {
      ...review,
      rehearsal: { isDue: true, isPending: true, accepted: [], hasObjection: false },
    };
  const { accepted, findings } = kept.result;
  const objections = findings
    .filter(({ severity }) => severity !== "note")
    .map(({ rule, resource }) => `${rule} ${resource}`);
  const hasObjection = objections.length > 0;
  // An `accept` that came before the refusal was not meant for it.
  const refused = shortDigest(
    [...plan.moves.map(({ release }) => release.tag), ...objections].join(),
  );
  if (hasObjection && state.refused !== refused) managed.setState({ refused, accepted: undefined });
  return {
    ...review,
    findings: bySeverity([...findings, ...review.findings]),
    // A push to the base seldom changes the result, so the last one is shown meanwhile.
    rehearsal: { isDue: kept.base !== baseKey(base), isPending: false, accepted, hasObjection },
  };
}
