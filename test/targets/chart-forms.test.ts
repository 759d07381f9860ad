import { describe, expect, it } from "vitest";
import { TARGET_KINDS } from "../../src/targets/kinds.ts";
import { bumpOwl, HELM, INDEX, OCI, treeOf } from "../support/gitops.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const discover = (key, files) =>
  TARGET_KINDS.find((kind) => kind.key === key).discover(treeOf(files));
/** `@V` marks each place that moves. */
const at = (version, files) =>
  Object.fromEntries(
    Object.entries(files).map(([path, text]) => [path, text.replaceAll("@V", version)]),
  );

const ACME = `repositories:\n  - { name: acme, url: "${INDEX}" }\n`;
const NIGHT = "releases:\n  - name: night\n    chart: acme/owl\n    version: @V\n";
const k3s = (spec) =>
  `apiVersion: helm.cattle.io/v1\nkind: HelmChart\nmetadata:\n  name: night\nspec:\n${spec}`;
const RELEASE_HEAD = "apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease";
const FLUX_BASE = {
  "base/source.yaml": `{ apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: { name: acme }, spec: { url: "${INDEX}" } }`,
  "base/night.yaml": `{ ${RELEASE_HEAD}, metadata: { name: night }, spec: { chart: { spec: { chart: owl, version: @V, sourceRef: { name: acme } } } } }`,
};
const application = (spec) =>
  `{ apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: { name: night }, spec: { ${spec} } }`;
const OWL_SOURCE = `{ repoURL: "${INDEX}", chart: owl, targetRevision: @V }`;
const operation = (path) => `[{ op: replace, path: ${path}, value: @V }]`;
const patch = (kind, body) =>
  `patches:\n  - target: { kind: ${kind}, name: night }\n    patch: |-\n      ${body}\n`;
const VERSION_PATH = "/spec/chart/spec/version";

