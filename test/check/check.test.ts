import { createHash } from "node:crypto";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { checkTree } from "../../src/check/check.ts";
import { DiskTree } from "../../src/cli/disk-tree.ts";
import { parseConfig } from "../../src/config/load.ts";
import { CONFIG, config, type Files, Workspace } from "../support/workspace.ts";

const chart = (version: string, rest = "", name = "owl"): string =>
  `apiVersion: v2\nname: ${name}\nversion: "${version}"\n${rest}`;
const OWL = { "owl/Chart.yaml": chart("1.0.0") };

const POD = "apiVersion: v1\nkind: Pod\n";
const SERIES = "releaseSeries:\n- { major: 1, minor: 2, contract: v1beta1 }\n";
const provider = (name: string, data: object, rest: object = {}): Files => ({
  ...OWL,
  "owl/templates/cm.yaml": stringify({
    kind: "ConfigMap",
    metadata: { name },
    data: { components: POD, metadata: SERIES, ...data },
    ...rest,
  }),
});
const packed = (annotations: object): Files =>
  provider(
    "v1.2.0",
    { components: undefined },
    {
      metadata: { name: "v1.2.0", annotations },
      binaryData: { components: gzipSync(POD).toString("base64") },
    },
  );

const tagged = (version: string, ...tags: string[]): Files => ({
  "owl/Chart.yaml": tags.map((tag) => `#!BuildTag: acme/owl:${tag}\n`).join("") + chart(version),
});

// Helm wrote this digest for the range >=1.0.0 <2.0.0.
const LOCK = `dependencies:
- name: sub
  repository: file://../sub
  version: 1.2.3
digest: sha256:eb135dbe2d003bdb36fe4d08b0cf8895afc8f743517998c421374bc14d36fac5
generated: "2025-01-01T00:00:00Z"
`;
const locked = ({ pin = ">=1.0.0 <2.0.0", sub = "1.2.3", version = "1.0.0" } = {}): Files => ({
  "owl/Chart.yaml": chart(
    version,
    `dependencies:\n- { name: sub, version: "${pin}", repository: "file://../sub", alias: s }\n`,
  ),
  "owl/Chart.lock": LOCK,
  ...(sub && { "sub/Chart.yaml": chart(sub, "", "sub") }),
});

const holding = (tag: string): Files => ({
  ...config({ owl: { updates: [{ appVersion: "owl" }, { image: "ghcr.io/acme/owl" }] } }),
  "owl/Chart.yaml": chart("1.0.0", "appVersion: 2.1.3\n"),
  "owl/values.yaml": `replicas: 1\nimage: ghcr.io/acme/owl:${tag}\n`,
});
const HELM = { helm: "https://charts.example.com", chart: "fox" };
const application = (version: string): string =>
  stringify({
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    spec: { source: { repoURL: HELM.helm, chart: "fox", targetRevision: version } },
  });
const ranged = (dependency: string, argo: string): Files => ({
  ...config({ fox: { ...HELM, updates: [{ dependency: "owl" }, { argo: "apps" }] } }),
  "owl/Chart.yaml": chart(
    "1.0.0",
    `dependencies:\n- { name: fox, version: "${dependency}", repository: "${HELM.helm}" }\n`,
  ),
  "apps/fox.yaml": application(argo),
});

const ensured = (spec: string): Files => ({
  [CONFIG]: "ensure: [{ kind: Job, defaults: { spec.backoffLimit: 3 } }]\n",
  "job.yaml": `apiVersion: batch/v1\nkind: Job\nspec:\n  ${spec}\n`,
});

/** Text that gzip can shrink only to three quarters. */
const noise = (kilobytes: number): string =>
  createHash("shake256", { outputLength: kilobytes * 768 }).digest("base64");

async function found(workspace: Workspace): Promise<string[]> {
  const { json, changed } = await workspace.json("check");
  expect(changed).toStrictEqual({});
  return json.findings.map(({ rule, file, line }) => `${rule} ${file}:${line ?? ""}`);
}

