// Writes src/review/kubernetes/published.json from an API server that has just started empty:
//   kubectl proxy --port 8001 &
//   npx tsx scripts/kubernetes-data.ts http://127.0.0.1:8001
import { writeFileSync } from "node:fs";
import { listAt, recordAt, textAt, textsAt, valueAt } from "../src/review/manifest-data.ts";

const OUTPUT = new URL("../src/review/kubernetes/published.json", import.meta.url);
const CREDIT =
  "Made by scripts/kubernetes-data.ts from the OpenAPI schemas and the bootstrap objects of " +
  "Kubernetes. Copyright The Kubernetes Authors; Apache License, Version 2.0.";
const KEPT = ["type", "format", "enum", "required", "default", "x-kubernetes-list-map-keys"];
/** Their names differ from one cluster to the next. */
const UNSTEADY = ["Event", "Lease", "IPAddress", "ComponentStatus"];

const [server] = process.argv.slice(2);
if (!server) throw new Error("Name the API server's address, such as http://127.0.0.1:8001.");

async function get(path: string): Promise<unknown> {
  const response = await fetch(`${server}/${path}`);
  if (!response.ok) throw new Error(`${path} answered ${response.status}.`);
  return response.json();
}

const published: Record<string, unknown> = {};
const types: Record<string, unknown> = {};
const kinds: Record<string, unknown> = {};
const objects: Record<string, string[]> = {};

/** Takes a type in with all that it refers to, and gives its short name: `core.v1.Pod`. */
function include(name: string): string {
  const short = name.split(".").slice(-3).join(".");
  if (!(short in types)) {
    types[short] = {};
    types[short] = trimmed(published[name]);
  }
  return short;
}

function trimmed(schema: unknown): Record<string, unknown> {
  const kept = Object.fromEntries(KEPT.map((key) => [key, valueAt(schema, key)]));
  const reference = textAt(listAt(schema, "allOf")[0] ?? schema, "$ref");
  if (reference) kept.$ref = include(reference.replace(/.*\//, ""));
  if (textAt(schema, "x-kubernetes-list-type") === "set") kept["x-kubernetes-list-type"] = "set";
  for (const key of ["items", "additionalProperties"]) {
    if (valueAt(schema, key)) kept[key] = trimmed(valueAt(schema, key));
  }
  // The server ignores the status that a manifest gives.
  const fields = Object.entries(recordAt(schema, "properties")).map(([key, field]) => [
    key,
    key === "status" && valueAt(field, "allOf") ? {} : trimmed(field),
  ]);
  return fields.length > 0 ? { ...kept, properties: Object.fromEntries(fields) } : kept;
}

async function readKind(path: string, resource: unknown): Promise<void> {
  const apiVersion = path.replace(/^apis?\//, "");
  const kind = textAt(resource, "kind");
  const name = Object.keys(published).find((key) =>
    listAt(published[key], "x-kubernetes-group-version-kind").some(
      (own) =>
        [textAt(own, "group"), textAt(own, "version")].filter(Boolean).join("/") === apiVersion &&
        textAt(own, "kind") === kind,
    ),
  );
  if (!name) throw new Error(`${apiVersion} has no schema of ${kind}.`);
  const isNamespaced = valueAt(resource, "namespaced");
  kinds[`${apiVersion}/${kind}`] = { type: include(name), isNamespaced };
  if (UNSTEADY.includes(kind) || !textsAt(resource, "verbs").includes("list")) return;
  const names = listAt(await get(`${path}/${textAt(resource, "name")}`), "items").map((item) =>
    ["namespace", "name"].flatMap((key) => textAt(item, "metadata", key) || []).join("/"),
  );
  if (names.length > 0) objects[`${apiVersion.replace(/\/?v\d\w*$/, "")}/${kind}`] = names;
}

for (const path of Object.keys(recordAt(await get("openapi/v3"), "paths")).sort()) {
  if (!/^apis?\/(.+\/)?v\d\w*$/.test(path)) continue;
  Object.assign(published, recordAt(await get(`openapi/v3/${path}`), "components", "schemas"));
  for (const resource of listAt(await get(path), "resources")) {
    if (!textAt(resource, "name").includes("/")) await readKind(path, resource);
  }
}

/** An entry to a line, so that the diff between two Kubernetes versions can be read. */
function lines(entries: Record<string, unknown>): string {
  const keys = Object.keys(entries).sort();
  return `{\n${keys.map((key) => `"${key}":${JSON.stringify(entries[key])}`).join(",\n")}\n}`;
}

const minor = Number(textAt(await get("version"), "minor"));
writeFileSync(
  OUTPUT,
  `{\n"credit":"${CREDIT}",\n"minor":${minor},\n"kinds":${lines(kinds)},\n` +
    `"objects":${lines(objects)},\n"types":${lines(types)}\n}\n`,
);
