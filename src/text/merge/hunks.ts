import { diffArrays } from "diff";

/** Beyond this many edits the exact diff, which is quadratic, gives way to one by anchors. */
const MAX_EXACT_EDITS = 400;

/** The items from `start` up to `end` of one list became those from `from` up to `to` of another. */
export interface Hunk {
  start: number;
  end: number;
  from: number;
  to: number;
}

export function hunksBetween(before: readonly string[], after: readonly string[]): Hunk[] {
  const whole = { start: 0, end: before.length, from: 0, to: after.length };
  return slideDown(differ(before, after, whole, 0), before, after);
}

function differ(
  before: readonly string[],
  after: readonly string[],
  within: Hunk,
  depth: number,
): Hunk[] {
  let { start, end, from, to } = within;
  while (start < end && from < to && before[start] === after[from])
    [start, from] = [start + 1, from + 1];
  while (start < end && from < to && before[end - 1] === after[to - 1])
    [end, to] = [end - 1, to - 1];
  const rest = { start, end, from, to };
  if (start === end || from === to) return start === end && from === to ? [] : [rest];
  const parts = diffArrays(before.slice(start, end), after.slice(from, to), {
    maxEditLength: MAX_EXACT_EDITS,
  });
  if (!parts) {
    const gaps = depth < 8 ? aroundAnchors(before, after, rest) : [];
    return gaps.length > 1 ? gaps.flatMap((gap) => differ(before, after, gap, depth + 1)) : [rest];
  }
  const hunks: Hunk[] = [];
  for (const { added, removed, count } of parts) {
    const hunk = {
      start,
      from,
      end: start + (added ? 0 : count),
      to: from + (removed ? 0 : count),
    };
    if (added || removed) join(hunks, hunk);
    [start, from] = [hunk.end, hunk.to];
  }
  return hunks;
}

function join(hunks: Hunk[], hunk: Hunk): void {
  const last = hunks.at(-1);
  if (last?.end === hunk.start && last.to === hunk.from)
    Object.assign(last, { end: hunk.end, to: hunk.to });
  else hunks.push(hunk);
}

/** The stretches between the longest ordered run of items that each side has exactly once. */
function aroundAnchors(before: readonly string[], after: readonly string[], within: Hunk): Hunk[] {
  const places = (items: readonly string[], first: number, last: number): Map<string, number> => {
    const found = new Map<string, number>();
    for (const [offset, item] of items.slice(first, last).entries())
      found.set(item, found.has(item) ? -1 : first + offset);
    return found;
  };
  const theirs = places(after, within.from, within.to);
  type Anchor = { left: number; right: number; previous: Anchor | undefined };
  const piles: Anchor[] = [];
  for (const [item, left] of places(before, within.start, within.end)) {
    const right = theirs.get(item) ?? -1;
    if (left < 0 || right < 0) continue;
    let [low, high] = [0, piles.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((piles[middle]?.right ?? 0) < right) low = middle + 1;
      else high = middle;
    }
    piles[low] = { left, right, previous: piles[low - 1] };
  }
  const gaps: Hunk[] = [];
  let { end, to } = within;
  for (let anchor = piles.at(-1); anchor; anchor = anchor.previous) {
    gaps.push({ start: anchor.left + 1, end, from: anchor.right + 1, to });
    [end, to] = [anchor.left, anchor.right];
  }
  return [...gaps, { ...within, end, to }].reverse();
}

/** Among equal lines an insertion or removal could stand in several places; git takes the last. */
function slideDown(hunks: Hunk[], before: readonly string[], after: readonly string[]): Hunk[] {
  const slid: Hunk[] = [];
  for (const [index, hunk] of hunks.entries()) {
    let { start, end, from, to } = hunk;
    const limit = hunks[index + 1]?.start ?? before.length;
    const canSlide = (): boolean =>
      start === end ? after[from] === after[to] : from === to && before[start] === before[end];
    const touchesLast = slid.at(-1)?.end === start;
    while (!touchesLast && end < limit && canSlide())
      [start, end, from, to] = [start + 1, end + 1, from + 1, to + 1];
    join(slid, { start, end, from, to });
  }
  return slid;
}

/** How much two texts have in common, from 0 to 1, by their words. */
export function likeness(a: string, b: string): number {
  const [left, right] = [a, b].map((text) => new Set(text.match(/[\p{L}\p{N}]+/gu)));
  if (!left?.size || !right?.size) return a.trim() === b.trim() ? 1 : 0;
  return (2 * [...left].filter((word) => right.has(word)).length) / (left.size + right.size);
}
