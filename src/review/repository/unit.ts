import type { Finding } from "../../model/finding.ts";
import type { FileTree } from "../../model/tree.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { ChartFiles } from "../rule.ts";

/** A change to a repository: the base with its config, the tree after it, and the paths that differ. */
export interface Change {
  base: PlanContext;
  after: FileTree;
  paths: readonly string[];
}

/** Two versions of a chart, as plain data that Helm could install. An empty map is no chart. */
export interface ReviewUnit {
  name: string;
  before: ChartFiles;
  after: ChartFiles;
  /** A consumer's own values for the two versions, as YAML. */
  values?: { before: string; after: string };
  /** `manifests` is a chart made of the changed manifests that lie outside any. */
  source: { kind: "folder"; folder: string } | { kind: "manifests" } | { kind: "upstream" };
}

/** A unit whose files are read or fetched only when its turn comes, and which may then fail alone. */
export interface PendingUnit {
  /** What its findings are called by when there are several. */
  name: string;
  file?: string;
  /** The name of the chart, if it is an upstream's. */
  chart?: string;
  load(): Promise<LoadedUnit>;
}

export interface LoadedUnit {
  /** Missing where another unit holds these charts. */
  unit?: ReviewUnit;
  /** The values that consumers set and the new version has dropped. */
  orphans: Finding[];
  /** What was amiss with the new version's archive. */
  warnings?: Finding[];
}
