import { toRegistryTag } from "../model/image.ts";
import type { Edit } from "../text/edits.ts";

/** What follows the colon in one tag of a `#!BuildTag:` line. */
export interface BuildTag {
  /** What stands before the colon. */
  name: string;
  text: string;
  start: number;
}

export function buildTags(text: string): BuildTag[] {
  return [...text.matchAll(/^(\uFEFF?#!BuildTag:)(.*)/gm)].flatMap(
    ({ 1: head = "", 2: tags = "", index }) =>
      Array.from(
        tags.matchAll(/(?<!\S)(\S*):([^\s:]+)(?!\S)/g),
        ({ 1: name = "", 2: text = "", index: at }) => ({
          name,
          text,
          start: index + head.length + at + name.length + 1,
        }),
      ),
  );
}

/** Each BuildTag that holds one of the old versions comes to hold the new one. */
export function moveBuildTags(text: string, olds: readonly string[], next: string): Edit[] {
  const spellings = [
    toRegistryTag,
    (version: string) => version,
    (version: string) => version.replace(/\+.*/, ""),
  ];
  const pairs = spellings.flatMap((spell) =>
    olds.map((old) => [old, next].map((version) => spell(version).replace(/^v/, ""))),
  );
  return buildTags(text).flatMap((tag) => {
    const skip = tag.text.startsWith("v") ? 1 : 0;
    const [old, moved] =
      pairs.find(([held]) => `${tag.text.slice(skip)}-`.startsWith(`${held}-`)) ?? [];
    const start = tag.start + skip;
    return old && moved ? [{ start, end: start + old.length, text: moved }] : [];
  });
}
