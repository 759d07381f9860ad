// The browser build has no object spread, which on Node 20 deoptimises the parser at every call.
import {
  CORE_SCHEMA,
  defineScalarTag,
  FAILSAFE_SCHEMA,
  loadAll,
  mergeTag,
  NOT_RESOLVED,
  Schema,
  YAMLException,
} from "js-yaml/browser";
import { FileError } from "../file-error.ts";
import { GO_SCALARS } from "./go-scalars.ts";
import { loadLeniently } from "./lenient.ts";
import {
  MAX_ALIASES,
  MAX_DEPTH,
  MAX_MERGED_KEYS,
  requireBoundedAliases,
  requireFewValues,
  type Shape,
} from "./limits.ts";

const TYPED = CORE_SCHEMA.withTags(mergeTag);
const GO_TAGS = GO_SCALARS.map(({ tag, firstCharacters, test, resolve }) =>
  defineScalarTag<unknown>(tag, {
    implicit: true,
    implicitFirstChars: firstCharacters,
    resolve: (text) => (test.test(text) ? resolve(text) : NOT_RESOLVED),
    identify: () => false,
  }),
);
// Kubernetes and Helm let the last of a repeated key win, which js-yaml calls `json`.
const READINGS = {
  typed: { schema: TYPED, json: true },
  manifest: { schema: new Schema([...GO_TAGS, ...TYPED.tags]), json: true },
  strict: { schema: TYPED, json: false },
  strings: { schema: FAILSAFE_SCHEMA, json: true },
};

/** The documents of a file as plain data: ten times as fast as YamlFile, but with no positions. */
export function loadDocuments(
  text: string,
  file: string,
  reading: keyof typeof READINGS = "typed",
): unknown[] {
  requireFewValues(text, file);
  try {
    const limits = {
      maxAliases: MAX_ALIASES,
      maxDepth: MAX_DEPTH,
      maxTotalMergeKeys: MAX_MERGED_KEYS,
    };
    const documents = loadAll(text, { ...READINGS[reading], ...limits });
    requireBoundedAliases({ text, file }, documents, shapeOf);
    return documents.filter(hasContent);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // js-yaml refuses some YAML that Helm takes, such as a `]` or `}` under its key, and any tag.
    if (reading !== "strict")
      return loadLeniently(text, file, reading !== "strings", reading === "manifest").filter(
        hasContent,
      );
    throw new FileError(
      `is not valid YAML: ${error.reason}.`,
      file,
      error.mark && error.mark.line + 1,
    );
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
