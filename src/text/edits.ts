import { FileError } from "./file-error.ts";
import { lineNumbers } from "./lines.ts";

/** Replaces the characters from `start` up to `end`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

/** Edits that overlap must come to the same result; they are then made once. */
export function applyEdits(text: string, edits: readonly Edit[], file: string): string {
  const parts: string[] = [];
  let last: Edit | undefined;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (last && (edit.start < last.end || edit.start === last.start)) {
      requireAgreement(text, last, edit, file);
      continue;
    }
    parts.push(text.slice(last?.end ?? 0, edit.start), edit.text);
    last = edit;
  }
  parts.push(text.slice(last?.end ?? 0));
  return parts.join("");
}

function requireAgreement(text: string, first: Edit, second: Edit, file: string): void {
  const end = Math.max(first.end, second.end);
  const [a, b] = [first, second].map(
    (edit) => text.slice(first.start, edit.start) + edit.text + text.slice(edit.end, end),
  );
  if (a === b) return;
  const shown = [a, b].map((result) => JSON.stringify(result?.slice(0, 80))).join(" and ");
  throw new FileError(
    `two targets edit the same text differently (${shown}); remove one of them.`,
    file,
    lineNumbers(text)(second.start),
  );
}
