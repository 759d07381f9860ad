import { diffLines } from "diff";
import { stringify } from "yaml";
import { shorten } from "../text/lines.ts";
import type { FieldDifference } from "./differences.ts";
import type { Resource } from "./rule.ts";

const MAX_FIELDS = 40;
const MAX_LINES = 20;
const MAX_LINE = 200;
const MAX_EDITS = 200;
/** Even an annotation can hold a Secret's data, as kubectl's last applied configuration does. */
const OPEN_IN_SECRET = /^(type|immutable|metadata\.labels)\b/;

/** Each field with its old and new lines. Of a Secret it gives the fields alone. */
export function renderedDiff({ kind }: Resource, changes: readonly FieldDifference[]): string {
  const lines = changes
    .slice(0, MAX_FIELDS)
    .flatMap(({ path, from, to }) =>
      kind === "Secret" && !OPEN_IN_SECRET.test(path)
        ? `${path} (not shown)`
        : [path, ...changedLines(from, to)],
    );
  return [...lines, ...changes.slice(MAX_FIELDS, 500).map(({ path }) => path)]
    .map((line) => shorten(line, MAX_LINE))
    .join("\n");
}

function changedLines(from: unknown, to: unknown): string[] {
  const [old, next] = [asText(from, to), asText(to, from)];
  const parts = diffLines(old, next, { maxEditLength: MAX_EDITS }) ?? [
    { value: old, removed: true, added: false },
    { value: next, removed: false, added: true },
  ];
  const lines = parts.flatMap(({ value, added, removed }) =>
    value && (added || removed)
      ? value
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => `${added ? "+" : "-"} ${line}`)
      : [],
  );
  const more = lines.length - MAX_LINES;
  return more > 0 ? [...lines.slice(0, MAX_LINES), `… and ${more} more lines`] : lines;
}

function asText(value: unknown, other: unknown): string {
  if (value === undefined) return "";
  const isFile = typeof value === "string" && `${value}${other}`.includes("\n");
  return isFile ? value : stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
}
