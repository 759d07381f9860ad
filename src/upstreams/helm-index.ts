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

/** How much of an index is made a string at a time. */
const WINDOW = 1 << 16;
const WORD = String.raw`(?:([\w.+:-]+)|"([\w.+: -]*)"|'([\w.+: -]*)')`;
const VALUE = new RegExp(String.raw` +${WORD} *\r?(?:\n|$)`, "y");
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
  const heading = /(?:^|\n)entries: *\r?\n(?: *(?:#.*)?\r?\n)*( +)[^ \r\n#-]/.exec(
    bytes.toString("latin1", 0, 4096),
  );
  const indent = heading?.[1]?.length;
  if (!heading || !indent) return undefined;
  const blocks = new Map<string, Buffer>();
  let open: { name: string; start: number } | undefined;
  for (const start of outerLines(bytes, heading.index + heading[0].length - indent - 2, indent)) {
    if (open) blocks.set(open.name, bytes.subarray(open.start, start));
    const next = bytes.indexOf("\n", start) + 1 || bytes.length;
    const line = bytes.toString("latin1", start, next);
    if (!line.startsWith(" ")) return /^(\w+:|\.\.\.|$)/.test(line) ? blocks : undefined;
    const name = word(CHART_LINE.exec(line.slice(indent)));
    if (!name || line.search(/[^ ]/) !== indent) return undefined;
    open = { name, start: next };
  }
  return undefined;
}

/** Where each key starts that is no deeper than `indent`, and then where the bytes end. */
function* outerLines(bytes: Buffer, from: number, indent: number): Generator<number> {
  const key = new RegExp(String.raw`\n {0,${indent}}[^ \r\n#-]`, "g");
  for (let start = from; start < bytes.length; start += WINDOW) {
    const text = bytes.toString("latin1", start, start + WINDOW + indent + 1);
    for (const { index } of text.matchAll(key)) if (index < WINDOW) yield start + index + 1;
  }
  yield bytes.length;
}

/** Each entry's version and date, if all are plain to see. Deeper keys belong to dependencies. */
function scanVersions(block: string): Dated[] | undefined {
  const [, dash] = /^( +- +)\w/.exec(block) ?? [];
  if (!dash) return undefined;
  const margin = `\n${" ".repeat(dash.length)}`;
  const field = (key: string): ((item: string) => string | undefined) => {
    const below = margin + key;
    return (item) => {
      // Searching for plain text is several times as fast as one pattern for it all.
      const at = item.startsWith(key) ? -margin.length : item.lastIndexOf(below);
      if (at === -1) return undefined;
      VALUE.lastIndex = at + below.length;
      return word(VALUE.exec(item));
    };
  };
  const [numberOf, dateOf, deprecatedOf] = [
    field("version:"),
    field("created:"),
    field("deprecated:"),
  ];
  const mayBeDeprecated = block.includes("deprecated:");
  const bareDash = `\n${dash.trimEnd()}`;
  const found: Dated[] = [];
  for (const item of block.slice(dash.length).split(`\n${dash}`)) {
    const version = numberOf(item);
    const created = dateOf(item);
    if (!version || item.includes(bareDash) || (!created && item.includes("created:")))
      return undefined;
    found.push({ version, created, deprecated: mayBeDeprecated ? deprecatedOf(item) : undefined });
  }
  return found;
}

function word(match: RegExpExecArray | null | undefined): string | undefined {
  return match?.[1] ?? match?.[2] ?? match?.[3];
}
