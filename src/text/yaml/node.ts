import { parse, type Scalar } from "yaml";
import type { FileError } from "../file-error.ts";
import { ACTION } from "../go-template.ts";
import { lineStart } from "../lines.ts";
import type { NodeTable } from "./node-table.ts";
import type { YamlPath } from "./path.ts";

/** Where the YAML inside a string of another file stands. */
export interface Embedding {
  outer: YamlSource;
  start: number;
  /** What is parsed: as long as the text from `start` that it stands for. */
  source: string;
  /** The quotes of that string, which an edit must not close. */
  quote?: '"' | "'";
}

/** What a node knows of the YamlFile that it stands in. */
export interface YamlSource {
  readonly path: string;
  readonly text: string;
  readonly masked: string;
  readonly embedding?: Embedding;
  readonly isTemplate: boolean;
  readonly documents: YamlNode[];
  readonly nodes: NodeTable;
  lineAt(offset: number): number;
  fault(message: string, offset: number): FileError;
  resolve(node: number): number;
}

interface Pair {
  name: string;
  key: number;
  value: number;
}

/** A map, list or scalar of a YamlFile. An alias stands for the node that has its anchor. */
export class YamlNode {
  readonly #node: number;
  readonly isAlias: boolean;
  /** Whether `get` passed over an earlier value of the same key. */
  isRepeated = false;

  constructor(
    readonly file: YamlSource,
    node: number,
    readonly key?: YamlNode,
  ) {
    this.#node = file.resolve(node);
    this.isAlias = this.#node !== node;
  }

