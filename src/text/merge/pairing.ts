import { hunksBetween, likeness } from "./hunks.ts";
import { type Entry, opened } from "./outline.ts";

/** In a longer stretch of changed entries, no guess is made at which became which. */
const MAX_COMPARISONS = 2500;

/** An entry's lines without their indentation, which a side may have changed throughout. */
export function trimmed({ lines }: Entry): string {
  return lines.map((line) => line.trim()).join("\n");
}

/** For each entry of `after`, the entry of `before` that it came from. */
export function pairEntries(before: readonly Entry[], after: readonly Entry[]): Map<Entry, Entry> {
  const token = (entry: Entry): string =>
    entry.id === undefined ? `=${trimmed(entry)}` : `#${entry.id}`;
  const named = new Map(before.map((entry) => [entry.id, entry]));
  const pairs = new Map<Entry, Entry>();
  const pair = (old: Entry | undefined, entry: Entry | undefined): void => {
    if (old && entry) pairs.set(entry, old);
  };
  for (const entry of after) if (entry.id !== undefined) pair(named.get(entry.id), entry);
  const last = { start: before.length, end: before.length, from: after.length, to: after.length };
  let [left, right] = [0, 0];
  for (const { start, end, from, to } of [
    ...hunksBetween(before.map(token), after.map(token)),
    last,
  ]) {
    for (; left < start; left += 1, right += 1) pair(before[left], after[right]);
    for (const isTrivia of [true, false]) {
      const unnamed = (entry: Entry): boolean =>
        entry.id === undefined && entry.isTrivia === isTrivia;
      for (const [old, entry] of edited(
        before.slice(start, end).filter(unnamed),
        after.slice(from, to).filter(unnamed),
      ))
        pair(old, entry);
    }
    [left, right] = [end, to];
  }
  return pairs;
}

/** Which of some removed entries became which of those added in their place. */
function edited(removed: Entry[], added: Entry[]): [Entry, Entry][] {
  if (removed.length * added.length > MAX_COMPARISONS) return [];
  const isOneForOne = removed.length === 1 && added.length === 1;
  const scored = removed.flatMap((old) =>
    added.map((entry) => ({ old, entry, score: likeness(trimmed(old), trimmed(entry)) })),
  );
  const taken = new Set<Entry>();
  return scored
    .sort((a, b) => b.score - a.score)
    .flatMap(({ old, entry, score }): [Entry, Entry][] => {
      const isLikely = score >= 0.5 || (isOneForOne && !old.isTrivia);
      const isSameRole =
        opened(trimmed(old)) === opened(trimmed(entry)) && !areOtherRules(old, entry);
      if (!isLikely || !isSameRole || taken.has(old) || taken.has(entry)) return [];
      taken.add(old).add(entry);
      return [[old, entry]];
    });
}

/** RBAC rules all read alike, but a verb that we added must not pass to a rule for other resources. */
function areOtherRules(a: Entry, b: Entry): boolean {
  const [left, right] = [a, b].map((entry) => {
    const text = trimmed(entry);
    const list = /^(?:- )?resources:(.*(?:\n[-#].*)*)/m.exec(text)?.[1];
    return /^(- )?verbs:/m.test(text) ? list?.match(/[\w*][\w*./-]*/g) : undefined;
  });
  return !!left && !!right && !left.some((resource) => right.includes(resource));
}
