import type { Edit } from "../../text/edits.ts";

/** A use of an image, written whole or split over several keys. */
export interface ImageReference {
  /** In full, with its registry. Empty, with a `skipReason`, where only the tag is written. */
  repository: string;
  /** What a target may also call it, where only a guess gave it its registry. */
  alias?: string;
  tag: string | undefined;
  /** The tag that a comment or the chart gives for a bare digest. */
  namedTag?: string;
  /** Why it is dead text, which is never edited and holds no version. */
  ignoreReason?: string;
  /** Why it cannot be edited, and what to write. */
  skipReason?: string;
  /** The other images whose tag is this very text. */
  sharedWith?: string[];
  hasDigest: boolean;
  /** Where its tag, or else its digest, ends. */
  end: number;
  /** Where a digest under a key of its own ends. */
  digestEnd?: number;
  line: number;
  inComment: boolean;
  /** Whether it is plainly an image, and not only shaped like one. */
  isEvident: boolean;
  /** Split over keys of a chart that name no registry, so that a template may add any. */
  lacksRegistry?: boolean;
  /** Where its name and tag are written, which is then no whole reference as well. */
  covers?: readonly { start: number; end: number }[];
  text: string;
  edits(tag: string, digest: string): Edit[];
}

export const COMPUTED_TAG =
  "this image's tag is computed; follow the place that gives it with a `value` or `text` target";

export function hasRegistry(name: string): boolean {
  return /^([^/]*[.:][^/]*|localhost)\//.test(name);
}

/** `name:tag@digest`, of which the last two may be missing. */
export function parseImage(text: string): { name: string; tag?: string; digest?: string } {
  const [, name = "", tag, digest] = /^(.*?)(?::([\w.-]+))?(?:@(sha256:\w+))?$/s.exec(text) ?? [];
  return { name, tag, digest };
}

export const COMPUTED_NAME = "this image's name is computed; follow its tag with a `value` target";
