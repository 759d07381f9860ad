import type { Sides } from "./lines.ts";
import { type Entry, opened } from "./outline.ts";
import { pairEntries, trimmed } from "./pairing.ts";

/** One entry, as each side has it. */
export type Aligned = Partial<Sides<Entry>>;

/** The entries of all sides, each once, in the order that the result will have. */
export function alignEntries(
  { base, ours, theirs }: Sides<readonly Entry[]>,
  isTop: boolean,
): Aligned[] {
  const ofBase = new Map(base.map((entry): [Entry, Aligned] => [entry, { base: entry }]));
  const align = (
    side: "ours" | "theirs",
    entries: readonly Entry[],
    added: Map<Entry, Aligned>,
  ): Aligned[] => {
    const origins = pairEntries(base, entries);
    return entries.map((entry) => {
      const origin = origins.get(entry);
      return Object.assign((origin && ofBase.get(origin)) ?? added.get(entry) ?? {}, {
        [side]: entry,
      });
    });
  };
  const theirOrder = align("theirs", theirs, new Map());
  const ourOrder = align("ours", ours, addedByBoth(base, ours, theirOrder));
  const shared = (order: Aligned[]): Aligned[] =>
    order.filter((all) => all.base && all.ours && all.theirs);
  const baseOrder = shared([...ofBase.values()]);
  const isReordered = (order: Aligned[]): boolean =>
    shared(order).some((all, index) => all !== baseOrder[index]);
  return isReordered(ourOrder) && !isReordered(theirOrder)
    ? interleave(ourOrder, theirOrder, "theirs", isTop)
    : interleave(theirOrder, ourOrder, "ours", isTop);
}

/** What the upstream has adopted: a key that both added, or the same unnamed item or comment. */
function addedByBoth(
  base: readonly Entry[],
  ours: readonly Entry[],
  theirOrder: Aligned[],
): Map<Entry, Aligned> {
  const name = (entry: Entry): string =>
    entry.id === undefined ? `=${trimmed(entry)}` : `#${entry.id}`;
  // An action belongs to its partner, so two that read alike need not be one.
  const isDistinct = (entry: Entry): boolean => !entry.isTrivia || /^\s*#/.test(trimmed(entry));
  const origins = pairEntries(base, ours);
  const [mine, theirs] = [
    ours.filter((entry) => !origins.has(entry)),
    theirOrder.filter((all) => !all.base),
  ];
  const actions = (entries: (Entry | undefined)[]): string =>
    entries.map((entry) => (entry && !isDistinct(entry) ? trimmed(entry) : "")).join("");
  const sameActions = actions(mine) === actions(theirs.map((all) => all.theirs));
  const waiting = new Map<string, Aligned[]>();
  for (const all of theirs.toReversed()) {
    const key = all.theirs && (sameActions || isDistinct(all.theirs)) ? name(all.theirs) : "";
    waiting
      .set(key, waiting.get(key) ?? [])
      .get(key)
      ?.push(all);
  }
  return new Map(
    mine.flatMap((entry): [Entry, Aligned][] => {
      const twin = waiting.get(name(entry))?.pop();
      return twin ? [[entry, twin]] : [];
    }),
  );
}

/** Puts what only `other` has into `leading`, beside the neighbours that it has in `other`. */
function interleave(
  leading: Aligned[],
  other: Aligned[],
  side: "ours" | "theirs",
  isTop: boolean,
): Aligned[] {
  const known = new Set(leading);
  const before = new Map<Aligned | undefined, Aligned[]>();
  const after = new Map<Aligned | undefined, Aligned[]>();
  const text = (all: Aligned | undefined): string =>
    all?.[side]?.isTrivia ? (all[side].lines[0] ?? "") : "";
  let [previous, run]: [Aligned | undefined, Aligned[]] = [undefined, []];
  for (const next of [...other, undefined]) {
    if (next && !known.has(next)) {
      run.push(next);
      continue;
    }
    // A comment or an `if` belongs to what follows it; an `end` to what it comes after.
    const leads = (all: Aligned): boolean => /^\s*#/.test(text(all)) || opened(text(all)) > 0;
    const ends = run.reduce((depth, all) => depth + opened(text(all)), 0) < 0;
    const isLast = !next && (isTop || !ends);
    const cut = isLast ? 0 : previous ? run.findLastIndex((all) => !leads(all)) + 1 : run.length;
    after.set(previous, run.slice(0, cut));
    before.set(next, run.slice(cut));
    [previous, run] = [next, []];
  }
  // A header of ours, such as `#!BuildTag`, stays first.
  const isHeader = (all: Aligned): boolean =>
    isTop && !all.theirs && /^#/.test(all.ours?.lines[0] ?? "");
  const header =
    side === "theirs"
      ? Math.max(
          leading.findIndex((all) => !isHeader(all)),
          0,
        )
      : 0;
  const pieces: Aligned[][] = [leading.slice(0, header), after.get(undefined) ?? []];
  let held: Aligned[] = [];
  for (const all of leading.slice(header)) {
    // What follows an entry must not slip into a condition that the other side put around that.
    const isNewEnd =
      !all.base && !all[side] && opened((all.theirs ?? all.ours)?.lines[0] ?? "") < 0;
    pieces.push(isNewEnd ? [] : held, before.get(all) ?? [], [all]);
    held = isNewEnd ? held : (after.get(all) ?? []);
  }
  return [...pieces, held, before.get(undefined) ?? []].flat();
}
