import { type Document, isAlias, isMap, isNode, isScalar, isSeq } from "yaml";
import { type NodeKind, NodeTable, TableWriter } from "./node-table.ts";

/** The nodes of any YAML, from the documents that the `yaml` package has composed of `text`. */
export function composedTable(documents: readonly Document.Parsed[], text: string): NodeTable {
  const table = new TableWriter();
  const add = (node: unknown): void => {
    const [start = 0, end = 0] = (isNode(node) && node.range) || [];
    if (isAlias(node)) {
      table.alias(node.source, start, end);
      return;
    }
    const at = table.add(kindOf(node), start, end, isNode(node) ? node.anchor : undefined);
    if (isScalar(node)) {
      const value = String(node.value ?? "");
      const isAsWritten = value.length === end - start && text.startsWith(value, start);
      if (!isAsWritten) table.strings.set(at, value);
    } else if (isMap(node)) {
      for (const { key, value } of node.items) {
        add(key);
        add(value);
      }
    } else if (isSeq(node)) node.items.forEach(add);
    table.close(at, end);
  };
  for (const { contents } of documents) {
    if (!contents || contents.range[1] <= contents.range[0]) continue;
    table.document();
    add(contents);
  }
  return new NodeTable(table, text);
}

function kindOf(node: unknown): NodeKind {
  if (isScalar(node)) return node.type ?? "PLAIN";
  if (isMap(node)) return node.flow ? "flow map" : "map";
  if (isSeq(node)) return node.flow ? "flow list" : "list";
  return "nothing";
}