describe("check", () => {
  // biome-ignore format: a table
  it.each<[string, Files, string]>([
    ["an error page as a provider, once", provider("v1.9.0", { components: "Not Found\n" }), "provider-invalid owl/templates/cm.yaml:5"],
    ["a provider with no version", provider("core", {}), "provider-invalid owl/templates/cm.yaml:3"],
    ["compressed components that do not say so", packed({}), "provider-invalid owl/templates/cm.yaml:10"],
    ["metadata without the provider's series", provider("v1.3.0", {}), "provider-series-missing owl/templates/cm.yaml:8"],
    ["old BuildTags, once", tagged("1.0.1", "latest", "1.0.0", "1.0.0-%RELEASE%"), "buildtag-mismatch owl/Chart.yaml:2"],
    ["a BuildTag with an old +up", tagged("1.0.0+up2.1.0", "1.0.0_up2.0.0"), "buildtag-mismatch owl/Chart.yaml:1"],
    ["an image behind the appVersion", holding("2.1.2"), "version-drift owl/values.yaml:2"],
    ["a range that leaves out what is held", ranged("1.5.0", "1.4.x"), "version-drift apps/fox.yaml:7"],
    ["a lock made for another range", locked({ pin: "1.x" }), "lock-stale owl/Chart.lock:5"],
    ["a lock behind a local chart", locked({ sub: "1.3.0" }), "lock-stale owl/Chart.lock:4"],
    ["a lock of other dependencies", { ...OWL, "owl/Chart.lock": LOCK }, "lock-stale owl/Chart.lock:"],
    ["a missing field", ensured("parallelism: 1"), "ensure-missing job.yaml:1"],
    ["a template that is stored twice", { ...OWL, "owl/templates/a.yaml": noise(560) }, "release-too-large owl/Chart.yaml:3"],
  ])("reports %s", async (_name, files, expected) => {
    expect(await found(new Workspace(files))).toStrictEqual([expected]);
  });

  // biome-ignore format: a table
  it.each<[string, Files]>([
    ["an empty folder", {}],
    ["a sound provider", provider("v1.2.7", {})],
    ["a compressed provider", packed({ "provider.cluster.x-k8s.io/compressed": "true" })],
    ["components that a template fetches", provider("v1.2.0", { components: '{{ .Files.Get "c" }}\n' })],
    ["another program's ConfigMap", provider("settings", { components: "a, b", metadata: "c" })],
    ["a provider that .helmignore leaves out", { ...provider("v9.0.0", {}), "owl/.helmignore": "cm.yaml\r\n" }],
    ["BuildTags that name no version", tagged("1.2.3", "latest", "<VERSION>-<RELEASE>", "1.2", "%%VERSION%%")],
    ["BuildTags in each spelling", tagged("%%M%%.0.1+up2.0.0", "%%M%%.0.1_up2.0.0-%RELEASE%", "v%%M%%.0.1")],
    ["a placeholder's BuildTag", tagged("0.0.0", "1.0.0")],
    ["a BuildTag that OBS does not read", { "owl/Chart.yaml": chart("1.0.0", "#!BuildTag: owl:0.1.0\n") }],
    ["one version in two spellings", holding("v2.1.3-alpine")],
    ["a floating tag", holding("2.1")],
    ["a dependency's range that takes what is held", ranged("^1.0.0", "1.5.0")],
    ["an Application's range that takes what is held", ranged("1.5.0", "1.x")],
    ["Helm's own lock", locked()],
    ["a dependency that is not there", locked({ sub: "" })],
    ["the lock of a +up chart", locked({ pin: "2.x", version: "1.0.0+up3.0.0" })],
    ["the lock of a vendored chart", { ...locked({ pin: "2.x" }), ...config({ owl: { updates: [{ vendor: "owl", asset: "a.tgz" }] } }) }],
    ["a field with another value", ensured("backoffLimit: 0")],
    ["a file that is stored once", { ...OWL, "owl/crds/a.yaml": noise(560) }],
    ["a large file that .helmignore leaves out", { ...OWL, "owl/a.bin": noise(1500), "owl/.helmignore": "*.bin" }],
    ["what the config ignores", { ...tagged("1.0.1", "1.0.0"), [CONFIG]: "ignore: [owl]" }],
  ])("is silent about %s", async (_name, files) => {
    expect(await found(new Workspace(files))).toStrictEqual([]);
  });

  it("names each unreadable file once, and goes on", async () => {
    const workspace = new Workspace({
      ...ensured("parallelism: 1"),
      ...tagged("1.0.1", "1.0.0"),
      "elk/Chart.yaml": "name: [\n",
      "fox/Chart.yaml": Buffer.from(`\uFEFF${chart("1.0.0")}`, "utf16le"),
      "kustomization.yaml": "patches: [\n",
    });
    symlinkSync("Chart.yaml", join(workspace.root, "owl/Chart.lock"));
    expect(await found(workspace)).toStrictEqual([
      "file-invalid elk/Chart.yaml:2",
      "file-invalid fox/Chart.yaml:",
      "ensure-missing job.yaml:1",
      "file-invalid kustomization.yaml:2",
      "path-unsafe owl/Chart.lock:",
      "buildtag-mismatch owl/Chart.yaml:1",
    ]);
  });

  it.each([
    ["error", 1, "Found 1 error.\n"],
    ["warning", 0, "Found 1 warning.\n"],
    ["off", 0, "Nothing is out of line.\n"],
  ])("ends as the grade %s asks", async (grade, exit, stdout) => {
    const rules = `review: { rules: { buildtag-mismatch: "${grade}" } }`;
    const workspace = new Workspace({ ...tagged("1.0.1", "1.0.0"), [CONFIG]: rules });
    expect(await workspace.run("check")).toMatchObject({ exit, stdout });
  });

  it("keeps to the charts and files that it is asked about", async () => {
    const { root } = new Workspace({ ...tagged("1.0.1", "1.0.0"), "elk/Chart.yaml": "[" });
    const rules = async (...within: string[]): Promise<string[]> =>
      (await checkTree(new DiskTree(root), parseConfig(""), { within })).map(({ rule }) => rule);
    expect(await rules("owl")).toStrictEqual(["buildtag-mismatch"]);
    expect(await rules("elk/Chart.yaml")).toStrictEqual(["file-invalid"]);
  });
});

