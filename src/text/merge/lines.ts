import { type Hunk, hunksBetween, likeness } from "./hunks.ts";

export type Sides<Value> = Record<"base" | "ours" | "theirs", Value>;

/** A local change that gave way to the upstream's. */
export interface DroppedChange {
  /** The keys that lead to it, in a YAML file. */
  at: string[];
  base: readonly string[];
  ours: readonly string[];
}

export interface MergedLines {
  lines: readonly string[];
  dropped: DroppedChange[];
}

interface Change {
  start: number;
  end: number;
  lines: readonly string[];
  isOurs: boolean;
}

export function sameLines(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((line, index) => line === b[index]);
}

/** The merge that git would make, or nothing where git would see a conflict. */
export function mergeApart(sides: Sides<readonly string[]>): readonly string[] | undefined {
  const { lines, dropped } = merge(sides, false);
  return dropped.length === 0 ? lines : undefined;
}

/** Changes that only touch each other both apply; where they overlap, theirs wins. */
export function mergeLines(sides: Sides<readonly string[]>): MergedLines {
  return merge(sides, true);
}

function merge({ base, ours, theirs }: Sides<readonly string[]>, mayTouch: boolean): MergedLines {
  const changesOf = (side: readonly string[], isOurs: boolean): Change[] =>
    hunksBetween(base, side)
      .flatMap((hunk) => (mayTouch ? lineByLine(hunk, base, side) : [hunk]))
      .map(({ start, end, from, to }) => ({ start, end, lines: side.slice(from, to), isOurs }));
  const changes = [...changesOf(ours, true), ...changesOf(theirs, false)].sort(
    (a, b) => a.start - b.start || a.end - b.end,
  );
  const pieces: (readonly string[])[] = [];
  const dropped: DroppedChange[] = [];
  let done = 0;
  for (const { start, end, members } of regions(changes, mayTouch)) {
    const [old, mine, other] = [
      [],
      members.filter(({ isOurs }) => isOurs),
      members.filter(({ isOurs }) => !isOurs),
    ].map((side) => applied(base, start, end, side));
    if (!old || !mine || !other) continue;
    const agreed = sameLines(other, old)
      ? mine
      : sameLines(mine, old) || sameLines(mine, other)
        ? other
        : undefined;
    const both =
      agreed ?? (mayTouch ? reconciled(old, mine, other, end === base.length) : undefined);
    if (!both) dropped.push({ at: [], base: old, ours: mine });
    pieces.push(base.slice(done, start), both ?? other);
    done = end;
  }
  return { lines: [...pieces, base.slice(done)].flat(), dropped };
}

/** Lines that were each edited are changes of their own, so another can come between them. */
function lineByLine(hunk: Hunk, base: readonly string[], side: readonly string[]): Hunk[] {
  const parts: Hunk[] = [];
  let { start, from } = hunk;
  const { end, to } = hunk;
  const isEdit = (): boolean => likeness(base[start] ?? "", side[from] ?? "") >= 0.5;
  while (start < end && from < to && isEdit()) {
    parts.push({ start, end: start + 1, from, to: from + 1 });
    [start, from] = [start + 1, from + 1];
  }
  return start === end && from === to ? parts : [...parts, { start, end, from, to }];
}

function regions(
  changes: Change[],
  mayTouch: boolean,
): { start: number; end: number; members: Change[] }[] {
  const found: ReturnType<typeof regions> = [];
  for (const change of changes) {
    const last = found.at(-1);
    const areInsertions = last?.start === change.end;
    if (
      last &&
      (change.start < last.end || (change.start === last.end && (!mayTouch || areInsertions)))
    ) {
      last.end = Math.max(last.end, change.end);
      last.members.push(change);
    } else found.push({ start: change.start, end: change.end, members: [change] });
  }
  return found;
}

function applied(base: readonly string[], start: number, end: number, changes: Change[]): string[] {
  const pieces = changes.flatMap((change, index) => [
    base.slice(changes[index - 1]?.end ?? start, change.start),
    change.lines,
  ]);
  return [...pieces, base.slice(changes.at(-1)?.end ?? start, end)].flat();
}

/** What both sides can have of one place, if anything. */
function reconciled(
  old: string[],
  mine: string[],
  other: string[],
  isLast: boolean,
): string[] | undefined {
  const holds = (all: string[], some: string[]): boolean =>
    hunksBetween(some, all).every(({ start, end }) => start === end);
  // The upstream has adopted our change, or a part of it.
  if (holds(other, mine) && !old.some((line) => other.includes(line) && !mine.includes(line)))
    return mine.length > 0 || other.length === 0 ? other : undefined;
  if (old.length > 0) return undefined;
  if (holds(mine, other)) return mine;
  // Two spellings of one addition are a conflict; two additions are not.
  if (likeness(mine.join("\n"), other.join("\n")) >= 0.5) return undefined;
  return isLast ? [...other, ...mine] : [...mine, ...other];
}
