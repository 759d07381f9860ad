import type { Edit } from "../edits.ts";
import { lineEnd, lineEnding, toLf } from "../lines.ts";
import type { YamlNode } from "./node.ts";

// Helm reads YAML 1.1 and most editors 1.2; a plain string must be one in both.
const NOT_A_STRING = [
  /^(null|true|false|yes|no|on|off|y|n)$/i,
  /^[-+]?(\d[\d_]*(:[0-5]?\d)*(\.[\d_]*)?|\.\d[\d_]*)(e[-+]?\d+)?$/i,
  /^[-+]?(0x[\da-f_]+|0o[0-7_]+|0b[01_]+|\.inf|\.nan)$/i,
  /^\d{4}-\d\d?-\d\d?($|[Tt ])/,
];

/** The string as a YAML scalar: plain where that is safe, in flow collections too. */
export function formatScalar(value: string): string {
  const plain = /^[\w/~^](?:[\w./+@%=*<>~^|!-]|:(?=\w)|:\/\/| (?=[\w<>=|~^-]))*$/.test(value);
  const safe = plain && value !== "~" && !NOT_A_STRING.some((form) => form.test(value));
  return safe ? value : JSON.stringify(value);
}

/** Gives a scalar another one-line value, in the style that it has. */
export function setScalar(node: YamlNode, value: string): Edit {
  const edit = spliceScalar(node, value);
  const quote = node.file.embedding?.quote;
  if (!quote) return edit;
  // Within a quoted string, the scalar's own quotes are already written with their escapes.
  const kept = node.style?.startsWith("QUOTE") ? 1 : 0;
  const text = edit.text.slice(kept, edit.text.length - kept);
  return {
    start: edit.start + kept,
    end: edit.end - kept,
    text: quote === '"' ? JSON.stringify(text).slice(1, -1) : text.replaceAll("'", "''"),
  };
}

function spliceScalar(node: YamlNode, value: string): Edit {
  const { start, end, style } = node;
  const { text } = node.file;
  if (style === undefined) throw node.file.fault("has a map or list where a value belongs.", start);
  if (style === "QUOTE_DOUBLE") return { start, end, text: JSON.stringify(value) };
  if (style === "QUOTE_SINGLE") return { start, end, text: `'${value.replaceAll("'", "''")}'` };
  if (style !== "PLAIN") return setOneLineBlock(node, value);
  if (start < end) {
    const opensWithMacro = text[start] === "%" && value.startsWith("%");
    return { start, end, text: opensWithMacro ? value : formatScalar(value) };
  }
  const [before, after] = [text[start - 1] === " " ? "" : " ", text[end] === "#" ? " " : ""];
  return { start, end, text: before + formatScalar(value) + after };
}

function setOneLineBlock(node: YamlNode, value: string): Edit {
  const old = node.text?.trim() ?? "";
  if (old === "" || !node.file.text.slice(0, node.end).endsWith(old)) {
    throw node.file.fault("has a block of text where a one-line value belongs.", node.start);
  }
  return { start: node.end - old.length, end: node.end, text: value };
}

/** Makes a map's value a literal block, indented by `indent` spaces. Blank lines stay empty. */
export function setLiteralBlock(node: YamlNode, content: string, indent: number): Edit {
  const { text } = node.file;
  const lines = toLf(content).replace(/\n+$/, "").split("\n");
  const depth = indent - (node.key?.column ?? 0);
  // Without an indicator, leading spaces of the first line would count as the block's indentation.
  const indicator = lines.find((line) => line !== "")?.startsWith(" ") ? depth : "";
  const isBlock = node.style?.startsWith("BLOCK") === true;
  const opening = text.slice(node.start, lineEnd(text, node.start));
  const strip = isBlock && /^[|>]\d?-/.test(opening) ? "-" : "";
  const end = lineEnd(text, node.end);
  const comment = isBlock ? opening.replace(/^[^\s#]+/, "") : text.slice(node.end, end);
  // A value that stood on a line of its own joins its key.
  const colon = (node.key?.end ?? node.start) + 1;
  const start = /^:\s*\n\s*$/.test(text.slice(colon - 1, node.start)) ? colon : node.start;
  const space = /\s/.test(text.charAt(start - 1)) ? "" : " ";
  const body = lines.map((line) => (line === "" ? "" : " ".repeat(indent) + line));
  const header = `${space}|${indicator}${strip}${comment.replace(/^#/, " #")}`;
  return { start, end, text: [header, ...body].join(lineEnding(text)) };
}
