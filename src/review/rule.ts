import type { Finding } from "../model/finding.ts";
import type { TreeFile } from "../model/tree.ts";

/** A chart's files, by their paths from its folder. */
export type ChartFiles = ReadonlyMap<string, TreeFile>;

/** An object that a chart puts into a cluster. */
export interface Resource {
  /** Empty for the core API. */
  group: string;
  kind: string;
  name: string;
  namespace?: string;
  /** As findings name it: `Deployment/owl`. */
  label: string;
  data: Record<string, unknown>;
  /** The file that it comes from, by its path in the chart. */
  file: string;
  /** The Cluster API provider whose ConfigMap holds it. The operator applies it, not Helm. */
  provider?: string;
  /** It stands under a `crds/` folder, which Helm installs and never upgrades. */
  isInstallOnly: boolean;
  /** Its name holds random text, the time or the revision, and so is new at each upgrade. */
  isNamedAfresh?: boolean;
  /** The same object at the next upgrade, with other random text, another time and revision. */
  nextTime?: Resource;
}

/** One resource in the two versions. With only `after` it is added, with only `before` removed. */
export interface Pair {
  before?: Resource;
  after?: Resource;
}

export interface Rendered {
  /** As Helm loads them: macros filled in, subcharts unpacked. */
  files: ChartFiles;
  /** The YAML that was laid over the chart's defaults. */
  values: string;
  resources: Resource[];
}

/** Two versions of a chart, rendered with the same set of values. */
export interface Comparison {
  before: Rendered;
  after: Rendered;
  /** Every resource that could be read in both versions. What failed to render is in none. */
  pairs: Pair[];
  /** The labels of what an earlier set of values already added or removed. */
  counted: ReadonlySet<string>;
  /** The minor version of Kubernetes: the newest known that both allow, or Infinity for a later one. */
  kubernetes: number;
  /** The APIs beyond Kubernetes' own that the templates asked for, and were told that the cluster has. */
  assumed: readonly string[];
}

/** A finding's `file` is its path in the chart, and its message does not repeat it. */
export type Rule = (comparison: Comparison) => Finding[];

export interface ReviewOptions {
  /** The command that runs helm. Without helm, what needs no rendering is still reviewed. */
  helm: string;
  macros: Readonly<Record<string, string>>;
  /** Globs of values files in the chart. Each is rendered besides the defaults. */
  valuesFiles: readonly string[];
  /** A consumer's own values for the two versions, as YAML. They replace the defaults and `valuesFiles`. */
  values?: { before: string; after: string };
  /** The dependencies whose own charts are compared in the same review. */
  reviewedElsewhere?: readonly string[];
}

export interface Review {
  findings: Finding[];
  /** The images that the new version runs and the old one did not. */
  images: string[];
}
