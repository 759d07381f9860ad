export interface Pull {
  number: number;
  url: string;
  author: string | undefined;
  title: string;
  body: string;
  state: "open" | "merged" | "closed";
  draft: boolean;
  base: string;
  branch: string;
  head: string;
  isFromFork: boolean;
  /** From a forge that may close one unasked, in our name. Nobody has declined such a one. */
  isClosedByUs?: boolean;
}

export interface PullText {
  title: string;
  body: string;
}

export interface NewPull extends PullText {
  base: string;
  branch: string;
  draft: boolean;
}

/** With neither a merge nor a refusal, a branch has moved, and that push brings a job of its own. */
export interface MergeResult {
  merged: boolean;
  refusal?: string;
  /** The refusal will pass by itself, and no event will say when. */
  isPassing?: boolean;
  /** It was refused, and the base takes only branches that are up to date with it. */
  isBehind?: boolean;
  /** It has joined the base's merge queue. */
  isQueued?: boolean;
}

export interface Pulls {
  /** Oldest first. The list may lag behind `get`. */
  open(): Promise<Pull[]>;
  /** The latest that were merged or closed from a branch, newest first. Others' may be left out. */
  endedFrom(branch: string): Promise<Pull[]>;
  get(number: number): Promise<Pull>;
  changedPaths(number: number): Promise<string[]>;
  /** The pull request whose merge put a commit on its branch. */
  mergedBy(commit: string): Promise<Pick<Pull, "number" | "title"> | undefined>;
  /** Where the repository can have no drafts, it is opened as ready. */
  create(pull: NewPull): Promise<Pull>;
  update(number: number, fields: Partial<PullText> & { state?: "closed" }): Promise<Pull>;
  /** Of a pull request that was read here. Returns whether the repository can have drafts. */
  setDraft(pull: Pull, draft: boolean): Promise<boolean>;
  label(number: number, labels: string[]): Promise<void>;
  /** `owner/slug` is a team. Returns whether the names were accepted. */
  requestReview(number: number, names: readonly string[]): Promise<boolean>;
  /** Merges this very head, by the first method that the repository allows, or queues it. */
  merge(number: number, head: string): Promise<MergeResult>;
  /** The names of the repository's branches may show, with no request, that no queue is at work. */
  isQueued(pull: Pull, branches?: Iterable<string>): Promise<boolean>;
  dequeue(pull: Pull): Promise<void>;
}
