import type { Config } from "../config/schema.ts";
import type { UpstreamConfig } from "../config/upstream.ts";
import type { Finding } from "../model/finding.ts";
import type { Discovery, Reference } from "../targets/target.ts";

/** A reference that was seen, with the upstream that follows it or the reason why none does. */
export type SeenReference = Pick<
  Discovery,
  | "name"
  | "origin"
  | "update"
  | "file"
  | "line"
  | "held"
  | "skipReason"
  | "ignoreReason"
  | "tag"
  | "isAdvisory"
> & { upstream?: string };

export interface Resolution {
  upstreams: Map<string, UpstreamConfig>;
  seen: SeenReference[];
}

/** The config, with the references that each of its upstreams has in the tree. */
export interface Written {
  config: Config;
  references: ReadonlyMap<string, readonly Reference[]>;
}

export const TURNED_OFF = "the config turns it off with `enabled: false`";

export function isUnfollowed({ skipReason, ignoreReason, isAdvisory }: SeenReference): boolean {
  return !!skipReason && !ignoreReason && !isAdvisory;
}

/** What a repository's files alone say of it. Plain data, so it can be kept for as long as its tree. */
export interface Discovered {
  found: Discovery[];
  /** A warning for each file that was skipped because it cannot be read. */
  unread: Finding[];
}
