import { parseTag, parseVersion, type Version } from "./version.ts";

/** A tag's version, with the pattern that it needs if a word comes first, as in `release-1.7.4`. */
export function readTag(tag: string): { version: Version | undefined; pattern?: string } {
  const plain = parseVersion(tag);
  const [, word] = /^([A-Za-z][\w./-]*?[-_/])(?=v?\d+\.\d)/.exec(tag) ?? [];
  const pattern = `${word}{{version}}`;
  const version = !plain && word ? parseTag(tag, pattern) : undefined;
  return version ? { version, pattern } : { version: plain };
}
