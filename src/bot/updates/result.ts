import type { MergeWait } from "../../messages/views.ts";
import type { Finding } from "../../model/finding.ts";
import type { ChartChange } from "../../model/plan.ts";
import type { UpdateBranch } from "./update-branch.ts";

export type CloseReason =
  | { closed: "done" | "held" | "ignored" | "unfollowed" | "withdrawn" | "moved" | "unpromoted" }
  /** By the pull request with this number, where that is known. */
  | { closed: "carried"; by?: number }
  | { closed: "young"; until: number };

/** A release that is not offered: a person closed or reverted the pull request with this number. */
export interface DeclinedRelease {
  name: string;
  tag: string;
  number: number;
}

/** A release that is not offered before its schedule's next window. */
export interface ScheduledRelease {
  name: string;
  tag: string;
  opens: number;
}

export type UpdateOutcome =
  /** Its pull request holds the plan; `merged`, if this job then merged it. */
  | {
      kind: "open" | "merged";
      waits: MergeWait[];
      byHand: ChartChange[];
      /** A refusal of its merge that a later try should not meet. */
      passing?: string;
    }
  | { kind: "closed"; reason: CloseReason }
  /** It could not be given the plan, and the findings say why. */
  | { kind: "blocked" }
  /** These releases wait for room under `pullRequests.limit`. */
  | { kind: "waiting"; releases: string[] }
  /** Nothing was called for, or could be planned. */
  | { kind: "skipped" }
  /** Something went wrong on the way to the forge, and is worth another try. */
  | { kind: "failed"; error: unknown };

/** An update branch as a job has left it, and how it came to that. */
export type UpdateResult = UpdateBranch &
  UpdateOutcome & {
    /** Why it is not as it should be. */
    findings: Finding[];
    declined: DeclinedRelease[];
    scheduled: ScheduledRelease[];
  };
