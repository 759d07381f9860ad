import type { Identity, TokenSource } from "../git/credentials.ts";
import type { Origin } from "../model/origin.ts";
import type { Checks } from "./checks.ts";
import type { Issues } from "./issues.ts";
import type { Pulls } from "./pulls.ts";
import type { Releases } from "./releases.ts";

export interface RepoInfo {
  owner: string;
  fullName: string;
  defaultBranch: string;
  cloneUrl: string;
  /** Where others follow its releases. */
  origin: Origin;
  /** Where the forge serves its pages branch, if that is known. */
  pagesUrl: string | undefined;
  isPrivate: boolean;
  isFork: boolean;
  /** Archived, disabled, or closed to pull requests. */
  isReadOnly: boolean;
  hasIssues: boolean;
}

/** Another repository, as far as this one may see it. What it may not see is absent. */
export interface RepoReader {
  /** The first file of a folder on the default branch that has one of these paths. */
  findFile(
    folder: string,
    paths: readonly string[],
  ): Promise<{ path: string; text: string } | undefined>;
  /** The pull request whose merge has this tag. */
  pullOfTag(tag: string): Promise<{ repository: string; number: number } | undefined>;
}

/** What differs from one kind of forge to another in what people read and write. */
export interface ForgeKind {
  name: string;
  /** Where a config may be, the usual one first. An owner's defaults are in a repository so named. */
  configFolders: readonly [string, ...string[]];
}

export const FORGE_KINDS = {
  github: { name: "GitHub", configFolders: [".github"] },
  gitea: { name: "Gitea", configFolders: [".gitea", ".github"] },
} as const satisfies Record<string, ForgeKind>;

/** One repository on its host. What git can do is left to `Clone`. */
export interface Forge extends ForgeKind {
  repo: RepoInfo;
  botUser: Identity;
  gitToken: TokenSource;
  pulls: Pulls;
  issues: Issues;
  checks: Checks;
  releases: Releases;
  /** The files of a commit or the default branch, with their blobs' ids, unless there are too many. */
  files(commit?: string): Promise<Map<string, string> | undefined>;
  /** Where a branch is at this moment. */
  tip(branch: string): Promise<string>;
  /** Throws a `Refusal` where the forge does not show it. */
  mayWrite(login: string): Promise<boolean>;
  other(fullName: string): Promise<RepoReader>;
  /** Has the forge make and sign a commit of a tree that it has been sent, and gives its id. */
  signCommit?(commit: { tree: string; parents: string[]; message: string }): Promise<string>;
}

export function sameLogin(a: string | undefined, b: string): boolean {
  return a?.toLowerCase() === b.toLowerCase();
}
