import { isRecord } from "../text/yaml/data.ts";
import { fieldPath } from "./kubernetes/schema.ts";
import { listAt, recordAt, textAt, valueAt } from "./manifest-data.ts";

export interface FieldDifference {
  /** As in `spec.template.spec.containers[owl].image`. */
  path: string;
  from: unknown;
  to: unknown;
}

/** Where two values differ. The items of a list are paired by name if they have names. */
export function differences(from: unknown, to: unknown, path = ""): FieldDifference[] {
  const found: FieldDifference[] = [];
  const visit = (old: unknown, next: unknown, at: string): void => {
    if (isSame(old, next)) return;
    const parts = partsOf(old, next, at);
    if (parts) for (const part of parts) visit(part.from, part.to, part.path);
    else found.push({ path: at, from: old, to: next });
  };
  visit(from, to, path);
  return found;
}

/** Most of a large CRD is unchanged, and this passes over it without naming each field. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => isSame(item, b[index]));
  if (!isRecord(a) || !isRecord(b)) return false;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && isSame(a[key], b[key]))
  );
}

function partsOf(from: unknown, to: unknown, path: string): FieldDifference[] | undefined {
  // An item that comes or goes is one difference.
  if (path.endsWith("]") && !(from && to)) return undefined;
  if (isRecord(from ?? {}) && isRecord(to ?? {})) {
    const keys = Object.keys({ ...recordAt(from), ...recordAt(to) });
    if (keys.length === 0 && !(from && to)) return undefined;
    return keys.map((key) => ({
      path: fieldPath(path, key),
      from: valueAt(from, key),
      to: valueAt(to, key),
    }));
  }
  if (!Array.isArray(from ?? []) || !Array.isArray(to ?? [])) return undefined;
  const [old, next] = [listAt(from), listAt(to)];
  const [oldNamed, named] = [byName(old), byName(next)];
  if (oldNamed && named) return namedParts(oldNamed, named, path);
  if (old.length !== next.length) return undefined;
  return old.map((item, index) => ({ path: `${path}[${index}]`, from: item, to: next[index] }));
}

function byName(items: readonly unknown[]): Map<string, unknown> | undefined {
  const named = new Map(items.map((item) => [textAt(item, "name"), item]));
  return named.size === items.length && !named.has("") ? named : undefined;
}

function namedParts(
  old: Map<string, unknown>,
  next: Map<string, unknown>,
  path: string,
): FieldDifference[] {
  const order = (own: Map<string, unknown>, other: Map<string, unknown>): string =>
    [...own.keys()].filter((name) => other.has(name)).join(", ");
  const items = [...new Set([...old.keys(), ...next.keys()])].map((name) => ({
    path: `${path}[${name}]`,
    from: old.get(name),
    to: next.get(name),
  }));
  return [...items, { path: `${path} (its order)`, from: order(old, next), to: order(next, old) }];
}
