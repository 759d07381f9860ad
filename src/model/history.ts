import type { FileTree } from "./tree.ts";

/** A commit on a branch's first-parent line. */
export interface Landing {
  id: string;
  /** When it was committed. */
  at: number;
  parent?: string;
  /** It has a parent, which a shallow clone lacks. */
  isCut?: boolean;
}

/** What a branch has held. */
export interface BranchHistory {
  head: string;
  /** The newest commit, from `commit` back, that changed one of these files or folders. */
  lastChange(commit: string, paths: readonly string[]): Promise<Landing | undefined>;
  tree(commit: string): Promise<FileTree>;
}

/** All that planning is told of time. */
export interface Timeline {
  now: number;
  /** Or why there is none. */
  history(): Promise<BranchHistory | string>;
  /** The keys of the promotions whose wait a person has ended. */
  waived: Set<string>;
}
