import { isRecord } from "../../text/yaml/data.ts";
import { recordAt, textAt, valueAt } from "../manifest-data.ts";
import { builtInType } from "./kinds.ts";

export const QUANTITY_TYPE = "api.resource.Quantity";
export const KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields";
export const NUMBER_OR_TEXT = "x-kubernetes-int-or-string";

export interface Resolved {
  /** The name of the built-in type, if the schema refers to one. */
  type: string;
  schema: Record<string, unknown>;
}

/** Built-in schemas refer to each other. A CRD's may not. */
export function resolveSchema(schema: unknown): Resolved {
  if (!isRecord(schema)) return { type: "", schema: {} };
  const type = typeof schema.$ref === "string" ? schema.$ref : "";
  return { type, schema: type ? recordAt(builtInType(type)) : schema };
}

/** The schema of an object's field, or of a map's values. Nothing, if the field is unknown. */
export function fieldSchema(schema: unknown, key: string): unknown {
  return (
    valueAt(schema, "properties", key) ?? (valueAt(schema, "additionalProperties") || undefined)
  );
}

export function fieldPath(path: string, key: string): string {
  return path && key ? `${path}.${key}` : path || key;
}

/** An item is called by its name, if it has one: `containers[owl]`. */
export function itemPath(path: string, item: unknown, index: number): string {
  return `${path}[${textAt(item, "name") || index}]`;
}
