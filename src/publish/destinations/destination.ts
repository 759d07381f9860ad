import type { Origin } from "../../model/origin.ts";

export interface ChartId {
  name: string;
  version: string;
}

export interface ChartArtifact extends ChartId {
  archive: Buffer;
  /** Where `sign` is on. It must be in place no later than the archive. */
  provenance: Buffer | undefined;
  commit: string;
  /** Whether it comes from the default branch. */
  isDefaultBranch: boolean;
  notes(): Promise<string>;
  committedAt(): Promise<Date>;
}

/** A place that charts are published to. Any step may be cut off, and is then run again. */
export interface Destination {
  /** As messages name it. */
  label: string;
  /** The destination that holds its archives, and so must have a version first. */
  pointsAt?: Destination;
  /** Where others follow a chart that is published here, if that is known. */
  origin(chart: string): Origin | undefined;
  /** Whether all of this version is there. */
  has(chart: ChartId): Promise<boolean>;
  /** The archive that it holds of this version, unless that is known to be `same`. */
  fetch(chart: ChartId, same: Buffer): Promise<Buffer | undefined>;
  /** The provenance file that it holds of this version. */
  provenance(chart: ChartId): Promise<Buffer | undefined>;
  /** Another name than `archiveName` that it may serve the archive under. */
  renamed?(chart: ChartId): string;
  /** Adds what is missing, and never replaces anything. */
  put(artifact: ChartArtifact): Promise<void>;
  /** What `helm install NAME` takes after it, to install this version from here. */
  installArguments(chart: ChartId): Promise<string[] | undefined>;
}

/** What is needed of a destination to read a version that is out. */
export type Readable = Pick<Destination, "label" | "fetch" | "provenance">;

export function archiveName({ name, version }: ChartId): string {
  return `${name}-${version}.tgz`;
}

export function provenanceName(chart: ChartId): string {
  return `${archiveName(chart)}.prov`;
}
