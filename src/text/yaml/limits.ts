import { FileError } from "../file-error.ts";

export const MAX_DEPTH = 100;
export const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep, the most that is read.`;
export const MAX_ALIASES = 10_000;
export const MAX_MERGED_KEYS = 10_000;
const MAX_MARKS = 3_000_000;
/** Helm's own parser refuses a document that is 99% aliases. */
const MAX_GROWTH = 100;
const MAX_ADDED = 16 * 1024 * 1024;

/** A scalar's length, or the keys and values of a collection. */
export type Shape<Node> = number | readonly Node[];

interface Extent {
  size: number;
  depth: number;
}

/** Counts the marks that can begin a value in YAML or JSON, before any memory goes to values. */
export function hasTooManyValues(text: string): boolean {
  if (text.length <= MAX_MARKS) return false;
  const mark = /[,[{\n]|[-:?][ \t]|\r(?!\n)/g;
  let count = 0;
  while (count <= MAX_MARKS && mark.test(text)) count += 1;
  return count > MAX_MARKS;
}

export function requireFewValues(text: string, file: string): void {
  if (!hasTooManyValues(text)) return;
  const reason =
    "has over 3 million lines and values, the most that is read; split or `ignore` it.";
  throw new FileError(reason, file);
}

/**
 * Refuses documents that would be endless, too deep or too large with their aliases written out,
 * so that no later walk needs a guard of its own. Each collection is measured once.
 */
export function requireBoundedAliases<Node>(
  { text, file }: { text: string; file: string },
  documents: readonly Node[],
  shapeOf: (node: Node) => Shape<Node>,
): void {
  // Few files have an anchor. `&&`, common in scripts, is one only beside an alias `*&`.
  if (!text.includes("*") || !/&[^ \t\r\n&]|\*&/.test(text)) return;
  const room = Math.min(text.length * MAX_GROWTH, text.length + MAX_ADDED);
  const known = new Map<Node, Extent | "open">();
  const measure = (node: Node, level: number): Extent => {
    const seen = known.get(node);
    if (seen === "open")
      throw new FileError("has an alias inside its own anchor, so it never ends; remove it.", file);
    if (level + (seen?.depth ?? 0) > MAX_DEPTH) throw new FileError(TOO_DEEP, file);
    if (seen) return seen;
    const shape = shapeOf(node);
    if (typeof shape === "number") return { size: shape + 1, depth: 0 };
    known.set(node, "open");
    const extent = { size: 1, depth: 0 };
    for (const child of shape) {
      const { size, depth } = measure(child, level + 1);
      extent.size += size;
      extent.depth = Math.max(extent.depth, depth + 1);
    }
    known.set(node, extent);
    return extent;
  };
  if (documents.reduce((sum, root) => sum + measure(root, 0).size, 0) <= room) return;
  const reason = `has aliases that make it over ${MAX_GROWTH} times, or 16 MiB, larger; use fewer.`;
  throw new FileError(reason, file);
}
