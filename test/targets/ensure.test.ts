import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { needProgram } from "../support/programs.ts";
import { config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const retries = { kind: "HelmRelease", defaults: { "spec.install.remediation.retries": -1 } };
const keep = {
  kind: "CustomResourceDefinition",
  defaults: { 'metadata.annotations["helm.sh/resource-policy"]': "keep" },
};
const release = (spec: string) =>
  `apiVersion: v2\nkind: HelmRelease\nmetadata:\n  name: owl\nspec:${spec}`;
const crd = (metadata: string) =>
  `{{- if .Values.crds }}\napiVersion: v1\nkind: CustomResourceDefinition\nmetadata:\n${metadata}spec: {}\n{{- end }}\n`;
const fix = (files: Files, ...ensure: object[]) =>
  new Workspace({ ...config({}, { ensure }), ...files }).json("fix");
const ADDED = "  install:\n    remediation:\n      retries: -1\n";

test.each([
  ["a missing branch", "\n  interval: 5m # often\n", `\n  interval: 5m # often\n${ADDED}`],
  ["an empty key", "\n  install:\n", `\n${ADDED}`],
  ["a flow map", " { a: b }\n", " { install: { remediation: { retries: -1 } }, a: b }\n"],
  ["no final newline", "\n  a: b", `\n  a: b\n${ADDED.trimEnd()}`],
])("a field is added to %s, once", async (_name, before, after) => {
  const { changed, files } = await fix({ "a.yml": release(before) }, retries);
  expect(changed).toEqual({ "a.yml": release(after) });
  expect((await fix(files, retries)).changed).toEqual({});
});

test("added lines take the file's indentation and line ends", async () => {
  const saved = (text: string) => `\uFEFF${text.replaceAll("  ", "    ").replaceAll("\n", "\r\n")}`;
  const { changed } = await fix({ "a.yaml": saved(release("\n  a: b\n")) }, retries);
  expect(changed).toEqual({ "a.yaml": saved(release(`\n  a: b\n${ADDED}`)) });
});

test("a set value, another kind, a Kustomize patch and what `in` leaves out all stay", async () => {
  const bare = release("\n  a: b\n");
  const files = {
    "site/set.yaml": `${release(`\n${ADDED.replace("-1", "0")}`)}---\n${bare.replace("HelmRelease", "Job")}`,
    "site/patch.yaml": bare,
    "site/kustomization.yaml": "patches:\n  - path: patch.yaml\n",
    "other/a.yaml": bare,
  };
  expect(await fix(files, { ...retries, in: "site" })).toMatchObject({ exit: 0, changed: {} });
});

test("a CRD template gains its annotation, and its chart a version", async () => {
  const { files } = await fix(
    { "c/Chart.yaml": "name: c\nversion: 1.0.0\n", "c/templates/crd.yaml": crd("  name: a\n") },
    keep,
  );
  expect(files["c/templates/crd.yaml"]).toBe(
    crd("  name: a\n  annotations:\n    helm.sh/resource-policy: keep\n"),
  );
  expect(files["c/Chart.yaml"]).toContain("1.0.1");
});

test.each([
  [
    "condition",
    "  {{- with .Values.a }}\n  annotations:\n    {{- toYaml . | nindent 4 }}\n  {{- end }}\n",
  ],
  ["computes", "  annotations: {{ toJson .Values.a }}\n"],
  ["may also write", '  name: a\n  {{- include "more" . | nindent 2 }}\n'],
  ["anchor", "  labels: &all { a: b }\n  annotations: *all\n"],
])("where it could not be added for certain, it is reported: %s", async (cause, metadata) => {
  const { changed, json } = await fix({ "templates/crd.yaml": crd(metadata) }, keep);
  expect(changed).toEqual({});
  expect(json.findings).toMatchObject([
    { rule: "ensure-missing", message: expect.stringContaining(cause) },
  ]);
});

test("a broken resource, or a path with an index, is refused with nothing written", async () => {
  const files = { "a.yaml": release("\n  a: b\n"), "b.yaml": release("\n  a: [\n") };
  expectRefusal(await fix(files, retries), /b.yaml:\d+: is not valid YAML/);
  expectRefusal(await fix(files, { kind: "Job", defaults: { "a[0].b": 1 } }), "no list index", 2);
});

const BECH32 = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";
/** age spells its keys in Bech32 (BIP 173). */
function bech32(prefix: string, key = "") {
  const bits = [...Buffer.from(key, "base64url")].map((byte) => byte.toString(2).padStart(8, "0"));
  const words = (bits.join("").match(/.{1,5}/g) ?? []).map((five) =>
    Number.parseInt(five.padEnd(5, "0"), 2),
  );
  const codes = [...Buffer.from(prefix)];
  let sum = 1;
  for (const word of [
    ...codes.map((c) => c >> 5),
    0,
    ...codes.map((c) => c & 31),
    ...words,
    0,
    0,
    0,
    0,
    0,
    0,
  ]) {
    const top = sum >> 25;
    sum = [0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3].reduce(
      (next, generator, bit) => ((top >> bit) & 1 ? next ^ generator : next),
      ((sum & 0x1ffffff) << 5) ^ word,
    );
  }
  const check = [25, 20, 15, 10, 5, 0].map((shift) => ((sum ^ 1) >> shift) & 31);
  return `${prefix}1${[...words, ...check].map((word) => BECH32[word]).join("")}`;
}

test("real sops still decrypts after `fix`, and the command that we give does the job", async (context) => {
  await needProgram(context, "sops");
  const { d, x } = generateKeyPairSync("x25519").privateKey.export({ format: "jwk" });
  const plain = release("\n  values:\n    password: hunter2\n");
  const workspace = new Workspace({
    ...config({}, { ensure: [retries] }),
    "a.yaml": plain,
    "my secret.yaml": plain,
  });
  const env = {
    PATH: process.env.PATH,
    HOME: workspace.folder,
    SOPS_AGE_KEY: bech32("age-secret-key-", d).toUpperCase(),
  };
  const shell = (command: string) =>
    execFileSync("sh", ["-c", command], { cwd: workspace.root, env }).toString();
  shell(
    `sops encrypt --in-place --encrypted-regex '^values$' --age ${bech32("age", x)} 'my secret.yaml'`,
  );
  const { exit, changed, json } = await workspace.json("fix");
  expect([exit, Object.keys(changed)]).toEqual([3, ["a.yaml"]]);
  expect(shell("sops decrypt 'my secret.yaml'")).toContain("password: hunter2");
  shell(`${json.findings[0]?.detail}`);
  expect(shell("sops decrypt 'my secret.yaml'")).toMatch(/hunter2.*retries: -1/s);
  expect((await workspace.json("fix")).exit).toBe(0);
});
