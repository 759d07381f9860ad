import type { Scalar } from "yaml";

const STYLES = ["PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE", "BLOCK_LITERAL", "BLOCK_FOLDED"] as const;
const KINDS = [...STYLES, "nothing", "alias", "map", "flow map", "list", "flow list"] as const;
/** A node's kind, start and end, and the node that comes after all that it holds. */
const CELLS = 4;

export type NodeKind = (typeof KINDS)[number];

/** By node. A function works one out when it is first read. */
type Strings = Map<number, string | (() => string)>;

/** Takes a parser's nodes in the order of the text. */
export class TableWriter {
  readonly roots: number[] = [];
  readonly cells: number[] = [];
  /** Aliases' names, and the scalars that differ from their place in the text. */
  readonly strings: Strings = new Map();
  readonly anchored = new Map<number, number>();
  readonly #anchors = new Map<string, number>();

  /** The next node is a document's own. */
  document(): void {
    this.roots.push(this.cells.length);
    this.#anchors.clear();
  }

  /** A map or list holds all that is added until it is closed. */
  add(kind: NodeKind, start: number, end: number, anchor?: string): number {
    const node = this.cells.length;
    this.cells.push(KINDS.indexOf(kind), start, end, node + CELLS);
    if (anchor) this.#anchors.set(anchor, node);
    return node;
  }

  close(node: number, end: number): void {
    this.cells[node + 2] = end;
    this.cells[node + 3] = this.cells.length;
  }

  alias(name: string, start: number, end: number): void {
    const node = this.add("alias", start, end);
    this.strings.set(node, name);
    this.anchored.set(node, this.#anchors.get(name) ?? node);
  }
}

/**
 * A file's nodes as numbers, in the order of the text. A parser's own objects take over 30 times
 * the file's size, and a plan keeps every file that holds a version.
 */
export class NodeTable {
  /** Those of documents that are not empty. */
  readonly roots: readonly number[];
  readonly #cells: Int32Array;
  readonly #strings: Strings;
  readonly #anchored: ReadonlyMap<number, number>;

  constructor(
    { roots, cells, strings, anchored }: TableWriter,
    private readonly text: string,
  ) {
    this.roots = roots;
    this.#cells = new Int32Array(cells);
    this.#strings = strings;
    this.#anchored = anchored;
  }

  kind(node: number): NodeKind {
    return KINDS[this.#cells[node] ?? 0] ?? "nothing";
  }

  style(node: number): Scalar.Type | undefined {
    return STYLES[this.#cells[node] ?? 0];
  }

  start(node: number): number {
    return this.#cells[node + 1] ?? 0;
  }

  end(node: number): number {
    return this.#cells[node + 2] ?? 0;
  }

  /** What comes after a node and all that it holds: for a key, its value. */
  next(node: number): number {
    return this.#cells[node + 3] ?? 0;
  }

  /** A list's items, or a map's keys and values in turn. */
  children(node: number): number[] {
    const children: number[] = [];
    const after = this.next(node);
    for (let child = node + CELLS; child < after; child = this.next(child)) children.push(child);
    return children;
  }

  /** The keys of a map that are scalars: all of them, or those of one name. */
  keys(map: number, name?: string): number[] {
    const keys: number[] = [];
    const after = this.next(map);
    for (let key = map + CELLS; key < after; key = this.next(this.next(key))) {
      if ((name === undefined || this.value(key) === name) && this.style(key)) keys.push(key);
    }
    return keys;
  }

  /** Of a scalar, or an alias's name. */
  value(node: number): string {
    const known = this.#strings.get(node);
    if (known === undefined) return this.text.slice(this.start(node), this.end(node));
    if (typeof known === "string") return known;
    const value = known();
    this.#strings.set(node, value);
    return value;
  }

  /** The node itself, or an alias's anchored one if there is any. */
  resolved(node: number): number {
    return this.#anchored.get(node) ?? node;
  }
}
