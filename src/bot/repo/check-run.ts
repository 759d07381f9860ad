import type { CheckResult } from "../../forge/checks.ts";
import { reviewView } from "../../messages/review-view.ts";
import type { CheckRunView } from "../../messages/views.ts";
import { distinct, isError } from "../../model/finding.ts";
import { hasTrait } from "../../model/rule-names.ts";
import { bySeverity } from "../../review/review.ts";
import { shortDigest } from "./markers.ts";
import type { RepoServices } from "./services.ts";

export interface CheckReport extends Omit<CheckRunView, "review" | "isMendable"> {
  review: Parameters<typeof reviewView>[0];
  /** `/chartwright fix` can add a commit to it. */
  mayFix?: boolean;
  pull?: CheckResult["pull"];
}

/** Words the check run of a commit, and reports it unless that is what it says already. */
export async function reportCheck(
  { forge, templates, clone, reportsChecks }: RepoServices,
  head: string,
  { review, mayFix = false, pull, ...rest }: CheckReport,
  { isNewCommit = false } = {},
): Promise<void> {
  if (!reportsChecks) return;
  const findings = bySeverity(distinct(review.findings));
  const view = reviewView({ ...review, findings });
  const isMendable = mayFix && findings.some(({ rule }) => hasTrait(rule, "fixable"));
  const summary = templates.markdown("check-run", { ...rest, review: view, isMendable });
  const hasPassed = !!rest.isAccepted || !findings.some(isError);
  // An operator's template may word both verdicts alike.
  const verdict = `${rest.isAccepted ? " accepted" : ""}${rest.isRehearsing ? " rehearsing" : ""}`;
  const id = shortDigest(summary + verdict);
  if (!isNewCommit && (await forge.checks.lastReport(head)) === id) return;
  const placed = findings.some(({ file }) => file);
  const paths = new Set(placed ? (await clone.tree(head)).paths() : []);
  await forge.checks.report(head, {
    id,
    state: !hasPassed ? "failure" : rest.isRehearsing ? "pending" : "success",
    title: templates.plain("check-run-title", view),
    summary,
    hasFindings: findings.length > 0,
    pull,
    annotations: findings.flatMap(({ rule, severity, message, file, line = 1 }) =>
      file && paths.has(file) ? { path: file, line, severity, title: rule, message } : [],
    ),
  });
}
