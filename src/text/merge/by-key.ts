import { type Aligned, alignEntries } from "./entries.ts";
import {
  type DroppedChange,
  type MergedLines,
  mergeLines,
  type Sides,
  sameLines,
} from "./lines.ts";
import {
  documents,
  type Entry,
  indentOf,
  inlineValue,
  isTrivia,
  itemAsMap,
  type OutlineLevel,
  outline,
  SEPARATOR,
} from "./outline.ts";
import { trimmed } from "./pairing.ts";

type Lines = readonly string[];
const MAX_DEPTH = 200;

export function each<From, To>(
  { base, ours, theirs }: Sides<From>,
  map: (side: From) => To,
): Sides<To> {
  return { base: map(base), ours: map(ours), theirs: map(theirs) };
}

/** Ours if only we changed it, and else theirs. */
export function changed<Value>({ base, ours, theirs }: Sides<Value>): Value {
  return theirs === base ? ours : theirs;
}

/** Merges YAML key by key and item by item, so that neighbouring lines do not conflict. */
export function mergeByKey(sides: Sides<Lines>): MergedLines {
  const merger = new Merger();
  const split = each(sides, documents);
  const hasSeveral = Object.values(split).some(
    ({ entries }) => entries.filter((entry) => !entry.isTrivia).length > 1,
  );
  return {
    lines: hasSeveral ? merger.level(split, []) : merger.block(sides, []),
    dropped: merger.dropped,
  };
}

class Merger {
  readonly dropped: DroppedChange[] = [];

  block(sides: Sides<Lines>, at: string[]): Lines {
    const { base, ours, theirs } = sides;
    if (sameLines(ours, base) || sameLines(ours, theirs)) return theirs;
    if (sameLines(theirs, base)) return ours;
    const levels = each(sides, outline);
    const kinds = new Set(
      Object.values(levels)
        .map(({ kind }) => kind)
        .filter((kind) => kind !== "empty"),
    );
    if (kinds.has("text") || at.length > MAX_DEPTH) return this.#text(sides, at);
    return kinds.size > 1 ? this.#conflict(sides, at) : this.level(levels, at);
  }