describe("fix", () => {
  // biome-ignore format: a table
  it.each<[string, Files, string, string]>([
    ["BuildTags", tagged("1.0.1+up2.0.0", "1.0.0_up1.9.0-build%RELEASE%", "v1.0.0-rc.1"), "owl/Chart.yaml", "owl:1.0.1_up2.0.0-build%RELEASE%\n#!BuildTag: acme/owl:v1.0.1\n"],
    ["a digest", locked({ pin: "1.x" }), "owl/Chart.lock", "version: 1.2.3\n"],
    ["a lock behind a local chart", locked({ sub: "1.3.0" }), "owl/Chart.lock", "version: 1.3.0\n"],
    ["a lock behind an exact pin", locked({ pin: "2.0.0", sub: "" }), "owl/Chart.lock", "version: 2.0.0\n"],
    ["a missing field", ensured("parallelism: 1"), "job.yaml", "backoffLimit: 3\n"],
  ])("mends %s and nothing else, after which check is clean", async (_name, files, path, text) => {
    const workspace = new Workspace(files);
    const { exit, changed } = await workspace.run("fix");
    expect({ exit, changed }).toStrictEqual({ exit: 0, changed: { [path]: expect.stringContaining(text) } });
    expect(await found(workspace)).toStrictEqual([]);
  });

  it("leaves a BuildTag that it would make the twin of another, and says so", async () => {
    const { exit, changed, stderr } = await new Workspace(tagged("1.2.0", "1.2.0", "3.0.0")).run(
      "fix",
    );
    expect({ exit, changed }).toStrictEqual({ exit: 0, changed: {} });
    expect(stderr).toMatch(
      /^warning owl\/Chart.yaml:2: a BuildTag names 3.0.0.*correct or remove it/,
    );
  });

  it.each<[string, Files]>([
    ["a range to resolve", locked({ pin: "2.x", sub: "" })],
    ["an old archive", { ...locked({ pin: "2.0.0", sub: "" }), "owl/charts/sub-1.2.3.tgz": "" }],
  ])("leaves a lock with %s to Helm, and says so", async (_name, files) => {
    const { exit, changed, stderr } = await new Workspace(files).run("fix");
    expect({ exit, changed }).toStrictEqual({ exit: 0, changed: {} });
    expect(stderr).toMatch(/^warning owl\/Chart.lock:4: .*`helm dependency update`/);
  });
});
