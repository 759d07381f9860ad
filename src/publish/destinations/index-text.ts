import { isDeepStrictEqual } from "node:util";
import { dump } from "js-yaml/browser";
import { ifReadable } from "../../model/finding.ts";
import { lineEnding } from "../../text/lines.ts";
import { loadDocuments } from "../../text/yaml/data.ts";

export interface Index {
  entries: Record<string, object[]>;
  generated: string;
}

/**
 * The text of `index`, which is `old` with one more entry: at `place` among those of `chart`. Other
 * entries keep their bytes, unless `old` is not in block style, as JSON is not.
 */
export async function indexText(
  old: string,
  index: Index,
  chart: string,
  place: number,
): Promise<string> {
  const lines = old.split(/\r?\n/);
  insertEntry(lines, chart, index.entries[chart]?.slice(place, place + 1) ?? [], place);
  const generated = lines.findIndex((line) => line.startsWith("generated:"));
  const stamp = written({ generated: index.generated }).trimEnd();
  if (generated === -1) lines.splice(lines.findLastIndex(Boolean) + 1, 0, stamp);
  else lines[generated] = stamp;
  const spliced = lines.join(lineEnding(old));
  const read = await ifReadable(async () => loadDocuments(spliced, "index.yaml"));
  const whole = written(index);
  return isDeepStrictEqual(read, loadDocuments(whole, "index.yaml")) ? spliced : whole;
}

function written(data: unknown): string {
  return dump(data, { sortKeys: true, noRefs: true, lineWidth: -1, seqNoIndent: true });
}

interface Line {
  at: number;
  indent: number;
  text: string;
}

/** By indentation, since an index can be too large to be parsed with its positions. */
function insertEntry(lines: string[], chart: string, entry: object[], place: number): void {
  const all = lines
    .map((line, at) => ({ at, indent: line.search(/\S/), text: line.trim() }))
    .filter(({ text }) => text !== "");
  const start = all.findIndex(({ indent, text }) => indent === 0 && text.startsWith("entries:"));
  const heading = all[start];
  if (!heading) return;
  const below = until(
    all.slice(start + 1),
    ({ indent, text }) => indent === 0 && !text.startsWith("#"),
  );
  const margin = below.find(({ text }) => !text.startsWith("#"))?.indent ?? 2;
  const keys = new Set(
    below.filter(({ indent, text }) => indent === margin && !/^[-#]/.test(text)),
  );
  const nameOf = ({ text }: Line): string => text.replace(/["']|:.*/g, "");
  const insert = (at: number, data: unknown, indent: number): void => {
    const added = written(data).replace(/\n$/, "").split("\n");
    lines.splice(at, 0, ...added.map((line) => line && " ".repeat(indent) + line));
  };
  const open = ({ at }: Line): void => {
    lines[at] = lines[at]?.replace(/: +(\{\}|\[\]|null)$/, ":") ?? "";
  };
  const own = [...keys].find((key) => nameOf(key) === chart);
  open(own ?? heading);
  if (!own) {
    const next = [...keys].find((key) => nameOf(key) > chart);
    insert(next?.at ?? (below.at(-1) ?? heading).at + 1, { [chart]: entry }, margin);
    return;
  }
  const block = until(below.slice(below.indexOf(own) + 1), (line) => keys.has(line));
  const dash = block.find(({ text }) => text.startsWith("-"))?.indent ?? margin;
  const items = block.filter(({ indent, text }) => indent === dash && text.startsWith("-"));
  insert(items[place]?.at ?? (block.at(-1) ?? own).at + 1, entry, dash);
}

function until(lines: Line[], ends: (line: Line) => boolean): Line[] {
  const end = lines.findIndex(ends);
  return end === -1 ? lines : lines.slice(0, end);
}
