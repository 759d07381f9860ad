import { isSelfContained, isTemplatePath, maskActions } from "../go-template.ts";
import { withoutBom } from "../lines.ts";
import { loadDocuments } from "../yaml/data.ts";
import { changed, each, mergeByKey } from "./by-key.ts";
import { hunksBetween } from "./hunks.ts";
import {
  type DroppedChange,
  type MergedLines,
  mergeApart,
  mergeLines,
  type Sides,
} from "./lines.ts";

export interface Merged {
  text: string;
  /** Each local change that gave way, as a diff from the base to what we had. */
  dropped: string[];
}

/**
 * Brings the upstream's changes from `base` to `theirs` into our copy. In a conflict theirs wins
 * and ours is quoted. The result is as sound as its inputs, and never has a conflict marker.
 */
export function mergeText(path: string, sides: Sides<string>): Merged {
  if (sides.ours === sides.base || sides.ours === sides.theirs)
    return { text: sides.theirs, dropped: [] };
  if (sides.theirs === sides.base) return { text: sides.ours, dropped: [] };
  const forms = each(sides, formOf);
  const lines = each(forms, (form) => form.lines);
  const written = (merged: readonly string[]): string => {
    const eol = changed(each(forms, (form) => form.eol));
    const end = merged.length > 0 && changed(each(forms, (form) => form.endsLine)) ? eol : "";
    return changed(each(forms, (form) => form.bom)) + merged.join(eol) + end;
  };
  const isYaml = /\.(ya?ml|lock)$/.test(path);
  const ways: (() => MergedLines | undefined)[] = [
    () => {
      const apart = mergeApart(lines);
      return apart && { lines: apart, dropped: revived(lines, apart) };
    },
    () => (isYaml ? mergeByKey(lines) : undefined),
    () => mergeLines(lines),
  ];
  for (const way of ways) {
    const merged = way();
    const text = merged && written(merged.lines);
    if (!merged || text === undefined) continue;
    const { ours, theirs } = sides;
    const isWorse =
      (!isSelfContained(text) && isSelfContained(ours) && isSelfContained(theirs)) ||
      (isYaml && !parses(path, text, theirs) && parses(path, ours) && parses(path, theirs));
    if (!isWorse) return { text, dropped: merged.dropped.map(quote) };
  }
  return { text: written(lines.theirs), dropped: [quote({ at: [], ...lines })] };
}

/** A line that we removed comes back, with no conflict, if the upstream has moved it. */
function revived(sides: Sides<string[]>, merged: readonly string[]): DroppedChange[] {
  const counts = (lines: readonly string[]): Map<string, number> =>
    lines.reduce((all, line) => all.set(line, (all.get(line) ?? 0) + 1), new Map());
  const { base, ours, theirs } = each(sides, counts);
  const back = merged.filter(
    (line) => /\w/.test(line) && !ours.has(line) && base.get(line) === 1 && theirs.get(line) === 1,
  );
  return back.length > 0 ? [{ at: [], base: back, ours: [] }] : [];
}

/** How a file was saved is merged apart from its lines. */
function formOf(text: string): { bom: string; eol: string; endsLine: boolean; lines: string[] } {
  const body = withoutBom(text);
  const eol = body.includes("\r\n") && !/(?<!\r)\n/.test(body) ? "\r\n" : "\n";
  const endsLine = body === "" || body.endsWith(eol);
  const lines = body.split(eol).slice(0, endsLine ? -1 : undefined);
  return { bom: text.slice(0, text.length - body.length), eol, endsLine, lines };
}

/** Documents that `known` has too are not read again: in a file of CRDs, that is nearly all. */
function parses(path: string, text: string, known = ""): boolean {
  const documents = (whole: string): string[] =>
    (isTemplatePath(path) ? maskActions(whole) : whole).split(/^(?=---\s)/m);
  try {
    const old = new Set(documents(known));
    const fresh = documents(text).filter((document) => !old.has(document));
    loadDocuments(fresh.join("").replace(/%(?=%?\w+%)/g, "_"), path, "strict");
    return true;
  } catch {
    return false;
  }
}

export function quote({ at, base, ours }: DroppedChange): string {
  const lines = hunksBetween(base, ours).flatMap(({ start, end, from, to }) => [
    ...base.slice(start, end).map((line) => `-${line}`),
    ...ours.slice(from, to).map((line) => `+${line}`),
  ]);
  return [...(at.length > 0 ? [`@@ ${at.join(".")} @@`] : []), ...lines].join("\n");
}
