// The browser build has no object spread, which on Node 20 deoptimises the parser at every call.
import { CORE_SCHEMA, FAILSAFE_SCHEMA, loadAll, mergeTag, YAMLException } from "js-yaml/browser";
import { TextFault } from "./fault.ts";
import {
  MAX_DEPTH,
  requireBoundedAliases,
  requireFewValues,
  type Shape,
  TOO_DEEP,
} from "./yaml-limits.ts";

const TYPED = CORE_SCHEMA.withTags(mergeTag);
// Kubernetes and Helm let the last of a repeated key win, which js-yaml calls `json`.
const READINGS = {
  typed: { schema: TYPED, json: true },
  strict: { schema: TYPED, json: false },
  strings: { schema: FAILSAFE_SCHEMA, json: true },
};
const MAX_ALIASES = 10_000;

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
    return documents.filter((document) => document !== null && document !== "");
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = error.mark && error.mark.line + 1;
    if (error.reason.includes("maxDepth")) throw new TextFault(TOO_DEEP, file, line);
    throw new TextFault(`is not valid YAML: ${error.reason}.`, file, line);
  }
}

function shapeOf(value: unknown): Shape<unknown> {
  if (Array.isArray(value)) return value;
  if (isRecord(value)) return Object.entries(value).flat();
  return typeof value === "string" ? value.length : 0;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
