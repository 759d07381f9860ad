import { isRecord } from "../../text/yaml/data.ts";
import { listAt, recordAt, textAt, textsAt, valueAt } from "../manifest-data.ts";
import { needs, type Problem, refuses, type TypeCheck, unique, written } from "./check.ts";
import { isSchemaType } from "./constraints.ts";
import { FORMATS } from "./formats.ts";
import { KEEPS_UNKNOWN, NUMBER_OR_TEXT } from "./schema.ts";
import { schemaFaults } from "./validate.ts";

type Data = Record<string, unknown>;

const UNSUPPORTED = [
  "$ref",
  "$schema",
  "id",
  "definitions",
  "dependencies",
  "patternProperties",
  "additionalItems",
];
/** Go's regular expressions have no look-around and no back-references. */
const NOT_RE2 = /(?<!\\)(?:\(\?<?[=!]|\\[1-9](?!\d))/;
const COLUMN_TYPES = ["integer", "number", "string", "boolean", "date"];

/** What the API server asks of a CRD. */
// biome-ignore format: a table
export const CRD_CHECKS: Record<string, TypeCheck[]> = {
  "apiextensions.v1.CustomResourceDefinition": [
    refuses("metadata.name", "must be its plural, a dot and its group", (crd) => textAt(crd, "metadata", "name") !== `${textAt(crd, "spec", "names", "plural")}.${textAt(crd, "spec", "group")}`),
    refuses("metadata.annotations", "lacks api-approved.kubernetes.io, which Kubernetes' own groups need", (crd) => /(^|\.)(k8s|kubernetes)\.io$/.test(textAt(crd, "spec", "group")) && !textAt(crd, "metadata", "annotations", "api-approved.kubernetes.io")),
  ],
  "apiextensions.v1.CustomResourceDefinitionSpec": [
    unique("name", "versions"),
    refuses("group", "must be a domain with a dot", ({ group }) => !textAt(group).includes(".")),
    refuses("scope", "must be Namespaced or Cluster", ({ scope }) => scope !== "Namespaced" && scope !== "Cluster"),
    refuses("versions", "must have exactly one storage version", ({ versions }) => listAt(versions).filter((one) => valueAt(one, "storage") === true).length !== 1),
    refuses("preserveUnknownFields", "may not be true", (spec) => spec.preserveUnknownFields === true),
  ],
  "apiextensions.v1.CustomResourceDefinitionNames": [written("plural", FORMATS.serviceName), written("singular", FORMATS.serviceName)],
  "apiextensions.v1.CustomResourceDefinitionVersion": [written("name", FORMATS.serviceName), needs("schema.openAPIV3Schema"), structural],
  "apiextensions.v1.CustomResourceColumnDefinition": [refuses("type", `must be one of ${COLUMN_TYPES.join(", ")}`, ({ type }) => !COLUMN_TYPES.includes(textAt(type)))],
  "apiextensions.v1.CustomResourceConversion": [refuses("webhook", "must be given with the strategy Webhook, and only with it", (own) => (own.strategy === "Webhook") !== !!valueAt(own, "webhook", "clientConfig"))],
};

/** What each node of a structural schema must keep to. */
// biome-ignore format: a table
const NODE_RULES: [problem: string, isWrong: (node: Data) => unknown][] = [
  ["has no type", (node) => !node.type && !node[NUMBER_OR_TEXT] && !node[KEEPS_UNKNOWN]],
  ["has a type that OpenAPI lacks", ({ type }) => type && !isSchemaType(type)],
  ["is a list with no schema for its items", ({ type, items }) => type === "array" && !isRecord(items)],
  ["may not have uniqueItems", (node) => node.uniqueItems === true],
  ["may not have both properties and additionalProperties", (node) => (node.additionalProperties ?? true) !== true && Object.keys(recordAt(node.properties)).length > 0],
  [`may have ${KEEPS_UNKNOWN} only as true`, (node) => node[KEEPS_UNKNOWN] === false],
  ["has a pattern that Go cannot read", ({ pattern }) => typeof pattern === "string" && NOT_RE2.test(pattern)],
  ["needs list keys that are required or have defaults", lacksKeys],
  ...UNSUPPORTED.map((key): [string, (node: Data) => unknown] => [`may not have ${key}`, (node) => node[key]]),
];

function lacksKeys(node: Data): boolean {
  if (node["x-kubernetes-list-type"] !== "map") return false;
  const keys = textsAt(node, "x-kubernetes-list-map-keys");
  const isSure = (key: string): boolean =>
    textsAt(node.items, "required").includes(key) ||
    valueAt(node.items, "properties", key, "default") !== undefined;
  return keys.length === 0 || !keys.every(isSure);
}

function structural(version: Data): Problem[] {
  const root = valueAt(version, "schema", "openAPIV3Schema");
  if (!isRecord(root)) return [];
  const problems: Problem[] = [
    ["schema", !!root.type && root.type !== "object" && "must have the type object"],
  ];
  const visit = (node: unknown, path: string): void => {
    if (!isRecord(node)) return;
    for (const [problem, isWrong] of NODE_RULES) if (isWrong(node)) problems.push([path, problem]);
    if (node.default !== undefined && !node.$ref)
      for (const { text } of schemaFaults(node.default, node, {}, "a default that"))
        problems.push([path, `has ${text.replace("that.", "whose ")}`]);
    for (const [key, field] of Object.entries(recordAt(node.properties)))
      visit(field ?? {}, `${path}.${key}`);
    visit(node.items, `${path}[]`);
    visit(node.additionalProperties, `${path}.*`);
  };
  visit(root, "schema");
  return problems;
}
