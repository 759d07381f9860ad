import { createHash } from "node:crypto";
import { isRecord } from "../text/yaml/data.ts";
import type { Resource } from "./rule.ts";

const PROSE = new Set(["description", "title"]);

/** Nothing has validated a manifest, so what is missing or of another shape reads as empty. */
export function valueAt(data: unknown, ...path: string[]): unknown {
  let value = data;
  for (const key of path) {
    if (!isRecord(value) || !Object.hasOwn(value, key)) return undefined;
    value = value[key];
  }
  return value;
}

export function recordAt(data: unknown, ...path: string[]): Record<string, unknown> {
  const value = valueAt(data, ...path);
  return isRecord(value) ? value : {};
}

export function listAt(data: unknown, ...path: string[]): unknown[] {
  const value = valueAt(data, ...path);
  return Array.isArray(value) ? value : [];
}

export function textAt(data: unknown, ...path: string[]): string {
  const value = valueAt(data, ...path) ?? "";
  return typeof value === "object" ? "" : String(value);
}

export function textsAt(data: unknown, ...path: string[]): string[] {
  return listAt(data, ...path).map((item) => textAt(item));
}

export function annotation({ data }: Resource, key: string): string {
  return textAt(data, "metadata", "annotations", key);
}

/** The words of an annotation such as `helm.sh/hook: pre-install, pre-upgrade`. */
export function annotationWords(resource: Resource, key: string): string[] {
  return annotation(resource, key)
    .split(/[\s,]+/)
    .filter(Boolean);
}

export function isCrd({ group, kind }: Resource): boolean {
  return group === "apiextensions.k8s.io" && kind === "CustomResourceDefinition";
}

/** Equal for parts of a CRD that differ only in prose, or in the order of keys and lists. */
export function semanticHash(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const parts = Array.isArray(value)
    ? value.map(semanticHash)
    : Object.entries(value)
        .filter(([key, item]) => !(PROSE.has(key) && typeof item === "string"))
        .map(([key, item]) => `${key}:${semanticHash(item)}`);
  return createHash("sha256").update(parts.sort().join("\n")).digest("base64");
}

/** The kind that a CRD defines, as `acme.io/Owl`. */
export function definedKind({ data }: Resource): string {
  return `${textAt(data, "spec", "group")}/${textAt(data, "spec", "names", "kind")}`;
}
