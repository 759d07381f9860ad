import { parse, type Scalar } from "yaml";
import type { FileError } from "../file-error.ts";
import { ACTION } from "../go-template.ts";
import { lineStart } from "../lines.ts";
import type { NodeKind, NodeTable } from "./node-table.ts";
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
  /** Whether `masked` differs from `text` anywhere. */
  readonly hasMasks: boolean;
  readonly embedding?: Embedding;
  readonly isTemplate: boolean;
  readonly documents: YamlNode[];
  readonly nodes: NodeTable;
  lineAt(offset: number): number;
  fault(message: string, offset: number): FileError;
  resolve(node: number): number;
}

/** A map, list or scalar of a YamlFile. An alias stands for the node that has its anchor. */
export class YamlNode {
  readonly #node: number;
  readonly #kind: NodeKind;
  readonly isAlias: boolean;
  /** Missing for a map or list. */
  readonly style: Scalar.Type | undefined;
  /** Whether `get` passed over an earlier value of the same key. */
  isRepeated = false;

  constructor(
    readonly file: YamlSource,
    node: number,
    readonly key?: YamlNode,
  ) {
    this.#node = file.resolve(node);
    this.#kind = file.nodes.kind(this.#node);
    this.isAlias = this.#node !== node;
    this.style = file.nodes.style(this.#node);
  }

  get start(): number {
    return this.file.nodes.start(this.#node);
  }

  /** The end of the last thing written in the node, before any blank lines. */
  get end(): number {
    const last = this.style || this.isFlow ? undefined : this.#lastChild();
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
    return this.#kind === "map" || this.#kind === "flow map";
  }

  get isList(): boolean {
    return this.#kind === "list" || this.#kind === "flow list";
  }

  get isFlow(): boolean {
    return this.#kind === "flow map" || this.#kind === "flow list";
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
    const { text, masked, hasMasks } = this.file;
    if (!hasMasks && !value.includes(ACTION)) return value;
    const { start, end } = this;
    const written = text.slice(start, end);
    if (!value.includes(ACTION) && masked.startsWith(written, start)) return value;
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
    return this.#keys().map((key) => new YamlNode(this.file, key));
  }

  /** A map's own values, each with its `key`. Of a repeated key the last counts, except in a template. */
  get values(): YamlNode[] {
    const keys = this.#keys();
    const last = lastOfEachName(keys, this.file.nodes);
    return this.#valuesOf(last.length === keys.length || this.file.isTemplate ? keys : last);
  }

  get(...path: YamlPath): YamlNode | undefined {
    let node: YamlNode | undefined = this;
    for (let index = 0; node && index < path.length; index += 1) {
      const step = path[index] ?? "";
      node = typeof step === "number" ? node.items[step] : node.#child(step);
    }
    return node;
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

  #keys(name?: string): number[] {
    return this.isMap ? this.file.nodes.keys(this.#node, name) : [];
  }

  #valuesOf(keys: number[]): YamlNode[] {
    const { file } = this;
    return keys
      .filter((key) => file.nodes.kind(file.nodes.next(key)) !== "nothing")
      .map((key) => new YamlNode(file, file.nodes.next(key), new YamlNode(file, key)));
  }

  #child(name: string, seen?: Set<number>): YamlNode | undefined {
    const keys = this.#keys(name);
    const all = keys.length > 0 ? this.#valuesOf(keys) : undefined;
    const again = all?.[1]?.key;
    if (again && this.file.isTemplate)
      throw this.file.fault(`has the key ${name} twice; remove one.`, again.start);
    const found = all?.at(-1);
    if (found && again) found.isRepeated = true;
    return found ?? this.#inherited(name, seen);
  }

  #inherited(name: string, before?: Set<number>): YamlNode | undefined {
    const merges = this.#keys("<<");
    if (merges.length === 0) return undefined;
    const seen = (before ?? new Set<number>()).add(this.#node);
    return this.#valuesOf(merges)
      .flatMap((merged) => (merged.isList ? merged.items : [merged]))
      .map((merged) => (seen.has(merged.#node) ? undefined : merged.#child(name, seen)))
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

function lastOfEachName(keys: number[], nodes: NodeTable): number[] {
  if (keys.length < 2) return keys;
  const names = keys.map((key) => nodes.value(key));
  if (new Set(names).size === keys.length) return keys;
  const last = new Map(names.map((name, at) => [name, at]));
  return keys.filter((_key, at) => names[at] === "<<" || last.get(names[at] ?? "") === at);
}
