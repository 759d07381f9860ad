/**
 * One level of a YAML text, cut into entries by indentation alone. No parser is used, so templates
 * have an outline too, and every line keeps its bytes.
 */
export interface OutlineLevel {
  kind: "documents" | "map" | "list" | "empty" | "text";
  indent: number;
  entries: Entry[];
}

export interface Entry {
  lines: readonly string[];
  /** Its key, or a list item's or document's name. */
  id?: string;
  /** A comment, a blank line, a template's action or a document's separator. */
  isTrivia: boolean;
}

const KEY =
  /^ *("(?:[^"\\]|\\.)*"|'[^']*'|(?!- )[^\s"'#[{](?:[^:]|:(?=\S))*|\{\{[^}]*\}\}[^\s:]*) *:(?:\s+(.*))?$/s;
const ITEM = /^ *-(?: +|\s*$)/;
const NAMING_KEYS = ["name", "alias", "variable", "key", "id", "mountPath", "port"];
export const SEPARATOR = /^---\s*(#.*)?$/;

export function isTrivia(line: string): boolean {
  return /^\s*(#.*|\{\{.*\}\}\s*)?$/s.test(line) || SEPARATOR.test(line);
}

export function indentOf(line: string): number {
  return line.search(/[^ ]|$/);
}

/** How many template blocks a line opens, less those that it ends. */
export function opened(line: string): number {
  const words = line.includes("{{")
    ? line.matchAll(/\{\{-?\s*(if|range|with|define|block|end)\b/g)
    : [];
  return [...words].reduce((depth, [, word]) => depth + (word === "end" ? -1 : 1), 0);
}

/** What stands after a key's colon, without a comment or an anchor. Nothing if it is no key. */
export function inlineValue(line: string): string | undefined {
  const match = KEY.exec(line);
  return match ? (match[2] ?? "").replace(/^(&\S+)?\s*(#.*)?$/s, "") : undefined;
}

export function outline(lines: readonly string[]): OutlineLevel {
  const first = lines.find((line) => !isTrivia(line));
  const triviaOf = (some: readonly string[]): Entry[] =>
    some.map((line) => ({ lines: [line], isTrivia: true }));
  if (first === undefined) return { kind: "empty", indent: 0, entries: triviaOf(lines) };
  const indent = indentOf(first);
  const kind = ITEM.test(first) ? "list" : "map";
  const starts: number[] = [];
  for (const [index, line] of lines.entries()) {
    if (indentOf(line) > indent || isTrivia(line)) continue;
    const isStart = kind === "list" ? ITEM.test(line) : KEY.test(line);
    if (indentOf(line) < indent || (!isStart && !ITEM.test(line)))
      return { kind: "text", indent, entries: [] };
    if (isStart) starts.push(index);
  }
  const entries = starts.flatMap((start, index) => {
    const all = lines.slice(start, starts[index + 1]);
    const own = all.slice(0, ownLength(all, indent));
    const id = kind === "map" ? keyOf(own[0] ?? "") : nameOf(own);
    return [{ lines: own, id, isTrivia: false }, ...triviaOf(all.slice(own.length))];
  });
  return { kind, indent, entries: numbered([...triviaOf(lines.slice(0, starts[0])), ...entries]) };
}

/** Trivia after an entry are its own while they are indented under it, or end what it opened. */
function ownLength(lines: readonly string[], indent: number): number {
  let [length, depth] = [1, 0];
  for (const [index, line] of lines.entries()) {
    const isDeeper = line.trim() !== "" && indentOf(line) > indent;
    if (!isTrivia(line) || isDeeper || (depth > 0 && index === length)) {
      for (const taken of lines.slice(index === 0 ? 0 : length, index + 1)) depth += opened(taken);
      length = index + 1;
    }
  }
  return length;
}

function keyOf(line: string): string | undefined {
  return KEY.exec(line)?.[1]
    ?.trim()
    .replace(/^(["'])(.*)\1$/, "$2");
}

/** A list item that is a map, with its dash made a space. */
export function itemAsMap([head = "", ...rest]: readonly string[]): string[] | undefined {
  const line = head.replace("-", " ");
  return KEY.test(line) || (line.trim() === "" && rest.length > 0) ? [line, ...rest] : undefined;
}

function nameOf(item: readonly string[]): string | undefined {
  const lines = itemAsMap(item) ?? [];
  const indent = indentOf(lines.find((line) => !isTrivia(line)) ?? "");
  const own = lines.filter((line) => indentOf(line) === indent);
  const line = NAMING_KEYS.map((key) => own.find((text) => keyOf(text) === key)).find(
    (found) => found,
  );
  return (
    line &&
    inlineValue(line)
      ?.replace(/\s+#.*|["']/g, "")
      .trim()
  );
}

/** The documents of a file, by kind and name. What stands outside all of them is trivia. */
export function documents(lines: readonly string[]): OutlineLevel {
  const entries: Entry[] = [];
  let start = 0;
  for (const [index, line] of [...lines, "---"].entries()) {
    if (!SEPARATOR.test(line)) continue;
    const part = lines.slice(start, index);
    const first = part.findIndex((text) => !isTrivia(text));
    const own = first === -1 ? [] : part.slice(first, first + ownLength(part.slice(first), 0));
    const text = own.join("\n");
    const [kind, name] = [/^kind: *(.*)/m, /^metadata:[\s\S]*?^ {1,4}name: *(.*)/m].map(
      (form) => form.exec(text)?.[1],
    );
    const trivia = (some: string[]): Entry[] =>
      some.map((one) => ({ lines: [one], isTrivia: true }));
    const id = kind && name && `${kind}/${name}`.replace(/["'\r]/g, "");
    for (const entry of [
      ...trivia(part.slice(0, Math.max(first, 0))),
      ...(own.length > 0 ? [{ lines: own, id, isTrivia: false }] : []),
      ...trivia(lines.slice(start + Math.max(first, 0) + own.length, index + 1)),
    ])
      entries.push(entry);
    start = index + 1;
  }
  return { kind: "documents", indent: 0, entries: numbered(entries) };
}

/** The branches of a template's condition may each have the same key. */
function numbered(entries: Entry[]): Entry[] {
  const counts = new Map<string, number>();
  return entries.map((entry) => {
    if (entry.id === undefined) return entry;
    const count = (counts.get(entry.id) ?? 0) + 1;
    counts.set(entry.id, count);
    return count === 1 ? entry : { ...entry, id: `${entry.id} (${count})` };
  });
}
