import { type Finding, isError, needsPerson } from "../../model/finding.ts";
import type { RepoContext } from "../repo/context.ts";
import { movesKey, shortDigest } from "../repo/markers.ts";
import type { ManagedPull } from "./managed-pull.ts";

/** A marker lists no more than this. Of more, it keeps one digest, which any change outdates. */
const MAX_LISTED = 100;

export function holdsMerge(found: Finding, holdOn: "warning" | "error"): boolean {
  return isError(found) || needsPerson(found) || found.severity === holdOn;
}

/** Without its numbers, since versions and lines move with the base while the finding stays. */
function digestOf({ rule, severity, resource, message }: Finding): string {
  return shortDigest([rule, severity, resource, message.replace(/\d+/g, "")].join()).slice(0, 8);
}

/**
 * `accept` and `merge` are said of the findings that the pull request showed. This notes those, and
 * takes back what was said once another appears.
 */
export function noteObjections(
  { config }: RepoContext,
  managed: ManagedPull,
  findings: readonly Finding[],
): void {
  const { state } = managed.update;
  const each = findings.filter((found) => holdsMerge(found, config.pullRequests.holdOn));
  const digests = [...new Set(each.map(digestOf))].sort();
  const now = digests.length > MAX_LISTED ? [shortDigest(digests.join())] : digests;
  if (![state.accepted, state.merge].includes(movesKey(state))) {
    managed.setState({ shown: now.length > 0 ? now : undefined, warnedSince: undefined });
    return;
  }
  // An earlier release kept no list, and what was said to it stands.
  const { shown = now } = state;
  if (now.some((digest) => !shown.includes(digest)))
    managed.setState({ shown: now, accepted: undefined, warnedSince: true });
  else if (shown.length > 0) managed.setState({ shown });
}
