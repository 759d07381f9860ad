import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { stringify } from "yaml";
import type { Finding } from "../../src/model/finding.ts";
import { type Files, Workspace } from "./workspace.ts";

/** A chart's plain templates, or its manifests by file. */
export type Manifests = object[] | Record<string, object[]>;

export function manifest(apiVersion: string, kind: string, rest: object = {}, meta = {}): object {
  return { apiVersion, kind, metadata: { name: "owl", ...meta }, ...rest };
}

export function crd(versions: object[], spec: object = {}, meta: object = {}): object {
  const names = { kind: "Owl", plural: "owls" };
  return manifest(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    { spec: { group: "acme.io", names, scope: "Namespaced", versions, ...spec } },
    { name: "owls.acme.io", ...meta },
  );
}

export function version(name: string, spec: object = {}, rest: object = {}): object {
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return { name, served: true, storage: name === "v1", schema, ...rest };
}

/** A compressed provider ConfigMap that holds the manifests. */
export function inProvider(...manifests: object[]): object[] {
  const labels = {
    "provider.cluster.x-k8s.io/name": "owl",
    "provider.cluster.x-k8s.io/type": "core",
  };
  const annotations = { "provider.cluster.x-k8s.io/compressed": "true" };
  const content = {
    binaryData: { components: gzipSync(documents(manifests)).toString("base64") },
    data: { metadata: "releaseSeries: [{ major: 1, minor: 0, contract: v1beta1 }]\n" },
  };
  return [manifest("v1", "ConfigMap", content, { name: "v1.0.0", labels, annotations })];
}

function documents(manifests: object[]): string {
  return manifests.map((one) => stringify(one, { aliasDuplicateObjects: false })).join("---\n");
}

export function chart(folder: string, manifests: Manifests): Files {
  const files = Array.isArray(manifests) ? { "templates/all.yaml": manifests } : manifests;
  return Object.fromEntries([
    [`${folder}/Chart.yaml`, "apiVersion: v2\nname: owl\nversion: 1.0.0\n"],
    ...Object.entries(files).map(([path, list]) => [`${folder}/${path}`, documents(list)]),
  ]);
}

async function diff(files: Files): Promise<Finding[]> {
  const { exit, json } = await new Workspace(files).json("diff", "old", "new");
  expect(exit).toBe(0);
  return json.findings;
}

export async function findings(rule: string, old: Manifests, next: Manifests): Promise<Finding[]> {
  const all = await diff({ ...chart("old", old), ...chart("new", next) });
  expect(all.filter((found) => found.rule === "not-rendered")).toStrictEqual([]);
  return all.filter((found) => found.rule.startsWith(rule));
}

/** A sentence, the two versions, and what the one finding says; with none, the rule is silent. */
export type Row = [sentence: string, old: Manifests, next: Manifests, says?: RegExp];

export async function expectRow(rule: string, ...[, old, next, says]: Row): Promise<void> {
  const lines = (await findings(rule, old, next)).map((f) => `${f.severity} ${f.message}`);
  expect(lines).toStrictEqual(says ? [expect.stringMatching(says)] : []);
  expect(await findings(rule, next, next)).toStrictEqual([]);
}
