import type { Severity } from "../model/finding.ts";
import type { Pull } from "./pulls.ts";

/** The name of our own check. */
export const CHECK_NAME = "Chartwright";

export interface Annotation {
  path: string;
  line: number;
  severity: Severity;
  title: string;
  message: string;
}

export interface CheckResult {
  /** Names what was checked, so that it is not reported twice. */
  id: string;
  /** `pending` has found no error so far. */
  state: "success" | "failure" | "pending";
  title: string;
  summary: string;
  annotations: Annotation[];
  hasFindings: boolean;
  /** Where a check has no page of its own, it is shown on this. */
  pull?: Pick<Pull, "number" | "url" | "author">;
}

/** Other people's checks of a commit, by name. */
export interface CheckStanding {
  /** At least one has passed, and none has failed or is still to finish. */
  hasPassed: boolean;
  failed: string[];
  running: string[];
}

export interface Checks {
  /** Nothing, if the token may not read checks. */
  standing(commit: string): Promise<CheckStanding | undefined>;
  /** The `id` of our latest report on a commit. */
  lastReport(commit: string): Promise<string | undefined>;
  /** Where the token may not write checks, nothing is reported. */
  report(commit: string, result: CheckResult): Promise<void>;
}
