import type { Origin } from "../model/origin.ts";
import type { ListedRelease } from "../model/release.ts";
import type { TreeFile } from "../model/tree.ts";
import type { ReleaseMetadata } from "./metadata.ts";

/** What one kind of origin can give. What is not there is `undefined`; a failed look-up throws. */
export interface Source {
  /** Every release, in any order. */
  list(): Promise<ListedRelease[]>;
  find(tag: string): Promise<ListedRelease | undefined>;
  /** The names of a release's assets that are fully uploaded. */
  assetNames(tag: string): Promise<string[]>;
  asset(tag: string, name: string): Promise<Buffer | undefined>;
  /** Where an asset has an id that changes with its content. */
  assetId?(tag: string, name: string): Promise<string | undefined>;
  /** A file of the upstream's source at a tag. */
  file(tag: string, path: string): Promise<Buffer | undefined>;
  /** The path of every file of its source at a tag. */
  paths(tag: string): Promise<string[]>;
  /** Those of the paths that its source has at a tag. A link among them is refused. */
  files(tag: string, paths: readonly string[]): Promise<Map<string, TreeFile>>;
  /** The id of each tag's commit, where the origin is a git repository. */
  commits(): Promise<ReadonlyMap<string, string>>;
  /** A release's chart archive, where the origin is one of charts. */
  chart(tag: string): Promise<Buffer | undefined>;
  /** The provenance file that goes with that archive. */
  provenance?(tag: string): Promise<Buffer | undefined>;
  /** Whether `chart` refuses an archive that a keyring does not vouch for. */
  isVerified?: boolean;
  /** Whether that archive, though of the listed name and version, is not of its index's digest. */
  hasStaleDigest?(tag: string): Promise<boolean>;
  /** Whether a chart says so of itself, where that can be told without a download. */
  isDeprecated(tag: string): Promise<boolean>;
  isArchived(): Promise<boolean>;
  /** Where the origin is one of charts or images, and can tell that without a download. */
  metadata?(tag: string): Promise<ReleaseMetadata | undefined>;
}

export interface ImageQuery {
  upstream: string;
  origin: Origin;
  release: ListedRelease;
  repository: string;
  tag: string;
  /** Whether the digest itself is wanted, and not only that the tag exists. */
  needsDigest: boolean;
  /** An earlier environment's digest, which will be written whatever the tag has now. */
  promoted?: string;
}

/** Where people see the forges that a plain `owner/repo` is on, as `https://github.com`. */
export interface ForgeSites {
  githubUrl: string;
  giteaUrl?: string;
}

/** All that planning may ask of the world beyond the repository. */
export interface UpstreamClient {
  /** A mirror knows none. */
  sites?: ForgeSites;
  source(name: string, origin: Origin): Source;
  /** Whether this is a mirror that has nothing of the upstream. */
  lacks?(name: string, origin: Origin): boolean;
  /** Refuses an image that cannot be had; else gives its digest, at least if that is needed. */
  confirmImage(query: ImageQuery): Promise<string | undefined>;
}

export const NO_FILES: Pick<
  Source,
  | "assetNames"
  | "asset"
  | "file"
  | "paths"
  | "files"
  | "commits"
  | "chart"
  | "isDeprecated"
  | "isArchived"
> = {
  assetNames: async () => [],
  asset: async () => undefined,
  file: async () => undefined,
  paths: async () => [],
  files: async () => new Map(),
  commits: async () => new Map(),
  chart: async () => undefined,
  isDeprecated: async () => false,
  isArchived: async () => false,
};
