import { toLf } from "../../text/lines.ts";
import { opened } from "../../text/merge/outline.ts";

/** A YAML document of a file or a template, found by its lines alone. */
export interface Document {
  /** What stands between the document before it and this one: comments, actions and `---`. */
  lead: string;
  /** From its first key to its last value, with LF and a last line end. */
  body: string;
  /** Where the body stands in the file, without its last line end. */
  start: number;
  end: number;
}

const SEPARATOR = /^(---|\.\.\.)(\s+(#.*)?)?$/;
const CRD_KIND = /^["']?kind["']?: *["']?CustomResourceDefinition["']?\s*(#.*)?$/gm;

/** A line of template actions. One that starts with an escape is prose. */
export function isAction(line: string): boolean {
  return /^\s*\{\{(?!-?\s*(printf? )?["`]).*\}\}\s*$/.test(line);
}

export function documentsIn(text: string): Document[] {
  const ranges: { start: number; end: number }[] = [];
  let open: (typeof ranges)[number] | undefined;
  let [depth, pending, isInComment] = [0, 0, false];
  // Where nothing wraps the documents, a line in braces may be the end of some prose.
  const isWrapped = /^\uFEFF?\{\{/m.test(text);
  for (const { 0: line, index } of text.matchAll(/(?<=^\uFEFF?|\n)(?!\uFEFF)[^\r\n]+/g)) {
    if (SEPARATOR.test(line)) {
      [open, depth, pending] = [undefined, 0, 0];
      continue;
    }
    const isComment: boolean = isInComment || /^\{\{-? ?\/\*/.test(line);
    isInComment = isComment && !line.includes("*/");
    if (isComment || /^(#|\s*$)/.test(line)) continue;
    const opens = isAction(line) ? opened(line) : 0;
    if (open) pending += opens;
    // After the last value, an action is the document's if it is indented or ends a block of its own.
    const isOutside = !open || (depth === 0 && (opens < 0 || !line.startsWith(" ")));
    if (isWrapped && isAction(line) && isOutside) continue;
    if (!open) {
      open = { start: index, end: index };
      ranges.push(open);
    }
    depth = Math.max(depth + pending, 0);
    pending = 0;
    open.end = index + line.length;
  }
  return ranges.map(({ start, end }, index) => ({
    lead: text.slice(ranges[index - 1]?.end ?? 0, start),
    body: `${toLf(text.slice(start, end))}\n`,
    start,
    end,
  }));
}

export function crdsIn(body: string): number {
  return body.match(CRD_KIND)?.length ?? 0;
}

/** A CRD's name is its plural and its group, which tell it where a template computes the name. */
export function crdName(body: string): string | undefined {
  const [plural, group] = [
    valueAt(body, "spec", "names", "plural"),
    valueAt(body, "spec", "group"),
  ];
  return valueAt(body, "metadata", "name") ?? (plural && group && `${plural}.${group}`);
}

function valueAt(body: string, ...path: string[]): string | undefined {
  let rest = body;
  for (const key of path) {
    const [, indent = ""] = /^( *)[^\s#{]/m.exec(rest) ?? [];
    const found = new RegExp(`^${indent}["']?${key}["']?:`, "m").exec(rest);
    if (!found) return undefined;
    rest = rest.slice(found.index + found[0].length);
    const next = rest.search(new RegExp(`\\n {0,${indent.length}}[^\\s#{]`));
    rest = next === -1 ? rest : rest.slice(0, next);
    if (key !== path.at(-1)) rest = rest.slice(rest.indexOf("\n") + 1);
  }
  return /^ *["']?([a-z0-9.-]+)["']? *(#.*)?(\n|$)/.exec(rest)?.[1];
}

export function splitAtSpec(body: string): [string, string] {
  const at = Math.max(body.search(/^spec:/m), 0);
  return [body.slice(0, at), body.slice(at)];
}
