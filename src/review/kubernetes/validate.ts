import { isRecord } from "../../text/yaml/data.ts";
import { listAt, recordAt, textAt, textsAt, valueAt } from "../manifest-data.ts";
import { repeated, type TypeCheck } from "./check.ts";
import { breakPatterns, constraintProblem, typeProblem } from "./constraints.ts";
import {
  fieldPath,
  fieldSchema,
  itemPath,
  KEEPS_UNKNOWN,
  type Resolved,
  resolveSchema,
} from "./schema.ts";

export interface Fault {
  /** The field and what is wrong with it. */
  text: string;
  /** Helm 3 gets it past the server, by a patch. Helm 4 applies on the server, which is stricter. */
  isHelm4Only: boolean;
}

export type ChecksByType = Readonly<Record<string, readonly TypeCheck[]>>;

type Data = Record<string, unknown>;

const METADATA = { $ref: "meta.v1.ObjectMeta" };
const IMPLICIT: Data = { apiVersion: {}, kind: {}, metadata: METADATA };
/** The schemas call these required, but the server takes their zero values, or fills them in. */
const NOT_ENFORCED =
  /^(RoleRef\.apiGroup|(HTTPHeader|Sysctl|PriorityClass)\.value|CSIDriver\.spec|CustomResourceDefinitionVersion\.(served|storage)|PreferredSchedulingTerm\.preference|SleepAction\.seconds|EndpointSlice\.endpoints|LimitRangeSpec\.limits|ControllerRevision\.revision|ISCSI\w+\.lun|TokenRequest\.audience|APIServiceSpec\.\w+|Event\.\w+)$/;

/** What the API server has against a value. `checks` add to the schemas of built-in types. */
export function schemaFaults(
  value: unknown,
  schema: unknown,
  checks: ChecksByType,
  path = "",
): Fault[] {
  const validation = new Validation(checks);
  validation.visit(value, schema, path);
  return validation.finish();
}

/** A CRD's schema of a version, with the fields that every object has. */
export function withImplicitFields(schema: Data): Data {
  return { ...schema, properties: { ...recordAt(schema, "properties"), ...IMPLICIT } };
}

class Validation {
  readonly #faults: Fault[] = [];
  readonly #patterns: { path: string; pattern: string; text: string }[] = [];

  constructor(private readonly checks: ChecksByType) {}

  finish(): Fault[] {
    const broken = breakPatterns(this.#patterns);
    for (const { path, pattern } of this.#patterns.filter((_, index) => broken[index]))
      this.#report(path, `must match ${pattern}`);
    return [...new Map(this.#faults.map((fault) => [fault.text, fault])).values()];
  }

  visit(value: unknown, given: unknown, path: string): void {
    if (value === null || value === undefined) return;
    const resolved = resolveSchema(given);
    const { type, schema } = resolved;
    const wrongType = typeProblem(value, resolved);
    this.#report(path, wrongType ?? constraintProblem(value, schema));
    if (wrongType) return;
    if (typeof value === "string" && typeof schema.pattern === "string")
      this.#patterns.push({ path, pattern: schema.pattern, text: value });
    if (Array.isArray(value) && schema.items) this.#list(value, schema, path);
    if (!isRecord(value) || !schema.type) return;
    this.#fields(value, resolved, path);
    for (const check of this.checks[type] ?? [])
      for (const [field, problem] of check(value))
        if (problem) this.#report(fieldPath(path, field), problem);
  }

  #fields(value: Data, { type, schema: own }: Resolved, path: string): void {
    const schema = own["x-kubernetes-embedded-resource"] ? { ...own, [KEEPS_UNKNOWN]: true } : own;
    // A built-in type with no fields, such as RawExtension, holds anything.
    const isOpen = schema[KEEPS_UNKNOWN] === true || (!!type && !schema.properties);
    for (const [key, item] of Object.entries(value)) {
      const field = fieldSchema(schema, key);
      const isUnset = !!type && item === "" && textAt(field, "type") === "string";
      if (field && !isUnset) this.visit(item, field, fieldPath(path, key));
      else if (!field && !isOpen) this.#report(fieldPath(path, key), "is not in the schema", true);
    }
    for (const key of listAt(schema, "required").map(String)) {
      const item = valueAt(value, key);
      const isMissing = type
        ? (item ?? "") === "" && !NOT_ENFORCED.test(`${type.split(".").at(-1)}.${key}`)
        : item === undefined && valueAt(fieldSchema(schema, key), "default") === undefined;
      if (isMissing) this.#report(fieldPath(path, key), "is missing");
    }
    // A workload with no spec is refused as one with an empty spec is.
    if (type && !path && !value.spec && fieldSchema(schema, "spec"))
      this.visit({}, fieldSchema(schema, "spec"), "spec");
  }

  #list(items: readonly unknown[], schema: Data, path: string): void {
    for (const [index, item] of items.entries())
      this.visit(item, schema.items, itemPath(path, item, index));
    const keys = textsAt(schema, "x-kubernetes-list-map-keys");
    if (keys.length === 0 && schema["x-kubernetes-list-type"] !== "set") return;
    const fields = resolveSchema(schema.items).schema;
    const keyOf = (item: unknown): string =>
      keys
        .map((key) => textAt(valueAt(item, key) ?? valueAt(fieldSchema(fields, key), "default")))
        .join("/") || textAt(item);
    // The server holds a custom resource to its lists' keys, however it is sent.
    const isCustom = schema["x-kubernetes-list-type"] === "map";
    for (const twice of repeated(items.map(keyOf).filter(Boolean)))
      this.#report(path, `has ${twice} twice`, !isCustom);
  }

  #report(path: string, problem: string | undefined, isHelm4Only = false): void {
    if (problem) this.#faults.push({ text: `${path || "the object"} ${problem}`, isHelm4Only });
  }
}
