import * as z from "zod";
import { lookupFailure } from "../net/failure.ts";
import { FileError } from "../text/file-error.ts";
import { isRecord, loadDocuments } from "../text/yaml/data.ts";
import { jsonChartBlocks } from "./json-index.ts";
import { chartFields } from "./metadata.ts";

const text = z.string().optional().catch(undefined);
const entry = chartFields.extend({
  version: z.string(),
  created: text,
  deprecated: text,
  digest: text,
  urls: z.array(z.string()).catch([]),
});
export type IndexEntry = z.infer<typeof entry>;
export type Dated = Pick<IndexEntry, "version" | "created" | "deprecated">;

const [NEWLINE, SPACE] = [0x0a, 0x20];
/** A line that starts so, after its indentation, names no chart. */
const NO_KEY = new Set(Buffer.from("-#\r\n"));
const WORD = String.raw`(?:([\w.+:-]+)|"([\w.+: -]*)"|'([\w.+: -]*)')`;
const VALUE = new RegExp(String.raw`^ +${WORD} *\r?(?:\n|$)`);
const CHART_LINE = new RegExp(String.raw`^${WORD}:(?: \[\])?\s*$`);

/**
 * A repository's index.yaml. Nearly all of one is descriptions that we never need, and parsing
 * it takes fifteen times its size in memory. So an index in the block style that Helm writes is cut
 * into its charts by indentation, and one in JSON by its brackets; any other goes to the parser whole.
 */
export class HelmIndex {
  readonly #blocks: Map<string, Buffer> | undefined;
  #whole: Map<string, IndexEntry[]> | undefined;

  constructor(
    private readonly bytes: Buffer,
    private readonly url: string,
  ) {
    this.#blocks = chartBlocks(bytes) ?? jsonChartBlocks(bytes);
  }

  charts(): string[] {
    return [...(this.#blocks ?? this.#parsed()).keys()];
  }

  versions(chart: string): Dated[] | undefined {
    const block = this.#blocks?.get(chart);
    return (block && scanVersions(block.toString("latin1"))) ?? this.entries(chart);
  }

  entries(chart: string): IndexEntry[] | undefined {
    if (!this.#blocks) return this.#parsed().get(chart);
    const block = this.#blocks.get(chart);
    try {
      return block && soundEntries(loadDocuments(block.toString(), this.url, "strings")[0]);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      // It may use an anchor of another chart's.
      return this.#parsed().get(chart);
    }
  }

  #parsed(): Map<string, IndexEntry[]> {
    this.#whole ??= parseWhole(this.bytes, this.url);
    return this.#whole;
  }
}

function parseWhole(bytes: Buffer, url: string): Map<string, IndexEntry[]> {
  const advice = "check that the URL is the one that `helm repo add` takes";
  try {
    const [index] = loadDocuments(bytes.toString(), url, "strings");
    if (!isRecord(index) || !("entries" in index)) {
      throw lookupFailure(url, "is not a Helm repository's index", advice);
    }
    const charts = isRecord(index.entries) ? Object.entries(index.entries) : [];
    return new Map(charts.map(([name, list]) => [name, soundEntries(list)]));
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    // A limit that is passed has no line, or says so itself.
    if (error.line === undefined || error.message.includes("the most that is read"))
      throw lookupFailure(
        url,
        error.message.replace(/(; .*|\.)$/, ""),
        "ask the repository's owner for a smaller or plainer index",
      );
    throw lookupFailure(url, `is not valid YAML (line ${error.line})`, advice);
  }
}

/** Helm passes over a broken entry too. */
function soundEntries(list: unknown): IndexEntry[] {
  return Array.isArray(list) ? list.flatMap((item) => entry.safeParse(item).data ?? []) : [];
}

/** The lines below each chart's name, unless `entries` is in another form. */
function chartBlocks(bytes: Buffer): Map<string, Buffer> | undefined {
  const lineAfter = (at: number): number => bytes.indexOf(NEWLINE, at) + 1 || bytes.length;
  const heading = /(?:^|\n)entries: *\r?\n/.exec(bytes.toString("latin1", 0, 4096));
  if (!heading) return undefined;
  const blocks = new Map<string, Buffer>();
  let open: { name: string; start: number; indent: number } | undefined;
  let start = heading.index + heading[0].length;
  for (; start < bytes.length; start = lineAfter(start)) {
    let first = start;
    while (bytes[first] === SPACE) first += 1;
    const indent = first - start;
    if (open && indent > open.indent) continue;
    if (NO_KEY.has(bytes[first] ?? NEWLINE)) continue;
    if (indent === 0) break;
    const name = word(CHART_LINE.exec(bytes.toString("latin1", first, lineAfter(first))));
    if (!name || (open && indent !== open.indent)) return undefined;
    if (open) blocks.set(open.name, bytes.subarray(open.start, start));
    open = { name, start: lineAfter(first), indent };
  }
  const isAtKey = /^(\w+:|\.\.\.|$)/.test(bytes.toString("latin1", start, start + 100));
  return open && isAtKey ? blocks.set(open.name, bytes.subarray(open.start, start)) : undefined;
}

/** Each entry's version and date, if all are plain to see. Deeper keys belong to dependencies. */
function scanVersions(block: string): Dated[] | undefined {
  const [, dash] = /^( +- +)\w/.exec(block) ?? [];
  if (!dash) return undefined;
  const margin = `\n${" ".repeat(dash.length)}`;
  const field = (item: string, key: string): string | undefined => {
    // Searching for plain text is several times as fast as one pattern for it all.
    const at = item.startsWith(key) ? -margin.length : item.lastIndexOf(margin + key);
    if (at === -1) return undefined;
    return word(VALUE.exec(item.slice(at + margin.length + key.length)));
  };
  const found: Dated[] = [];
  const mayBeDeprecated = block.includes("deprecated:");
  for (const item of block.slice(dash.length).split(`\n${dash}`)) {
    const [number, date] = [field(item, "version:"), field(item, "created:")];
    const hidesAnother = item.includes(`\n${dash.trimEnd()}`);
    if (!number || hidesAnother || (!date && item.includes("created:"))) return undefined;
    const deprecated = mayBeDeprecated ? field(item, "deprecated:") : undefined;
    found.push({ version: number, created: date, deprecated });
  }
  return found;
}

function word(match: RegExpExecArray | null | undefined): string | undefined {
  return match?.[1] ?? match?.[2] ?? match?.[3];
}
