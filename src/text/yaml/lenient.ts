import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  visit,
} from "yaml";
import { FileError } from "../file-error.ts";
import { YamlFile } from "./file.ts";
import { GO_SCALARS } from "./go-scalars.ts";
import { MAX_ALIASES, MAX_MERGED_KEYS } from "./limits.ts";

/** This parser takes them, and Helm's does not. */
const CONTROL = /(?![\t\n\r\u0085])\p{Cc}/u;

/** Documents as plain data, by the slower parser that YamlFile uses, and within the same limits. */
export function loadLeniently(
  text: string,
  path: string,
  isTyped: boolean,
  isManifest = false,
): unknown[] {
  // It bounds the nesting, the tokens and the growth through aliases, and names a mistake.
  const file = new YamlFile(path, text, undefined, { isMasked: false });
  const control = text.search(CONTROL);
  if (control !== -1) throw file.fault("is not valid YAML: it has a control character.", control);
  const documents = file.compose({
    schema: isTyped ? "core" : "failsafe",
    customTags: (tags) => [
      ...(isManifest ? GO_SCALARS : []).map((own) => ({ ...own, default: true })),
      ...tags,
    ],
    merge: isTyped,
    resolveKnownTags: false,
    logLevel: "silent",
  });
  // The first parser takes an empty file, so this one holds only lines such as `%NAME%: 1`.
  if (documents.length === 0)
    throw file.fault("is not valid YAML: no `---` follows its `%` line.", text.search(/^%/m));
  const { anchored, pairs } = linksOf(documents, file);
  const resolve: Resolve = (node) => (isAlias(node) ? anchored.get(node) : node);
  // As in a template that was not rendered: `{{ a }}` is a map whose key is a map.
  const [complex] = pairs.map(({ key }) => resolve(key)).filter(isCollection);
  if (complex)
    throw file.fault("is not valid YAML: a key is a map or list.", complex.range?.[0] ?? 0);
  if (isTyped) requireFewMerges(pairs, resolve, path);
  try {
    for (const { errors } of documents) if (errors[0]) throw errors[0];
    return documents.map((document) => document.toJS({ maxAliasCount: MAX_ALIASES }));
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    throw new FileError(`is not valid YAML: ${error.message.split(/:?\n/)[0]}.`, path);
  }
}

type Resolve = (node: unknown) => unknown;

/** Every pair, and what each alias stands for. */
function linksOf(
  documents: readonly Document[],
  file: YamlFile,
): { anchored: Map<Node, Node>; pairs: Pair[] } {
  const anchored = new Map<Node, Node>();
  const pairs: Pair[] = [];
  let marks = 0;
  for (const document of documents) {
    const latest = new Map<string, Node>();
    visit(document, {
      Pair: (_key, pair) => void pairs.push(pair),
      Node(_key, node): void {
        if (isAlias(node) || node.anchor) marks += 1;
        if (node.anchor) latest.set(node.anchor, node);
        if (!isAlias(node)) return;
        const target = latest.get(node.source);
        if (!target) throw file.missingAnchor(node.source, node.range?.[0] ?? 0);
        anchored.set(node, target);
      },
    });
  }
  // This parser searches all anchors and aliases for each alias.
  if (marks <= MAX_ALIASES) return { anchored, pairs };
  throw new FileError("has over 10,000 anchors and aliases, the most that is read.", file.path);
}

function requireFewMerges(pairs: readonly Pair[], resolve: Resolve, path: string): void {
  let count = 0;
  const countMerged = ({ key, value }: Pair): void => {
    if (!isScalar(key) || key.source !== "<<") return;
    const merged = resolve(value);
    for (const source of (isSeq(merged) ? merged.items.map(resolve) : [merged]).filter(isMap)) {
      count += Math.max(source.items.length, 1);
      if (count > MAX_MERGED_KEYS)
        throw new FileError("has over 10,000 merged keys, the most that is read.", path);
      source.items.forEach(countMerged);
    }
  };
  pairs.forEach(countMerged);
}
