import { type Finding, isError } from "./finding.ts";
import type { Release } from "./release.ts";
import type { TreeFile } from "./tree.ts";
import type { Version } from "./version.ts";

export const BUMPS = ["patch", "minor", "major", "follow", "upstream", "none"] as const;
/** How far a changed chart's own version moves. */
export type Bump = (typeof BUMPS)[number];

/** An upstream going from the version that the repository holds to a release. */
export interface Move {
  upstream: string;
  from: Version | undefined;
  release: Release;
  /** The upstream whose pin chose this release. */
  pinnedBy?: string;
  /** Where the tag stays and was pushed again: the start of its new digest. */
  digest?: string;
}

export interface ChartChange {
  path: string;
  name: string;
  from: string;
  to: string;
  /** On a branch of ours, a person has set it in place of the planned one. */
  isByHand?: boolean;
}

/** With no `before` the file is added, and with no `after` removed. */
export interface FileChange {
  path: string;
  before: TreeFile | undefined;
  after: TreeFile | undefined;
}

/** How a copy of an upstream's file still differs from it, in lines. */
export interface LocalChange {
  file: string;
  kind: "added" | "changed" | "removed";
  added: number;
  removed: number;
}

/** A plan with an error among its findings has no changes. */
export interface Plan {
  moves: Move[];
  charts: ChartChange[];
  changes: FileChange[];
  carried?: LocalChange[];
  /** The discovered upstreams that could not be planned. A warning says why for each. */
  skipped?: string[];
  findings: Finding[];
}

export function failedPlan(findings: Finding[]): Plan {
  return { moves: [], charts: [], changes: [], findings };
}

export function hasFailed(plan: Plan): boolean {
  return plan.findings.some(isError);
}
