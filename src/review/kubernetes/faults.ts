import { isRecord } from "../../text/yaml/data.ts";
import { textAt, valueAt } from "../manifest-data.ts";
import type { Resource } from "../rule.ts";
import { isGiven, type Problem } from "./check.ts";
import { CRD_CHECKS } from "./crd-checks.ts";
import { FORMATS, formatProblem } from "./formats.ts";
import { builtInKind } from "./kinds.ts";
import { NAME_FORMATS, OBJECT_CHECKS } from "./object-checks.ts";
import { POD_CHECKS } from "./pod-checks.ts";
import { KEEPS_UNKNOWN } from "./schema.ts";
import { type Fault, schemaFaults, withImplicitFields } from "./validate.ts";

const CHECKS = { ...POD_CHECKS, ...OBJECT_CHECKS, ...CRD_CHECKS };
const ANYTHING = { type: "object", [KEEPS_UNKNOWN]: true };
const known = new WeakMap<object, Fault[]>();

/** What the API server has against an object by itself. Of a custom resource, only the metadata is known. */
export function objectFaults(resource: Resource): Fault[] {
  const { data } = resource;
  const type = builtInKind(data)?.type;
  const faults = known.get(data) ?? [
    ...identityFaults(resource),
    ...schemaFaults(data, type ? { $ref: type } : withImplicitFields(ANYTHING), CHECKS),
  ];
  known.set(data, faults);
  return faults;
}

/** What one version of a CRD has against a custom resource. */
export function customFaults({ data }: Resource, version: unknown): Fault[] {
  const schema = valueAt(version, "schema", "openAPIV3Schema");
  if (!isRecord(schema)) return [];
  const { status, ...rest } = data;
  const kept = valueAt(version, "subresources", "status") ? rest : data;
  return schemaFaults({ ...kept, metadata: {} }, withImplicitFields(schema), {});
}

function identityFaults({ data, group, kind }: Resource): Fault[] {
  const name = valueAt(data, "metadata", "name");
  const format = NAME_FORMATS.get(`${group}/${kind}`) ?? FORMATS.subdomain;
  const problems: Problem[] = [
    ["apiVersion", !data.apiVersion && "is missing"],
    ["kind", !data.kind && "is missing"],
    [
      "metadata.name",
      isGiven(name)
        ? formatProblem(name, format)
        : !textAt(data, "metadata", "generateName") && "is missing",
    ],
  ];
  return problems.flatMap(([field, problem]) =>
    problem ? { text: `${field} ${problem}`, isHelm4Only: false } : [],
  );
}

/** A fault that the old version had too did not stop it from being installed, or nothing was. */
export function newFaults(faults: readonly Fault[], earlier: () => readonly Fault[]): Fault[] {
  const had = new Set(faults.length > 0 ? earlier().map(({ text }) => text) : []);
  return faults.filter(({ text }) => !had.has(text));
}
