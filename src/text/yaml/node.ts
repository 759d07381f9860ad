import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  parse,
  type Scalar,
} from "yaml";
import type { FileError } from "../file-error.ts";
import { ACTION } from "../go-template.ts";
import { lineStart } from "../lines.ts";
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
  lineAt(offset: number): number;
  fault(message: string, offset: number): FileError;
  resolve(node: Node): Node;
}

/** A map, list or scalar of a YamlFile. An alias stands for the node that has its anchor. */
export class YamlNode {
  readonly #node: Node;
  readonly isAlias: boolean;
  /** Whether `get` passed over an earlier value of the same key. */
  isRepeated = false;

  constructor(
    readonly file: YamlSource,
    node: Node,
    readonly key?: YamlNode,
  ) {
    this.#node = file.resolve(node);
    this.isAlias = isAlias(node);
  }

  get start(): number {
    return this.#node.range?.[0] ?? 0;
  }

  /** The end of the last thing written in the node, before any blank lines. */
  get end(): number {
    const last = this.isFlow ? undefined : this.#lastChild();
    if (last) return last;
    let end = this.#node.range?.[1] ?? 0;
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
    return isMap(this.#node);
  }

  get isList(): boolean {
    return isSeq(this.#node);
  }

  get isFlow(): boolean {
    return (isMap(this.#node) || isSeq(this.#node)) && this.#node.flow === true;
  }

  get style(): Scalar.Type | undefined {
    return isScalar(this.#node) ? this.#node.type : undefined;
  }

  /** Whether a Go template computes part of this scalar. */
  get isTemplated(): boolean {
    return isScalar(this.#node) && String(this.#node.value).includes(ACTION);
  }

  /** A scalar's string, as the file spells it. Null reads as empty. */
  get text(): string | undefined {
    if (!isScalar(this.#node)) return undefined;
    const value = String(this.#node.value ?? "");
    if (this.style === "PLAIN" && /^(~|null|Null|NULL)$/.test(value)) return "";
    const written = this.file.text.slice(this.start, this.end);
    if (!this.isTemplated && written === this.file.masked.slice(this.start, this.end)) return value;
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
    if (!isSeq(this.#node)) return [];
    return this.#node.items.filter(isNode).map((item) => new YamlNode(this.file, item));
  }

  /** A map's keys as they are written, with any that is there twice. */
  get keys(): YamlNode[] {
    if (!isMap(this.#node)) return [];
    return this.#node.items.flatMap(({ key }) =>
      isScalar(key) ? [new YamlNode(this.file, key)] : [],
    );
  }

  /** A map's own values, each with its `key`. Of a repeated key the last counts, except in a template. */
  get values(): YamlNode[] {
    if (!isMap(this.#node)) return [];
    const { items } = this.#node;
    const last = lastOfEachKey(items);
    return (last.length === items.length || this.file.isTemplate ? items : last).flatMap(
      ({ key, value }) =>
        isScalar(key) && isNode(value)
          ? [new YamlNode(this.file, value, new YamlNode(this.file, key))]
          : [],
    );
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

  #child(name: string, seen = new Set<Node>()): YamlNode | undefined {
    const map = this.#node;
    if (!isMap(map) || seen.has(map)) return undefined;
    seen.add(map);
    const named = (wanted: string): YamlNode[] =>
      map.items.flatMap(({ key, value }) =>
        isScalar(key) && key.value === wanted && isNode(value)
          ? [new YamlNode(this.file, value, new YamlNode(this.file, key))]
          : [],
      );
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
    const node = this.#node;
    const last = isMap(node) ? node.items.at(-1)?.value : isSeq(node) && node.items.at(-1);
    if (!isNode(last)) return undefined;
    return isAlias(last) ? last.range?.[1] : new YamlNode(this.file, last).end;
  }
}

function withoutMargin(block: string): string {
  const lines = block.split(/\r?\n/).slice(1);
  const margin = lines.find((line) => line.trim() !== "")?.search(/\S/) ?? 0;
  return lines.map((line) => `${line.replace(new RegExp(`^ {0,${margin}}`), "")}\n`).join("");
}

function lastOfEachKey(pairs: Pair[]): Pair[] {
  if (pairs.length < 2) return pairs;
  const nameOf = ({ key }: Pair): unknown =>
    isScalar(key) && key.value !== "<<" ? key.value : key;
  const last = new Map<unknown, Pair>();
  for (const pair of pairs) last.set(nameOf(pair), pair);
  return last.size === pairs.length
    ? pairs
    : pairs.filter((pair) => last.get(nameOf(pair)) === pair);
}