describe.each([
  [
    "kustomize",
    "helmCharts",
    HELM,
    {
      "kustomization.yml": `helmCharts:\n  - { name: owl, releaseName: night, repo: "${INDEX}", version: @V }\n  - { name: owl, version: 1.2.3 }\n`,
    },
  ],
  [
    "kustomize",
    "a registry",
    OCI,
    { Kustomization: "helmCharts:\n  - { name: owl, repo: oci://ghcr.io/acme, version: @V }\n" },
  ],
  [
    "helmfile",
    "any name",
    HELM,
    { "clusters/live.yaml": `${NIGHT}  - { name: day, chart: ./owl, version: 1.2.3 }\n${ACME}` },
  ],
  ["helmfile", "another document", HELM, { "helmfile.yaml": `${ACME}---\n${NIGHT}` }],
  [
    "helmfile",
    "a base",
    HELM,
    {
      "a/live.yaml": `bases: [../common.yaml]\n${NIGHT}`,
      "common.yaml": ACME,
      "helmfile.yaml": ACME.replace("charts.", "other."),
    },
  ],
  ["helmfile", "helmfile.d", HELM, { "helmfile.d/0.yaml": ACME, "helmfile.d/1.yaml": NIGHT }],
  [
    "helmfile",
    "a template",
    HELM,
    {
      "live.yaml.gotmpl": `${ACME}{{ if .Values.on }}\n${NIGHT}    namespace: {{ env "NS" }}-a\n{{ end }}\n`,
    },
  ],
  [
    "helmfile",
    "an inherited version",
    HELM,
    {
      "helmfile.yaml": `${ACME}templates:\n  owl: { chart: acme/owl, version: @V }\nreleases:\n  - { name: night, inherit: [{ template: owl }] }\n`,
    },
  ],
  [
    "helmfile",
    "a dependency",
    HELM,
    {
      "helmfile.yaml": `${ACME}releases:\n  - name: night\n    chart: ./night\n    dependencies: [{ chart: acme/owl, version: @V }]\n`,
    },
  ],
  [
    "helmfile",
    "oci: true",
    OCI,
    {
      "helmfile.yaml": `repositories:\n  - { name: acme, url: ghcr.io/acme, oci: true }\n${NIGHT}`,
    },
  ],
  [
    "helmfile",
    "an oci:// chart",
    OCI,
    { "helmfile.yaml": NIGHT.replace("acme/", "oci://ghcr.io/acme/") },
  ],
  [
    "fleet",
    "aliases and customizations",
    HELM,
    {
      "a/fleet.yml": `name: &name owl\nhelm:\n  repo: ${INDEX}\n  chart: *name\n  version: @V\ntargetCustomizations:\n  - helm: { version: @V }\n  - helm: { values: { a: 1 } }\n  - helm: { chart: fox, version: 1.2.3 }\n`,
    },
  ],
  [
    "fleet",
    "an oci:// chart",
    OCI,
    { "fleet.yaml": "helm: { chart: oci://ghcr.io/acme/owl, version: @V }\n" },
  ],
  [
    "fleet",
    "an oci:// repo",
    OCI,
    { "fleet.yaml": "helm: { repo: oci://ghcr.io/acme/owl, version: @V }\n" },
  ],
  [
    "k3s",
    "a registry",
    OCI,
    { "night.yaml": k3s("  chart: oci://ghcr.io/acme/owl\n  version: @V\n") },
  ],
  [
    "k3s",
    "Jinja",
    HELM,
    {
      "night.yaml.j2": `{# Ansible's #}\n${k3s(`  repo: ${INDEX}\n  chart: owl\n  version: @V\n  targetNamespace: {{ ns }}-a\n  valuesContent: |-\n    a: 1\n{% if b %}\n    b: {{ b['c'] | d(1) }}\n{% endif %}\n`)}`,
    },
  ],
  [
    "k3s",
    "a List in JSON",
    HELM,
    {
      "all.json": JSON.stringify(
        {
          apiVersion: "v1",
          kind: "List",
          items: [
            {
              apiVersion: "helm.cattle.io/v1",
              kind: "HelmChart",
              spec: { repo: INDEX, chart: "owl", version: "@V" },
            },
          ],
        },
        null,
        "\t",
      ),
    },
  ],
  [
    "flux",
    "an inline patch",
    HELM,
    {
      ...FLUX_BASE,
      "live/kustomization.yaml": `patches:\n  - patch: |\n      { ${RELEASE_HEAD}, metadata: { name: night }, spec: { chart: { spec: { version: @V } } } }\n`,
    },
  ],
  [
    "flux",
    "a patch that its target names",
    HELM,
    {
      ...FLUX_BASE,
      "live/kustomization.yaml": patch(
        "HelmRelease",
        `{ ${RELEASE_HEAD}, metadata: { name: any }, spec: { chart: { spec: { version: @V } } } }`,
      ),
    },
  ],
  [
    "flux",
    "a JSON patch",
    HELM,
    { ...FLUX_BASE, "live/kustomization.yaml": patch("HelmRelease", operation(VERSION_PATH)) },
  ],
  [
    "flux",
    "a JSON patch in a file",
    HELM,
    {
      ...FLUX_BASE,
      "live/kustomization.yaml":
        "patchesJson6902:\n  - { path: up.yaml, target: { kind: HelmRelease, name: night } }\n",
      "live/up.yaml": operation(VERSION_PATH),
    },
  ],
  [
    "flux",
    "a patch of Flux's Kustomization",
    HELM,
    {
      ...FLUX_BASE,
      "live.yaml": `apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n${patch("HelmRelease", operation(VERSION_PATH)).replace(/^(?=.)/gm, "  ")}`,
    },
  ],
  [
    "argo",
    "a JSON patch",
    HELM,
    {
      "base/a.yaml": application(`source: ${OWL_SOURCE}`),
      "live/kustomization.yaml": patch("Application", operation("/spec/source/targetRevision")),
    },
  ],
  [
    "argo",
    "a patch of the second source",
    HELM,
    {
      "base/a.yaml": application(
        `sources: [{ repoURL: "${INDEX}", chart: fox, targetRevision: 1.2.3 }, ${OWL_SOURCE}]`,
      ),
      "live/kustomization.yaml": patch("Application", operation("/spec/sources/1/targetRevision")),
    },
  ],
])("%s, with %s", (key, _form, origin, files) => {
  const moving = Object.fromEntries(
    Object.entries(files).filter(([, text]) => text.includes("@V")),
  );

  it.each([
    ["as it is", (text) => text],
    ["with a BOM and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ])("moves only the chart's versions, saved %s", async (_how, save) => {
    const saved = (some) =>
      Object.fromEntries(Object.entries(some).map(([path, text]) => [path, save(text)]));
    const run = await bumpOwl(key, saved(at("1.2.3", files)), { origin });
    expect(run.changed, run.stdout).toEqual(saved(at("2.10.0", moving)));
  });

  it("is discovered at each version's line", async () => {
    const places = Object.entries(moving).flatMap(([file, text]) =>
      text
        .split("\n")
        .flatMap((line, index) => (line.includes("@V") ? `${file}:${index + 1} 1.0.0` : [])),
    );
    const found = (await discover(key, at("1.0.0", files))).filter(({ name }) => name === "owl");
    expect(
      found
        .map(({ file, line, held, skipReason = "" }) => `${file}:${line} ${held}${skipReason}`)
        .sort(),
    ).toEqual(places.sort());
  });
});

it.each([
  ["helmfile", { "helmfile.yaml": NIGHT }, "no helmfile declares the repository acme"],
  ["helmfile", { "a.yaml.gotmpl": ACME + NIGHT.replace("@V", "{{ .Values.v }}") }, "computed"],
  ["k3s", { "a.yaml": k3s(`  chart: ${INDEX}/owl-1.0.0.tgz\n`) }, "URL of an archive"],
  ["k3s", { "a.yaml.j2": k3s(`  repo: ${INDEX}\n  chart: owl\n  version: {{ v }}\n`) }, "computed"],
  [
    "flux",
    { "kustomization.yaml": patch("HelmRelease", operation(VERSION_PATH)) },
    "no file defines",
  ],
])("%s says why it cannot follow a version: %#", async (key, files, reason) => {
  expect(await discover(key, at("1.0.0", files))).toMatchObject([
    { skipReason: expect.stringContaining(reason) },
  ]);
});

it.each([
  ["helmfile", { "helmfile.yaml": NIGHT, "acme/owl/Chart.yaml": "name: owl\n" }],
  ["fleet", { "fleet.yaml": "helm: { chart: ./owl, version: @V }\n" }],
  ["k3s", { "a.yaml": k3s("  chart: https://%{KUBERNETES_API}%/static/charts/owl.tgz\n") }],
  ["flux", { "kustomization.yaml": patch("HelmRelease", operation("/spec/values/tag")) }],
])("%s finds no reference in a local chart or a patch of values", async (key, files) => {
  expect(await discover(key, at("1.0.0", files))).toEqual([]);
});

describe("a GitHub repository at a tag", () => {
  const base = (url) => ({ "kustomization.yaml": `resources:\n  - ${url}\n` });
  const git = (ref) => ({
    "git.yaml": `apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nspec:\n  url: ssh://git@github.com/acme/owl.git\n  ref: { ${ref} }\n`,
  });
  const bump = (key, files, releases, more = {}) =>
    new Workspace(
      { ...files, ...config({ owl: { ...more, updates: [{ [key]: "." }] } }) },
      { owl: releases },
    ).json("bump");
  const DOWNLOAD = "https://github.com/acme/owl/releases/download";

  it.each([
    ["kustomize", base("https://github.com/acme/owl//deploy?timeout=9&ref=v@V&submodules=false")],
    ["kustomize", base("github.com/acme/owl/deploy?ref=v@V")],
    ["kustomize", base("git@github.com:acme/owl.git/deploy?ref=v@V")],
    ["kustomize", base(`${DOWNLOAD}/v@V/owl-@V.yaml`)],
    ["kustomize", base("https://raw.githubusercontent.com/acme/owl/refs/tags/v@V/all.yaml")],
    ["kustomize", base("raw.githubusercontent.com/Acme/owl/v@V/all.yaml")],
    [
      "argo",
      {
        "a.yaml": application(
          "source: { repoURL: https://github.com/acme/owl.git, path: a, targetRevision: v@V }",
        ),
      },
    ],
    ["flux", git("tag: v@V")],
    ["flux", git("name: refs/tags/v@V")],
  ])("moves under %s: %j", async (key, files) => {
    const run = await bump(key, at("1.2.3", files), ["v1.2.3", "v1.3.0"]);
    expect(run.changed, run.stdout).toEqual(at("1.3.0", files));
  });

  it.each([
    ["kustomize", base("github.com/acme/owl?ref=main"), "ignoreReason", "branch"],
    ["kustomize", base("github.com/acme/owl?ref=release-1.2"), "ignoreReason", "branch"],
    ["kustomize", base("github.com/acme/owl?ref=0123abc"), "ignoreReason", "commit"],
    [
      "kustomize",
      base("github.com/acme/owl/releases/latest/download/a.yaml"),
      "ignoreReason",
      "newest",
    ],
    ["kustomize", base("github.com/acme/owl?ref=v1.2"), "skipReason", "could be a branch"],
    [
      "kustomize",
      base("https://git.example.com/acme/owl?ref=v1.2.3"),
      "skipReason",
      "not on github.com",
    ],
    ["flux", git("tag: v1.2.3, commit: 0123abc"), "ignoreReason", "commit"],
    ["flux", git("tag: v1.2.3, semver: 1.x"), "ignoreReason", "range"],
  ])("stays under %s: %j", async (key, files, field, reason) => {
    expect(await discover(key, files)).toMatchObject([
      { [field]: expect.stringContaining(reason) },
    ]);
  });

  it("keeps to the series that its prefix names", async () => {
    const files = base("github.com/acme/owl?ref=cli/v@V\n  - github.com/acme/owl?ref=v1.2.3");
    const [{ name, tag }] = await discover("kustomize", at("1.2.3", files));
    expect([name, tag]).toEqual(["cli", "cli/{{version}}"]);
    const dashed = (version) =>
      at(version, base("github.com/acme/owl?ref=cli-v@V\n  - github.com/acme/owl?ref=v1.2.3"));
    const run = await bump("kustomize", dashed("1.2.3"), ["cli-v1.3.0", "v2.0.0"], {
      tag: "cli-{{version}}",
    });
    expect(run.changed).toEqual(dashed("1.3.0"));
  });

  it("waits for an asset that the held release has", async () => {
    const releases = { "v1.2.3": { assets: { "all.yaml": "" } }, "v1.3.0": {} };
    expectRefusal(
      await bump("kustomize", base(`${DOWNLOAD}/v1.2.3/all.yaml`), releases),
      "asset-missing",
    );
  });

  it("refuses a release in which the file is gone", async () => {
    const releases = { "v1.2.3": { source: { "all.yaml": "a: 1" } }, "v1.3.0": {} };
    const files = base("https://raw.githubusercontent.com/acme/owl/v1.2.3/all.yaml");
    expectRefusal(await bump("kustomize", files, releases), "no longer has all.yaml");
  });
});
