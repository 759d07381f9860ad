import { groupByEach } from "../../model/group-by.ts";
import { perObject } from "../../model/memo.ts";
import { foldersAbove, isWithin } from "../../model/tree.ts";
import { pathMatcher } from "../../text/glob.ts";

/** The files that a target's path or glob names. */
export interface Scope {
  has(file: string): boolean;
  /** Those of the items that lie in it, in order. A list is indexed once, so it must not change. */
  among<Item extends Placed>(items: readonly Item[]): Item[];
}

interface Placed {
  file: string;
}

/** A plain path is looked up, since thousands of targets may each name one file. */
export function scopeOf(glob: string): Scope {
  if (/[*?[\]{}()|"]/.test(glob)) {
    const has = pathMatcher(glob);
    return { has, among: (items) => items.filter(({ file }) => has(file)) };
  }
  return {
    has: (file) => file === glob || isWithin(file, glob),
    among: (items) => (positionsIn(items).get(glob) ?? []).flatMap((at) => items[at] ?? []),
  };
}

const positionsIn = perObject(
  (items: readonly Placed[]): Map<string, number[]> =>
    groupByEach(items.keys(), (at) => {
      const file = items[at]?.file ?? ".";
      return [file, ...foldersAbove(file)];
    }),
);
