import { isDeepStrictEqual } from "node:util";
import { perObject } from "../../model/memo.ts";
import { isRecord } from "../../text/yaml/data.ts";
import { recordAt, textAt, valueAt } from "../manifest-data.ts";
import { SERVER_DEFAULTS } from "./defaults.ts";
import { builtInKind } from "./kinds.ts";
import { amountOf } from "./quantity.ts";
import { fieldSchema, QUANTITY_TYPE, resolveSchema } from "./schema.ts";

/** Here an empty string means something else than none. */
const MAY_BE_EMPTY = "core.v1.PersistentVolumeClaimSpec storageClassName";

/**
 * A manifest in one spelling, so that two are equal if they give the same object: with no field
 * that is null, empty or at its default, with quantities as numbers and a Secret's data in base64.
 */
export const canonical = perObject((data: Record<string, unknown>): Record<string, unknown> => {
  const type = builtInKind(data)?.type;
  const { namespace: _, ...metadata } = recordAt(data, "metadata");
  const whole = { ...(type === "core.v1.Secret" ? inBase64(data) : data), metadata };
  return type
    ? recordAt(simplified(whole, { $ref: type }))
    : { ...whole, metadata: simplified(metadata, { $ref: "meta.v1.ObjectMeta" }) };
});

function inBase64({ stringData, ...secret }: Record<string, unknown>): Record<string, unknown> {
  const encoded = (map: unknown, from: BufferEncoding): [string, string][] =>
    Object.entries(recordAt(map)).map(([key, text]) => [
      key,
      Buffer.from(textAt(text), from).toString("base64"),
    ]);
  const entries = [...encoded(secret.data, "base64"), ...encoded(stringData, "utf8")];
  return { ...secret, data: Object.fromEntries(entries) };
}

function simplified(value: unknown, given: unknown): unknown {
  const { type, schema } = resolveSchema(given);
  if (type === QUANTITY_TYPE) return Number.isNaN(amountOf(value)) ? value : amountOf(value);
  if (Array.isArray(value)) return value.map((item) => simplified(item, schema.items));
  if (!isRecord(value) || type.endsWith(".JSONSchemaProps")) return value;
  const fields = type === "core.v1.PodSpec" ? withAccountName(value) : value;
  const entries = Object.entries(fields).flatMap(([key, raw]): [string, unknown][] => {
    const field = fieldSchema(schema, key);
    const item = simplified(raw, field);
    if (schema.additionalProperties) return [[key, item ?? ""]];
    if (item === null || (key === "status" && !valueAt(field, "type"))) return [];
    if (isEmpty(item, field) && `${type} ${key}` !== MAY_BE_EMPTY) return [];
    const fallback = valueAt(SERVER_DEFAULTS, type, key) ?? valueAt(field, "default");
    const isDefault = isDeepStrictEqual(
      item,
      typeof fallback === "function" ? fallback(value) : fallback,
    );
    return isDefault ? [] : [[key, item]];
  });
  return Object.fromEntries(entries);
}

/** `serviceAccount` is an older name of the same field. */
function withAccountName({
  serviceAccount,
  ...pod
}: Record<string, unknown>): Record<string, unknown> {
  return { ...pod, serviceAccountName: pod.serviceAccountName || serviceAccount || null };
}

/** An empty object can mean much, as `namespaceSelector: {}` does. An empty map cannot. */
function isEmpty(value: unknown, field: unknown): boolean {
  if (Array.isArray(value) || value === "") return value.length === 0;
  return (
    isRecord(value) && !!valueAt(field, "additionalProperties") && Object.keys(value).length === 0
  );
}
