import { isRecord } from "../text/yaml/data.ts";
import { listAt, recordAt, semanticHash, textAt, textsAt } from "./manifest-data.ts";

type Schema = Record<string, unknown>;

/** `removed` and `tightened` break what worked; `added` and `loosened` do not. */
export type Effect = "removed" | "tightened" | "added" | "loosened";

export interface SchemaChange {
  effect: Effect;
  /** The field, as `spec.ports[].name`. A map's values are `*`. */
  path: string;
  /** What happened to it: `is now required`. */
  predicate: string;
}

type Difference = [effect: Effect, predicate: string];

const PRESERVES = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING = "x-kubernetes-int-or-string";
const IMPLICIT_FIELDS = new Set(["apiVersion", "kind", "metadata"]);
const ANY_TYPE = ["array", "boolean", "integer", "number", "object", "string"];
/** Each bound's value when it is absent, and its sign: raising a lower bound tightens it. */
const BOUNDS: [key: string, absent: number, sign: number, exclusive?: string][] = [
  ["minimum", -Infinity, 1, "exclusiveMinimum"],
  ["minLength", 0, 1],
  ["minItems", 0, 1],
  ["minProperties", 0, 1],
  ["maximum", Infinity, -1, "exclusiveMaximum"],
  ["maxLength", Infinity, -1],
  ["maxItems", Infinity, -1],
  ["maxProperties", Infinity, -1],
];
/** These admit every value that a client written in Go can send. */
const OPEN_FORMATS = new Set(["", "int64", "double", "password"]);

/** How a CRD's OpenAPI schema changed. Nothing is said of what lies in a new or removed field. */
export function schemaChanges(before: Schema, after: Schema): SchemaChange[] {
  const changes: SchemaChange[] = [];
  const visit = (old: Schema, next: Schema, path: string): void => {
    const note = ([effect, predicate]: Difference, field = path): void => {
      changes.push({ effect, path: field, predicate });
    };
    const retyped = typeChange(old, next);
    if (retyped) note(retyped);
    if (retyped?.[0] === "tightened" || (retyped && next[PRESERVES] === true)) return;
    for (const check of CHECKS) for (const difference of check(old, next)) note(difference);

    const child = (name: string): string => (path ? `${path}.${name}` : name);
    const [oldFields, fields] = [fieldsOf(old), fieldsOf(next)];
    const [wasNeeded, needed] = [neededFields(old), neededFields(next)];
    const isRoot = !path || next["x-kubernetes-embedded-resource"] === true;
    for (const name of new Set([...oldFields.keys(), ...fields.keys(), ...needed])) {
      const from = oldFields.get(name) ?? mapValues(old);
      const to = fields.get(name) ?? mapValues(next);
      const isImplicit = isRoot && IMPLICIT_FIELDS.has(name);
      if (from && to) visit(from, to, child(name));
      if (isImplicit) continue;
      if (needed.has(name) && !wasNeeded.has(name)) {
        note(["tightened", from ? "is now required" : "is new and required"], child(name));
      } else if (!from && to) note(["added", "is new"], child(name));
      else if (from && !to && !keepsUnknown(next)) note(["removed", "is removed"], child(name));
    }
    if (isRecord(old.items) && isRecord(next.items)) visit(old.items, next.items, `${path}[]`);
    const [oldValues, values] = [mapValues(old), mapValues(next)];
    if (values && keepsUnknown(old)) visit(oldValues ?? {}, values, child("*"));
  };
  visit(before, after, "");
  return changes;
}

function fieldsOf(schema: Schema): Map<string, Schema> {
  const fields = Object.entries(recordAt(schema, "properties"));
  return new Map(fields.map(([name, field]) => [name, recordAt(field)]));
}

/** Defaults are filled in before validation, so a required field that has one may be left out. */
function neededFields(schema: Schema): Set<string> {
  const hasNoDefault = (name: string): boolean =>
    recordAt(schema, "properties", name).default === undefined;
  return new Set(textsAt(schema, "required").filter(hasNoDefault));
}

function mapValues({ additionalProperties }: Schema): Schema | undefined {
  return isRecord(additionalProperties) ? additionalProperties : undefined;
}

function keepsUnknown(schema: Schema): boolean {
  return schema[PRESERVES] === true || Boolean(schema.additionalProperties);
}

function typeChange(old: Schema, next: Schema): Difference | undefined {
  const nameOf = (schema: Schema): string =>
    schema[INT_OR_STRING] === true ? "int-or-string" : textAt(schema, "type") || "any";
  const admitted = (type: string): string[] => {
    if (type === "any") return ANY_TYPE;
    if (type === "int-or-string") return ["integer", "string"];
    return type === "number" ? ["integer", "number"] : [type];
  };
  const [from, to] = [nameOf(old), nameOf(next)];
  if (from === to) return undefined;
  const isWider = admitted(from).every((type) => admitted(to).includes(type));
  return [isWider ? "loosened" : "tightened", `changes type from ${from} to ${to}`];
}