  get start(): number {
    return this.file.nodes.start(this.#node);
  }

  /** The end of the last thing written in the node, before any blank lines. */
  get end(): number {
    const last = this.isFlow ? undefined : this.#lastChild();
    if (last) return last;
    let end = this.file.nodes.end(this.#node);
    while (end > this.start && /\s/.test(this.file.masked.charAt(end - 1))) end -= 1;
    return end;
  }

  get line(): number {
    return this.file.lineAt(this.start);
  }

  get column(): number {
    return this.start - lineStart(this.file.text, this.start);
  }

  get isMap(): boolean {
    return this.file.nodes.kind(this.#node).endsWith("map");
  }

  get isList(): boolean {
    return this.file.nodes.kind(this.#node).endsWith("list");
  }

  get isFlow(): boolean {
    return this.file.nodes.kind(this.#node).startsWith("flow");
  }

  get style(): Scalar.Type | undefined {
    return this.file.nodes.style(this.#node);
  }

  /** Whether a Go template computes part of this scalar. */
  get isTemplated(): boolean {
    return !!this.style && this.file.nodes.value(this.#node).includes(ACTION);
  }

  /** A scalar's string, as the file spells it. Null reads as empty. */
  get text(): string | undefined {
    if (!this.style) return undefined;
    const value = this.file.nodes.value(this.#node);
    if (this.style === "PLAIN" && /^(~|null|Null|NULL)$/.test(value)) return "";
    const { text, masked } = this.file;
    if (text === masked && !value.includes(ACTION)) return value;
    const written = text.slice(this.start, this.end);
    if (!this.isTemplated && written === masked.slice(this.start, this.end)) return value;
    if (this.style === "PLAIN") return written;
    const indent = " ".repeat(this.key?.column ?? 0);
    const options = { schema: "failsafe", logLevel: "error" } as const;
    try {
      if (this.style?.startsWith("QUOTE")) return parse(`--- ${written}\n`, options);
      return parse(`${indent}key: ${written}\n`, options).key;
    } catch {
      // An action with quotes of its own, or at the margin, is YAML only once it is rendered.
      return this.style === "BLOCK_LITERAL" ? withoutMargin(written) : written;
    }
  }

  get items(): YamlNode[] {
    const { file } = this;
    return this.isList
      ? file.nodes.children(this.#node).map((item) => new YamlNode(file, item))
      : [];
  }

  /** A map's keys as they are written, with any that is there twice. */
  get keys(): YamlNode[] {
    return this.#pairs().map(({ key }) => new YamlNode(this.file, key));
  }

  /** A map's own values, each with its `key`. Of a repeated key the last counts, except in a template. */
  get values(): YamlNode[] {
    const pairs = this.#pairs();
    const last = lastOfEachKey(pairs);
    return this.#valuesOf(last.length === pairs.length || this.file.isTemplate ? pairs : last);
  }

  get(...path: YamlPath): YamlNode | undefined {
    return path.reduce<YamlNode | undefined>(
      (node, step) => node && (typeof step === "number" ? node.items[step] : node.#child(step)),
      this,
    );
  }

  /** The text of the scalar at a path, unless it is missing, empty or computed by a template. */
  textAt(...path: YamlPath): string | undefined {
    const node = this.get(...path);
    return (!node?.isTemplated && node?.text) || undefined;
  }

  /** This node and all below it, with their paths. Aliases are not entered, so none comes twice. */
  *walk(path: YamlPath = []): Generator<[YamlNode, YamlPath]> {
    yield [this, path];
    if (this.isAlias) return;
    for (const value of this.values) yield* value.walk([...path, value.key?.text ?? ""]);
    for (const [index, item] of this.items.entries()) yield* item.walk([...path, index]);
  }

  /** Those whose key is a scalar. */
  #pairs(): Pair[] {
    const { nodes } = this.file;
    const children = this.isMap ? nodes.children(this.#node) : [];
    const pairs: Pair[] = [];
    for (let index = 0; index < children.length; index += 2) {
      const [key = 0, value = 0] = [children[index], children[index + 1]];
      if (nodes.style(key)) pairs.push({ name: nodes.value(key), key, value });
    }
    return pairs;
  }

  #valuesOf(pairs: Pair[]): YamlNode[] {
    const { file } = this;
    return pairs
      .filter(({ value }) => file.nodes.kind(value) !== "nothing")
      .map(({ key, value }) => new YamlNode(file, value, new YamlNode(file, key)));
  }

  #child(name: string, seen = new Set<number>()): YamlNode | undefined {
    if (seen.has(this.#node)) return undefined;
    seen.add(this.#node);
    const pairs = this.#pairs();
    const named = (wanted: string): YamlNode[] =>
      this.#valuesOf(pairs.filter((pair) => pair.name === wanted));
    const all = named(name);
    const again = all[1]?.key;
    if (again && this.file.isTemplate)
      throw this.file.fault(`has the key ${name} twice; remove one.`, again.start);
    const found = all.at(-1);
    if (found && again) found.isRepeated = true;
    if (found) return found;
    return named("<<")
      .flatMap((merged) => (merged.isList ? merged.items : [merged]))
      .map((merged) => merged.#child(name, seen))
      .find((inherited) => inherited !== undefined);
  }

  // The parser counts comments that trail a block collection as part of it.
  #lastChild(): number | undefined {
    const { nodes } = this.file;
    const last = nodes.children(this.#node).at(-1);
    if (last === undefined || nodes.kind(last) === "nothing") return undefined;
    return nodes.kind(last) === "alias" ? nodes.end(last) : new YamlNode(this.file, last).end;
  }
}

function withoutMargin(block: string): string {
  const lines = block.split(/\r?\n/).slice(1);
  const margin = lines.find((line) => line.trim() !== "")?.search(/\S/) ?? 0;
  return lines.map((line) => `${line.replace(new RegExp(`^ {0,${margin}}`), "")}\n`).join("");
}

function lastOfEachKey(pairs: Pair[]): Pair[] {
  if (pairs.length < 2) return pairs;
  const nameOf = ({ name, key }: Pair): unknown => (name === "<<" ? key : name);
  const last = new Map<unknown, Pair>();
  for (const pair of pairs) last.set(nameOf(pair), pair);
  return last.size === pairs.length
    ? pairs
    : pairs.filter((pair) => last.get(nameOf(pair)) === pair);
}
