import type { Content } from "../git/trees.ts";

export type Permissions = Record<string, string>;
export type Role = "admin" | "maintain" | "write" | "triage" | "read";

export interface Account {
  id: number;
  login: string;
  type: "User" | "Organization" | "Bot";
}

export interface Installation {
  id: number;
  owner: string;
  repositoryIds: Set<number> | "all";
}

export interface Comment {
  id: number;
  body: string;
  user: string;
  reactions: string[];
  /** Who left each of `reactions`, in the same order. */
  reactors: { id: number; user: string }[];
  createdAt: string;
  updatedAt: string;
}

export interface Issue {
  id: number;
  number: number;
  title: string;
  body: string;
  state: "open" | "closed";
  stateReason: string | null;
  user: string;
  labels: string[];
  comments: Comment[];
  createdAt: string;
  updatedAt: string;
  closedAt: string | null;
  closedBy: string | null;
}

export interface Pull extends Issue {
  head: string;
  headSha: string;
  headRepositoryId: number;
  base: string;
  baseSha: string;
  draft: boolean;
  merged: boolean;
  mergeCommit: string | null;
  /** The commits that merging put on the base's first-parent line, oldest first. */
  landed: string[];
  reviewers: string[];
  teamReviewers: string[];
  lineComments: Comment[];
  /** While it is in the merge queue, the ref of the queue's commit. */
  queueRef?: string | undefined;
}

export const isPull = (issue: Issue): issue is Pull => "head" in issue;

export interface Asset {
  id: number;
  name: string;
  label: string | null;
  bytes: Buffer;
  contentType: string;
  digest: string | null;
  state: string;
  uploader: string;
  createdAt: string;
}

export type AssetOptions = Partial<Omit<Asset, "id" | "name" | "bytes">>;

export interface Release {
  id: number;
  tag: string;
  target: string;
  name: string | null;
  notes: string;
  draft: boolean;
  prerelease: boolean;
  author: string;
  createdAt: string;
  publishedAt: string | null;
  assets: Asset[];
  /** Replaces any asset of the same name. */
  addAsset(name: string, bytes: Content, options?: AssetOptions): Asset;
}

export interface CheckRun {
  id: number;
  suiteId: number;
  app: string;
  name: string;
  headSha: string;
  status: string;
  conclusion: string | null;
  externalId: string;
  detailsUrl: string | null;
  title: string | null;
  summary: string | null;
  text: string | null;
  annotations: Record<string, unknown>[];
  startedAt: string;
  completedAt: string | null;
}

export interface Status {
  id: number;
  sha: string;
  context: string;
  state: "success" | "failure" | "error" | "pending";
  createdAt: string;
}

/** GitHub's timestamps have no fractions of a second. */
export function timestamp(when: Date | string | number = Date.now()): string {
  return new Date(when).toISOString().replace(/\.\d+/, "");
}