  level(levels: Sides<OutlineLevel>, at: string[]): Lines {
    const fallback = Math.max(...Object.values(levels).map((level) => level.indent));
    const indents = each(levels, ({ kind, indent }) => (kind === "empty" ? fallback : indent));
    const indent = changed(indents);
    const { kind } = Object.values(levels).find((level) => level.kind !== "empty") ?? levels.base;
    const pieces: Lines[] = [];
    let needsSeparator = false;
    for (const all of alignEntries(
      each(levels, ({ entries }) => entries),
      at.length === 0,
    )) {
      const moved = (side: keyof Aligned): Entry | undefined =>
        shifted(all[side], indent - indents[side]);
      const entry = all.theirs ?? all.ours;
      const here = entry?.id === undefined ? at : [...at, entry.id];
      const lines = this.#entry(
        { base: moved("base"), ours: moved("ours"), theirs: moved("theirs") },
        kind,
        here,
      );
      if (kind === "documents" && lines.length > 0) {
        if (needsSeparator && !entry?.isTrivia) pieces.push(["---"]);
        needsSeparator = !entry?.isTrivia || (needsSeparator && !SEPARATOR.test(lines[0] ?? ""));
      }
      pieces.push(lines);
    }
    return pieces.flat();
  }

  #entry({ base, ours, theirs }: Aligned, kind: OutlineLevel["kind"], at: string[]): Lines {
    const sides = each({ base, ours, theirs }, (entry) => entry?.lines ?? []);
    if (!ours || !theirs) {
      const kept = ours ?? theirs;
      if (!base || !kept) return kept?.lines ?? [];
      return trimmed(kept) === trimmed(base) ? [] : this.#conflict(sides, at);
    }
    if (sameLines(sides.ours, sides.base) || sameLines(sides.ours, sides.theirs))
      return sides.theirs;
    if (sameLines(sides.theirs, sides.base)) return sides.ours;
    if (theirs.isTrivia) return this.#line(sides, at);
    if (kind === "documents") return this.block(sides, at);
    return kind === "list" ? this.#item(sides, at) : this.#pair(sides, at);
  }

  #item(sides: Sides<Lines>, at: string[]): Lines {
    const { base = [], ours, theirs } = each(sides, itemAsMap);
    if (!ours || !theirs) return this.#scalar(sides, at);
    const lines = this.block({ base, ours, theirs }, at);
    const column = indentOf(sides.theirs[0] ?? "");
    const first = lines.findIndex(
      (line, index) =>
        !isTrivia(line) || (index === 0 && line.length > column && line.trim() === ""),
    );
    return lines.map((line, index) =>
      index === first ? `${line.slice(0, column)}-${line.slice(column + 1)}` : line,
    );
  }

  #pair(sides: Sides<Lines>, at: string[]): Lines {
    const values = each(sides, ([head = ""]) => inlineValue(head));
    if (values.ours !== "" || values.theirs !== "") return this.#scalar(sides, at);
    const heads = each(sides, (lines) => lines.slice(0, 1));
    const bodies = each(sides, (lines) => lines.slice(1));
    return [
      ...this.#line(heads, at),
      ...this.block(values.base ? { ...bodies, base: [] } : bodies, at),
    ];
  }

  #scalar(sides: Sides<Lines>, at: string[]): Lines {
    const all = Object.values(sides);
    if (all.every((lines) => lines.length <= 1)) return this.#line(sides, at);
    const texts = each(sides, (lines) => trimmed({ lines, isTrivia: false }));
    if (texts.ours === texts.base || texts.ours === texts.theirs) return sides.theirs;
    // Lines of one block of text can be merged; two values of other shapes cannot.
    const isText = all.every(([head = ""]) => /(^ *-|:) +[|>][-+\d]*\s*(#.*)?$/.test(head));
    return isText ? this.#text(sides, at) : this.#conflict(sides, at);
  }

  /** A value and the comment after it are two things. */
  #line(sides: Sides<Lines>, at: string[]): Lines {
    const parts = each(sides, ([line = ""]) =>
      /^((?:[^"'#]|"[^"]*"|'[^']*'|(?<=\S)#)*?)(\s+#.*)?$/s.exec(line.slice(0, 2000)),
    );
    const whole = each(sides, ([line = ""]) => line);
    const isSplit = Object.values(parts).every((part) => part && part[0].length < 2000);
    const halves = isSplit
      ? [1, 2].map((half) => each(parts, (part) => part?.[half] ?? ""))
      : [whole];
    const plain = (text: string): string => text.replace(/["']/g, "").trim();
    const picked = halves.map((half) => {
      const { base, ours, theirs } = each(half, plain);
      if (half.theirs === half.base) return half.ours;
      return ours === base || ours === theirs
        ? half.theirs
        : theirs === base
          ? half.ours
          : undefined;
    });
    return picked.includes(undefined) ? this.#conflict(sides, at) : [picked.join("")];
  }

  #text(sides: Sides<Lines>, at: string[]): Lines {
    const { lines, dropped } = mergeLines(sides);
    for (const change of dropped) this.dropped.push({ ...change, at });
    return lines;
  }

  #conflict({ base, ours, theirs }: Sides<Lines>, at: string[]): Lines {
    this.dropped.push({ at, base, ours });
    return theirs;
  }
}

function shifted(entry: Entry | undefined, by: number): Entry | undefined {
  if (!entry || by === 0) return entry;
  const move = (line: string): string => {
    if (line.trim() === "" || (isTrivia(line) && indentOf(line) === 0)) return line;
    return " ".repeat(Math.max(indentOf(line) + by, 0)) + line.slice(indentOf(line));
  };
  // What a template indents by itself must move with the rest.
  const reindent = (line: string): string =>
    line.replace(
      /(?<=\{\{.{0,200}\bn?indent )\d+/g,
      (count) => `${Math.max(Number(count) + by, 0)}`,
    );
  return {
    ...entry,
    lines: entry.lines.map((line) => move(line.includes("indent ") ? reindent(line) : line)),
  };
}
