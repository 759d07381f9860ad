import { stringify } from "yaml";
import type { Edit } from "../edits.ts";
import { lineEnd, lineEnding, lineStart } from "../lines.ts";
import { isRecord } from "./data.ts";
import type { YamlNode } from "./node.ts";

type Fields = Record<string, unknown>;

/** Adds the fields that a map lacks, at any depth, in the file's own indentation. */
export function addMissing(map: YamlNode, fields: Fields): Edit[] {
  const edits: Edit[] = [];
  const absent: Fields = {};
  for (const [key, wanted] of Object.entries(fields)) {
    const node = map.get(key);
    if (!node) absent[key] = wanted;
    else if (node.text === "" && node.style === "PLAIN") edits.push(fillEmpty(node, map, wanted));
    else if (isRecord(wanted)) edits.push(...addWithin(node, key, wanted));
  }
  if (Object.keys(absent).length > 0) edits.push(append(map, absent));
  return joinNeighbours(edits);
}

function addWithin(node: YamlNode, key: string, fields: Fields): Edit[] {
  if (node.isTemplated) return [];
  if (node.isMap) return addMissing(node, fields);
  throw node.file.fault(
    `has a ${key} that is not a map, so no field can be added to it.`,
    node.start,
  );
}

function append(map: YamlNode, fields: Fields): Edit {
  const { text } = map.file;
  if (map.isFlow) {
    const inner = flow(fields).slice(1, -1).trim();
    const rest = map.values.length > 0 ? "," : " ";
    return { start: map.start + 1, end: map.start + 1, text: ` ${inner}${rest}` };
  }
  const keys = map.values.flatMap((value) => value.key ?? []);
  const lines = block(fields, keys[0]?.column ?? 0, indentStep(map));
  const last = map.values.at(-1);
  const after = lineEnd(text, map.end);
  // After the last value, a template's `{{ end }}` may follow, and a block of text may go on.
  const endsPlainly = !/^\s*\{\{/.test(text.slice(after, after + 200)) && !endsInKeptBlock(last);
  const first = keys[0]?.start ?? 0;
  if (endsPlainly)
    return {
      start: after,
      end: after,
      text: lines.map((line) => lineEnding(text) + line).join(""),
    };
  const at = map.key ? lineEnd(text, map.key.end) : undefined;
  if (at !== undefined)
    return { start: at, end: at, text: lines.map((line) => lineEnding(text) + line).join("") };
  const margin = " ".repeat(keys[0]?.column ?? 0);
  return { start: first, end: first, text: [...lines, margin].join(lineEnding(text)).trimStart() };
}

function endsInKeptBlock(node: YamlNode | undefined): boolean {
  if (!node || node.isAlias) return false;
  if (node.isMap || node.isList) return endsInKeptBlock([...node.values, ...node.items].at(-1));
  const { text } = node.file;
  const unfinished = lineEnd(text, node.end) === text.length;
  return node.style?.startsWith("BLOCK") === true && (unfinished || text[node.start + 1] === "+");
}

function fillEmpty(node: YamlNode, parent: YamlNode, value: unknown): Edit {
  const { text } = node.file;
  const start = text[node.start - 1] === " " ? node.start - 1 : node.start;
  if (parent.isFlow || !isRecord(value)) {
    const gap = text[node.end] === "#" ? " " : "";
    return { start, end: node.end, text: ` ${flow(value)}${gap}` };
  }
  const end = lineEnd(text, node.end);
  const step = indentStep(parent);
  const comment = text.slice(node.end, end).replace(/^#/, " #");
  const lines = block(value, (node.key?.column ?? 0) + step, step);
  return { start, end, text: [comment, ...lines].join(lineEnding(text)) };
}

// Two maps can end on one line; the inner one's fields come first.
function joinNeighbours(edits: Edit[]): Edit[] {
  const joined: Edit[] = [];
  for (const edit of edits) {
    const before = joined.find((other) => other.end === edit.start && edit.start === edit.end);
    if (before) before.text += edit.text;
    else joined.push({ ...edit });
  }
  return joined;
}

const STYLE = { lineWidth: 0, version: "1.1", aliasDuplicateObjects: false } as const;

function flow(value: unknown): string {
  return stringify(value, { ...STYLE, collectionStyle: "flow", blockQuote: false }).trimEnd();
}

function block(fields: Fields, column: number, indent: number): string[] {
  const lines = stringify(fields, { ...STYLE, indent })
    .trimEnd()
    .split("\n");
  return lines.map((line) => " ".repeat(column) + line);
}

/** How far the file indents a map within a map. */
export function indentStep(near: YamlNode): number {
  for (const root of [near, ...near.file.documents]) {
    for (const [node] of root.walk()) {
      const step = node.isMap && !node.isFlow && node.key ? node.column - node.key.column : 0;
      if (step > 0 && !node.isAlias) return step;
    }
  }
  return 2;
}

/** Removes a value of a block map, with its key. */
export function removeEntry(node: YamlNode): Edit {
  // The earlier value would count again.
  if (node.isRepeated)
    throw node.file.fault(`has the key ${node.key?.text} twice; remove one.`, node.start);
  const { text } = node.file;
  const start = lineStart(text, (node.key ?? node).start);
  const end = lineEnd(text, node.end);
  const eol = lineEnding(text).length;
  // It takes the line break before it, so that a field can still be added where it ended.
  return text[start - 1] !== "\n"
    ? { start, end: Math.min(end + eol, text.length), text: "" }
    : { start: start - (text[start - 2] === "\r" ? 2 : 1), end, text: "" };
}
