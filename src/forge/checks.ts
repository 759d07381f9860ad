import type { Severity } from "../model/finding.ts";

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
  hasPassed: boolean;
  title: string;
  summary: string;
  annotations: Annotation[];
}

export interface Checks {
  /** Whether other people's checks of a commit have passed. With none that passed, they have not. */
  passed(commit: string): Promise<boolean>;
  /** Reports on a commit, unless our latest report on it is this very one. */
  report(commit: string, result: CheckResult): Promise<void>;
}
