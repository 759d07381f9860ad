import { parsePatch, type StructuredPatch } from "diff";
import { FileError } from "./file-error.ts";
import { toLf } from "./lines.ts";
import { type Hunk, hunksBetween } from "./merge/hunks.ts";

const CONTEXT = 3;
const MAX_FUZZ = 2;

/** A unified diff of one file. Its lines keep their ends, and have one character for each byte. */
export interface Patch {
  /** The file that `patch -p1` changes. */
  target: string;
  hunks: PatchHunk[];
}

interface PatchHunk {
  at: number;
  before: string[];
  after: string[];
  /** How many lines of context it starts and ends with. */
  leading: number;
  trailing: number;
}

export function readPatch(bytes: Buffer, file: string): Patch {
  const text = bytes.toString("latin1");
  let diffs: StructuredPatch[];
  try {
    // GNU patch takes a CR after the header for a sign that every line has gained one.
    diffs = parsePatch(/^\+\+\+ .*\r\n/m.test(text) ? toLf(text) : text);
  } catch (error) {
    throw new FileError(`is not a unified diff (${String(error)}); make it again.`, file);
  }
  const [diff, another] = diffs;
  const [old, name] = [diff?.oldFileName, diff?.newFileName];
  if (!diff?.hunks.length || another || !name || [old, name].includes("/dev/null"))
    throw new FileError("must be a unified diff that changes one file; make it again.", file);
  const target = Buffer.from(name.slice(name.indexOf("/") + 1), "latin1").toString();
  return { target, hunks: diff.hunks.map(({ oldStart, lines }) => readHunk(oldStart - 1, lines)) };
}

function readHunk(at: number, written: readonly string[]): PatchHunk {
  const lines = written.flatMap((line, index) =>
    line.startsWith("\\") ? [] : (line || " ") + (written[index + 1]?.startsWith("\\") ? "" : "\n"),
  );
  const without = (sign: string): string[] =>
    lines.filter((line) => line[0] !== sign).map((line) => line.slice(1));
  const isChange = (line: string): boolean => line[0] !== " ";
  return {
    at,
    before: without("+"),
    after: without("-"),
    leading: Math.max(lines.findIndex(isChange), 0),
    trailing: lines.length - 1 - lines.findLastIndex(isChange),
  };
}

/** What GNU patch makes of a file, if it can. It is exact with neither fuzz nor offset. */
export function applyPatch(
  original: Buffer,
  { hunks }: Patch,
): { bytes: Buffer; isExact: boolean } | undefined {
  const lines = linesOf(original);
  const parts: string[][] = [];
  let [done, offset, isExact] = [0, 0, true];
  for (const hunk of hunks) {
    const found = locate(lines, hunk, hunk.at + offset, done);
    if (!found) return undefined;
    const { before, after, leading, trailing } = hunk;
    parts.push(
      lines.slice(done, found.at + leading),
      after.slice(leading, after.length - trailing),
    );
    done = found.at + before.length - trailing;
    offset = found.at - hunk.at;
    isExact &&= offset === 0 && found.fuzz === 0;
  }
  return { bytes: Buffer.from([...parts, lines.slice(done)].flat().join(""), "latin1"), isExact };
}

/** Fuzz passes over the outer lines of context. Less context on one side means the file's edge. */
function locate(
  lines: readonly string[],
  { at: written, before, leading, trailing }: PatchHunk,
  guess: number,
  done: number,
): { at: number; fuzz: number } | undefined {
  const context = Math.max(leading, trailing);
  const near = Math.min(Math.max(guess, 0), lines.length);
  for (let fuzz = 0; fuzz <= Math.min(MAX_FUZZ, context); fuzz += 1) {
    const [head, tail] = [fuzz + leading - context, fuzz + trailing - context];
    const fits = (at: number): boolean =>
      at >= 0 &&
      at + leading >= done &&
      at + before.length - Math.max(tail, 0) <= lines.length &&
      (head >= 0 || written > 0 || at === 0) &&
      (tail >= 0 || at + before.length === lines.length) &&
      before.every(
        (line, index) =>
          index < head || index >= before.length - tail || line === lines[at + index],
      );
    for (let distance = 0; distance <= lines.length; distance += 1) {
      const at = [near + distance, near - distance].find(fits);
      if (at !== undefined) return { at, fuzz };
    }
  }
  return undefined;
}

/** The diff as `diff -u` writes it, without timestamps. */
export function writePatch(names: readonly [string, string], from: Buffer, to: Buffer): Buffer {
  const [before, after] = [linesOf(from), linesOf(to)];
  const groups: Hunk[][] = [];
  for (const hunk of hunksBetween(before, after)) {
    const group = groups.at(-1);
    if (group && hunk.start - (group.at(-1)?.end ?? 0) <= 2 * CONTEXT) group.push(hunk);
    else groups.push([hunk]);
  }
  const [old, next] = names.map((name) => (/[\s"]/.test(name) ? JSON.stringify(name) : name));
  const body = groups.map((group) => writeHunk(group, before, after)).join("");
  return Buffer.concat([Buffer.from(`--- ${old}\n+++ ${next}\n`), Buffer.from(body, "latin1")]);
}

function writeHunk(group: readonly Hunk[], before: string[], after: string[]): string {
  const [first, last] = [group[0], group.at(-1)];
  if (!first || !last) return "";
  const [lead, trail] = [first.start, before.length - last.end].map((n) => Math.min(n, CONTEXT));
  const range = (start: number, end: number): string => {
    const [from, count] = [start - (lead ?? 0), end - start + (lead ?? 0) + (trail ?? 0)];
    return count === 1 ? `${from + 1}` : `${count === 0 ? from : from + 1},${count}`;
  };
  const marked = (sign: string, lines: string[]): string[] =>
    lines.map(
      (line) => sign + line + (line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n"),
    );
  return [
    `@@ -${range(first.start, last.end)} +${range(first.from, last.to)} @@\n`,
    ...marked(" ", before.slice(Math.max(first.start - CONTEXT, 0), first.start)),
    ...group.flatMap(({ start, end, from, to }, index) => [
      ...marked("-", before.slice(start, end)),
      ...marked("+", after.slice(from, to)),
      ...marked(" ", before.slice(end, group[index + 1]?.start ?? end + CONTEXT)),
    ]),
  ].join("");
}

function linesOf(bytes: Buffer): string[] {
  return bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
}
