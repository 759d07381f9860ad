import { isUtf8 } from "node:buffer";
import { FileError } from "./file-error.ts";

export interface Stretch {
  start: number;
  end: number;
}

/** A byte order mark stays in the text, so that it is written back. */
export function decode(bytes: Buffer, file: string): string {
  if (!isUtf8(bytes)) throw new FileError("is not UTF-8 text; save it as UTF-8.", file);
  return bytes.toString("utf8");
}

export function withoutBom(text: string): string {
  return text.startsWith("\uFEFF") ? text.slice(1) : text;
}

export function lineEnding(text: string): string {
  return text[text.indexOf("\n") - 1] === "\r" ? "\r\n" : "\n";
}

export function toLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

export function lineStart(text: string, offset: number): number {
  const start = offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
  return start === 0 && text.startsWith("\uFEFF") ? 1 : start;
}

/** The offset of the line break that ends the line, or of the end of the text. */
export function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset);
  if (end === -1) return text.length;
  return text[end - 1] === "\r" && end > offset ? end - 1 : end;
}

/** The lines in which a global pattern is found, each once. */
export function linesWith(text: string, clue: RegExp): Stretch[] {
  const lines: Stretch[] = [];
  clue.lastIndex = 0;
  for (let found = clue.exec(text); found; found = clue.exec(text)) {
    const end = text.indexOf("\n", found.index) + 1 || text.length;
    lines.push({ start: lineStart(text, found.index), end });
    clue.lastIndex = end;
  }
  return lines;
}

/** Returns a look-up from offset to line number, counted from 1. */
export function lineNumbers(text: string): (offset: number) => number {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= lineStarts(text);
    let low = 0;
    let high = starts.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}

function lineStarts(text: string): number[] {
  const starts = [0];
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) starts.push(at + 1);
  return starts;
}

export function shorten(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/\p{Cs}$/u, "")}…`;
}