function* unknownFields(old: Schema, next: Schema): Iterable<Difference> {
  if (keepsUnknown(old) && !keepsUnknown(next)) {
    yield ["removed", "no longer keeps unknown fields"];
  }
}

function* choices(old: Schema, next: Schema): Iterable<Difference> {
  const valuesOf = (schema: Schema): Map<string, unknown> =>
    new Map(listAt(schema, "enum").map((value) => [semanticHash(value), value]));
  const only = (these: Map<string, unknown>, those: Map<string, unknown>): string =>
    [...these].flatMap(([key, value]) => (those.has(key) ? [] : JSON.stringify(value))).join(", ");
  const [from, to] = [valuesOf(old), valuesOf(next)];
  if (to.size === 0) return;
  const [lost, gained] = [only(from, to), only(to, from)];
  if (from.size === 0) yield ["tightened", `now accepts only ${gained}`];
  else if (gained) yield ["loosened", `also accepts ${gained}`];
  if (lost) yield ["tightened", `no longer accepts ${lost}`];
}

function* bounds(old: Schema, next: Schema): Iterable<Difference> {
  for (const [key, absent, sign, exclusive] of BOUNDS) {
    const [from, to] = [Number(old[key] ?? absent), Number(next[key] ?? absent)];
    const excludes = (schema: Schema): boolean => Boolean(exclusive && schema[exclusive]);
    if (to * sign > from * sign) {
      yield ["tightened", `now has ${key} ${to}${from === absent ? "" : ` (was ${from})`}`];
    } else if (to === from && to !== absent && excludes(next) && !excludes(old)) {
      yield ["tightened", `no longer accepts its ${key}, ${to}`];
    }
  }
  const step = next.multipleOf;
  if (typeof step === "number" && Number(old.multipleOf) % step !== 0) {
    yield ["tightened", `must now be a multiple of ${step}`];
  }
}

function* shape(old: Schema, next: Schema): Iterable<Difference> {
  const [pattern, format] = [textAt(next, "pattern"), textAt(next, "format")];
  if (pattern && pattern !== textAt(old, "pattern")) {
    yield ["tightened", `must match ${old.pattern ? "another" : "the"} pattern, ${pattern}`];
  }
  if (!OPEN_FORMATS.has(format) && format !== old.format) {
    yield ["tightened", `must now have the format ${format}`];
  }
  if (old.nullable === true && next.nullable !== true) yield ["tightened", "is no longer nullable"];
}

function* uniqueness(old: Schema, next: Schema): Iterable<Difference> {
  const [type, keys] = ["x-kubernetes-list-type", "x-kubernetes-list-map-keys"];
  if (next[type] === "set" && old[type] !== "set" && old[type] !== "map") {
    yield ["tightened", "must now have unique items"];
  }
  if (next[type] !== "map") return;
  const names = new Set(textsAt(next, keys));
  if (old[type] !== "map" || textsAt(old, keys).some((name) => !names.has(name))) {
    yield ["tightened", `must now be unique by ${[...names].join(", ")}`];
  }
}

function* celRules(old: Schema, next: Schema): Iterable<Difference> {
  const rulesOf = (schema: Schema): string[] =>
    listAt(schema, "x-kubernetes-validations").map((entry) => textAt(entry, "rule"));
  // White space counts only inside a string.
  const compact = (rule: string): string => rule.replace(/("[^"]*"|'[^']*')|\s+/g, "$1");
  const known = new Set(rulesOf(old).map(compact));
  for (const rule of rulesOf(next).filter((text) => !known.has(compact(text)))) {
    yield ["tightened", `must now satisfy ${rule.trim().replace(/\s+/g, " ")}`];
  }
}

function* combinations(old: Schema, next: Schema): Iterable<Difference> {
  for (const key of ["allOf", "anyOf", "oneOf", "not"]) {
    // Generators spell int-or-string out as an anyOf, which adds nothing to it.
    if (!next[key] || (key === "anyOf" && next[INT_OR_STRING] === true)) continue;
    const branches = (schema: Schema): Set<string> =>
      new Set([schema[key] ?? []].flat().map(semanticHash));
    const [from, to] = [branches(old), branches(next)];
    const [lost, gained] = [[...from].some((b) => !to.has(b)), [...to].some((b) => !from.has(b))];
    const isTighter = key === "allOf" ? gained : from.size === 0 || lost;
    if (isTighter) yield ["tightened", `has ${from.size ? "another" : "a new"} ${key} condition`];
  }
}

function* defaults(old: Schema, next: Schema): Iterable<Difference> {
  // Generators spell out the empty string, which a controller reads as it does no value.
  if (semanticHash(old.default ?? "") === semanticHash(next.default ?? "")) return;
  const [from, to] = [JSON.stringify(old.default), JSON.stringify(next.default)];
  const was = from ? ` (was ${from})` : "";
  yield ["loosened", to ? `now defaults to ${to}${was}` : `has no default${was}`];
}

const CHECKS = [
  unknownFields,
  choices,
  bounds,
  shape,
  uniqueness,
  celRules,
  combinations,
  defaults,
];
