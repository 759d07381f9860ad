import type * as z from "zod";
import type { LockTime } from "../charts/lock.ts";
import type { Package } from "../charts/package-file.ts";
import type { VendoredBase } from "../charts/vendored.ts";
import { type Finding, Refusal } from "../model/finding.ts";
import type { Origin } from "../model/origin.ts";
import type { Bump, LocalChange } from "../model/plan.ts";
import type { Release } from "../model/release.ts";
import type { FileTree, TreeFile } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import type { Edit } from "../text/edits.ts";
import type { Upstream } from "../upstreams/upstream.ts";

/** A kind of update. Its schema reads an entry of `updates` that has its key. */
export interface TargetKind {
  key: string;
  schema: z.ZodType<Target>;
  /** What a repository with no config could follow this way. A file that cannot be read is passed over. */
  discover?(tree: FileTree, giteaUrl?: string): Promise<Discovery[]>;
}

/** One reference, as it was found with no config. With no `origin` its source cannot be told. */
export interface Discovery {
  /** What a person would call the upstream. */
  name: string;
  origin?: Origin;
  /** The upstream's `tag` pattern, where its tags need one. */
  tag?: string;
  /** An entry of `updates` whose references include this one. It may include others. */
  update: Record<string, string>;
  /** The place, exactly as that entry's `Reference` gives it. */
  file: string;
  line: number;
  /** The version, tag or range that is written there. */
  held?: string;
  /** Why it cannot be followed, and what to write. */
  skipReason?: string;
  /** Why it is left alone on purpose. */
  ignoreReason?: string;
  /** It only repeats a version, as a comment does, so it moves with others and is not listed. */
  isAdvisory?: boolean;
  /** The references that have this very object are one upstream, whatever their own origins. */
  movesWith?: Application;
}

/** What several references are versions of: a chart's application, or a provider. */
export interface Application {
  name: string;
  version: Version | undefined;
  /** Where it releases, as far as the files tell for certain. */
  origin?: Origin;
  tag?: string;
  /** Better origins, the likeliest first. One is taken only if it has a release of `version`. */
  guesses?: readonly Origin[];
  /** The images that take its version as their tag. */
  images?: readonly Origin[];
  /** Why a guess could be neither confirmed nor ruled out. */
  failure?: Refusal;
  provider?: HeldProvider;
}

/** What a Cluster API provider's ConfigMap says of where it came from. */
export interface HeldProvider {
  /** clusterctl's word for its name and type, such as `bootstrap-rke2`. */
  label: string;
  asset: string;
  /** Its manager's image, with no tag. */
  image: string;
  isRancherBuild: boolean;
  /** The repository can ask for another version than the one that Turtles pins. */
  ahead: boolean;
  /** Its labels among Turtles' pins, once it is seen there. */
  pinnedAs?: readonly string[];
}

export interface Target {
  /** The entry as a person would name it: `image ghcr.io/acme/owl`. */
  label: string;
  /** It merges copies of the upstream's files, and so runs before the other targets. */
  isCopy?: boolean;
  /** It holds a chart, whose versions are SemVer's. */
  isChart?: boolean;
  /** The folder of the chart that it keeps a copy of. */
  vendors?: string;
  /** The files that hold all of its references, where discovery has seen them. */
  files?: readonly string[];
  references(context: TargetContext): Promise<Reference[]>;
}

export interface TargetContext {
  tree: FileTree;
  upstream: Upstream;
  /** The folders of the charts that this upstream's `vendor` targets keep. */
  vendored?: readonly string[];
  /** Only the references in these files are wanted, so others need not be read. */
  files?: readonly string[];
  /** The upstream of any chart of a package, unless a mirror lacks it. */
  upstreamOf?(found: Package): Promise<Upstream | undefined>;
}

/** One place in the repository that follows an upstream. */
export interface Reference {
  file: string;
  line: number;
  /** The version written there. */
  version: Version | undefined;
  /** Other files or folders that settle it, such as a range's lock. */
  settledBy?: readonly string[];
  /** A comment names a version, but the repository does not hold it. */
  isAdvisory?: boolean;
  /** Why it cannot be followed, where only a look-up could tell. */
  skipReason?: string;
  /** Who else owns the place, so that it is never edited. `findReferences` fills it in. */
  managedBy?: "sops" | "flux";
  /** Its target's `isCopy`. `findReferences` fills it in. */
  isCopy?: boolean;
  /** The image or artifact, in full, whose tag the version is. */
  image?: string;
  /** It has a digest too, which moves when its tag is pushed again. A comment only quotes one. */
  digest?: "held" | "quoted";
  /** That digest, from the text of its file. */
  digestIn?(text: string): string | undefined;
  /** The other images whose tag this very text is, as through a YAML anchor. */
  sharedWith?: readonly string[];
  /** A range that nothing locks: it starts at `version`, but takes these without an edit. */
  floatsTo?(version: Version): boolean;
  rewrite(input: RewriteInput): Promise<Rewrite>;
}

export interface RewriteInput {
  release: Release;
  /** Another upstream's pin chose it. */
  isPinned?: boolean;
  /** Missing where the rewrite is only tried, to see whether it would change anything. */
  time?: LockTime;
  /** Whom a new entry of a change log names. */
  changesAuthor?: string;
  /** The release's version in the spelling of the one that it replaces. */
  formatLike(old: Version | undefined): string;
}

export interface Rewrite {
  /** Edits to the reference's file. */
  edits: Edit[];
  /** Other files to put or, as `undefined`, to remove. */
  files?: ReadonlyMap<string, TreeFile | undefined>;
  lock?: LockMove;
  /** The local changes that a merge has kept. */
  carried?: LocalChange[];
  copy?: VendoredBase & { folder: string };
  /** How far charts move where the config does not say. */
  bump?: Bump;
  findings?: Finding[];
}

/** The new version of the dependency at `index`, for the lock of the chart in `folder`. */
export interface LockMove {
  folder: string;
  index: number;
  version: string;
}

export function unmatched(file: string, reason: string): Refusal {
  return new Refusal("target-unmatched", reason, { file });
}

export const ENCRYPTED = "its file is encrypted with SOPS; move it with `sops edit`";

export const FLUX_MOVES_IT = "Flux's image automation moves it";

export function isFollowed({ skipReason, ignoreReason }: Discovery): boolean {
  return !skipReason && !ignoreReason;
}

export function placeKey({ file, line }: Pick<Discovery, "file" | "line">): string {
  return `${file}:${line}`;
}

/** The line of a place in a package's chart, which only its upstream could show. */
export const ANY_LINE = 0;
