import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Scalar } from "yaml";

const STYLES = ["PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE", "BLOCK_LITERAL", "BLOCK_FOLDED"] as const;
const KINDS = [...STYLES, "nothing", "alias", "map", "flow map", "list", "flow list"] as const;
/** A node's kind, start and end, and the node that comes after all that it holds. */
const CELLS = 4;

type NodeKind = (typeof KINDS)[number];

/**
 * A file's nodes as numbers, in the order of the text. The parser's own objects take over 30 times
 * the file's size, and a plan keeps every file that holds a version.
 */
export class NodeTable {
  /** Those of documents that are not empty. */
  readonly roots: number[] = [];
  readonly #cells: Int32Array;
  /** Aliases' names, and the scalars that differ from their place in the text. */
  readonly #strings = new Map<number, string>();
  readonly #anchored = new Map<number, number>();

  constructor(
    documents: readonly Document.Parsed[],
    private readonly text: string,
  ) {
    const cells: number[] = [];
    for (const { contents } of documents) {
      if (!contents || contents.range[1] <= contents.range[0]) continue;
      this.roots.push(cells.length);
      this.#add(contents, cells, new Map());
    }
    this.#cells = Int32Array.from(cells);
  }

  kind(node: number): NodeKind {
    return KINDS[this.#cell(node)] ?? "nothing";
  }

  style(node: number): Scalar.Type | undefined {
    return STYLES[this.#cell(node)];
  }

  start(node: number): number {
    return this.#cell(node + 1);
  }

  end(node: number): number {
    return this.#cell(node + 2);
  }

  /** A list's items, or a map's keys and values in turn. */
  children(node: number): number[] {
    const children: number[] = [];
    const after = this.#cell(node + 3);
    for (let child = node + CELLS; child < after; child = this.#cell(child + 3))
      children.push(child);
    return children;
  }

  /** Of a scalar, or an alias's name. */
  value(node: number): string {
    return this.#strings.get(node) ?? this.text.slice(this.start(node), this.end(node));
  }

  /** The node itself, or an alias's anchored one if there is any. */
  resolved(node: number): number {
    return this.#anchored.get(node) ?? node;
  }

  #cell(index: number): number {
    return this.#cells[index] ?? 0;
  }

  #add(node: unknown, cells: number[], anchors: Map<string, number>): void {
    const at = cells.length;
    const [start = 0, end = 0] = (isNode(node) && node.range) || [];
    cells.push(KINDS.indexOf(kindOf(node)), start, end, 0);
    if (isAlias(node)) {
      this.#strings.set(at, node.source);
      this.#anchored.set(at, anchors.get(node.source) ?? at);
    } else if (isNode(node) && node.anchor) anchors.set(node.anchor, at);
    if (isScalar(node)) {
      const value = String(node.value ?? "");
      const isAsWritten = value.length === end - start && this.text.startsWith(value, start);
      if (!isAsWritten) this.#strings.set(at, value);
    } else if (isMap(node)) {
      for (const { key, value } of node.items) {
        this.#add(key, cells, anchors);
        this.#add(value, cells, anchors);
      }
    } else if (isSeq(node)) for (const item of node.items) this.#add(item, cells, anchors);
    cells[at + 3] = cells.length;
  }
}

function kindOf(node: unknown): NodeKind {
  if (isScalar(node)) return node.type ?? "PLAIN";
  if (isMap(node)) return node.flow ? "flow map" : "map";
  if (isSeq(node)) return node.flow ? "flow list" : "list";
  return isAlias(node) ? "alias" : "nothing";
}
