import { graded } from "../config/review.ts";
import type { Config } from "../config/schema.ts";
import { distinct, type Finding } from "../model/finding.ts";
import type { FileTree } from "../model/tree.ts";
import { type Check, CheckContext, type CheckOptions } from "./context.ts";
import { buildTagMismatch } from "./rules/buildtag-mismatch.ts";
import { chartVersionStale } from "./rules/chart-version-stale.ts";
import { ensureMissing } from "./rules/ensure-missing.ts";
import { lockStale } from "./rules/lock-stale.ts";
import { providerInvalid } from "./rules/provider-invalid.ts";
import { releaseTooLarge } from "./rules/release-too-large.ts";
import { versionDrift } from "./rules/version-drift.ts";
import { versionNotBumped } from "./rules/version-not-bumped.ts";

const CHECKS: readonly Check[] = [
  providerInvalid,
  buildTagMismatch,
  versionDrift,
  chartVersionStale,
  versionNotBumped,
  lockStale,
  ensureMissing,
  releaseTooLarge,
];

/** What is out of line in a tree, by file and line. It asks no upstream. */
export async function checkTree(
  tree: FileTree,
  config: Config,
  options: CheckOptions = {},
): Promise<Finding[]> {
  const context = new CheckContext(tree, config, options);
  const found: Finding[][] = [];
  for (const check of CHECKS) found.push(await check(context));
  return graded(distinct([...context.faults, ...found.flat()]), config.review).sort(byPlace);
}

function byPlace(a: Finding, b: Finding): number {
  if (a.file === b.file) return (a.line ?? 0) - (b.line ?? 0);
  return (a.file ?? "") < (b.file ?? "") ? -1 : 1;
}
