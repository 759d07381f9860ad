// The browser build has no object spread, which on Node 20 deoptimises the parser at every call.
import { CORE_SCHEMA, FAILSAFE_SCHEMA, loadAll, mergeTag, YAMLException } from "js-yaml/browser";
import { isAlias, parseAllDocuments, visit } from "yaml";
import { FileError } from "../file-error.ts";
import { YamlFile } from "./file.ts";
import {
  MAX_DEPTH,
  requireBoundedAliases,
  requireFewValues,
  type Shape,
  TOO_DEEP,
} from "./limits.ts";

const TYPED = CORE_SCHEMA.withTags(mergeTag);
// Kubernetes and Helm let the last of a repeated key win, which js-yaml calls `json`.
const READINGS = {
  typed: { schema: TYPED, json: true },
  strict: { schema: TYPED, json: false },
  strings: { schema: FAILSAFE_SCHEMA, json: true },
};
const MAX_ALIASES = 10_000;
/** What js-yaml refuses and Helm and YamlFile take: a `]` or `}` under its key, and any tag. */
const TOO_STRICT = /^deficient indentation|^unknown \w+ tag/;

/** The documents of a file as plain data: ten times as fast as YamlFile, but with no positions. */
export function loadDocuments(
  text: string,
  file: string,
  reading: keyof typeof READINGS = "typed",
): unknown[] {
  requireFewValues(text, file);
  try {
    const limits = { maxAliases: MAX_ALIASES, maxDepth: MAX_DEPTH };
    const documents = loadAll(text, { ...READINGS[reading], ...limits });
    requireBoundedAliases({ text, file }, documents, shapeOf);
    return documents.filter(hasContent);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (reading !== "strict" && TOO_STRICT.test(error.reason))
      return loadLeniently(text, file, reading).filter(hasContent);
    const line = error.mark && error.mark.line + 1;
    if (error.reason.includes("maxDepth")) throw new FileError(TOO_DEEP, file, line);
    throw new FileError(`is not valid YAML: ${error.reason}.`, file, line);
  }
}

function loadLeniently(text: string, file: string, reading: "typed" | "strings"): unknown[] {
  // It holds the text to the limits, and names what is still wrong with it.
  new YamlFile(file, text);
  const isTyped = reading === "typed";
  const documents = parseAllDocuments(text, {
    schema: isTyped ? "core" : "failsafe",
    merge: isTyped,
    uniqueKeys: false,
    resolveKnownTags: false,
    logLevel: "silent",
  });
  // This parser searches all anchors and aliases for each alias.
  let marks = 0;
  for (const document of documents)
    visit(document, {
      Node(_key, node): void {
        if (isAlias(node) || node.anchor) marks += 1;
      },
    });
  if (marks > MAX_ALIASES)
    throw new FileError("has over 10,000 anchors and aliases, the most that is read.", file);
  try {
    for (const { errors } of documents) if (errors[0]) throw errors[0];
    return documents.map((document) => document.toJS({ maxAliasCount: MAX_ALIASES }));
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    throw new FileError(`is not valid YAML: ${error.message.split(/:?\n/)[0]}.`, file);
  }
}

function hasContent(document: unknown): boolean {
  return document !== null && document !== "";
}

function shapeOf(value: unknown): Shape<unknown> {
  if (Array.isArray(value)) return value;
  if (isRecord(value)) return Object.entries(value).flat();
  return typeof value === "string" ? value.length : 0;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
