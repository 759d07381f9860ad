import { describe, expect, it } from "vitest";
import { argoUses } from "../../src/targets/gitops/argo-resources.ts";
import { TARGET_KINDS } from "../../src/targets/kinds.ts";
import { bumpOwl, HELM, INDEX, NEW_DIGEST, OCI, OLD_DIGEST, treeOf } from "../support/gitops.ts";
import { expectRefusal } from "../support/workspace.ts";

const argo = TARGET_KINDS.find(({ key }) => key === "argo");

const head = (kind: string): string =>
  `apiVersion: argoproj.io/v1alpha1\nkind: ${kind}\nmetadata:\n  name: owl\nspec:\n`;
const source = (version: string, chart = "owl", url = INDEX): string =>
  `{ repoURL: "${url}", chart: "${chart}", targetRevision: ${version} }`;
const application = (spec: string): string => `${head("Application")}  ${spec}\n`;
const one = (written: string): string => application(`source: ${written}`);
const set = (generator: string, written: string): string =>
  `${head("ApplicationSet")}  generators: [${generator}]\n  template:\n    spec:\n      source: ${written}\n`;
const list = (version: string): string =>
  `{ list: { elements: [{ name: owl, at: ${version} }, { name: bat, at: 1.2.3 }] } }`;
const artifact = (revision: string): string =>
  one(`{ repoURL: oci://ghcr.io/acme/owl, path: ., targetRevision: ${revision} }`);
const shared = (version: string): string =>
  application(`sources: [${source(`&v ${version}`)}, ${source("*v", "owl-crds")}]`);

type Shape = [string, object, (version: string) => string];

describe("only the chart's own version moves", () => {
  const others = `${source("1.2.3", "bat")}, ${source("1.2.3", "owl", "https://other.example.com")}, { repoURL: "${INDEX}", ref: values, targetRevision: 1.2.3 }`;

  it.each<Shape>([
    ["one source", HELM, (v) => one(source(v, "owl", `${INDEX}/`))],
    ["several sources", HELM, (v) => application(`sources: [${others}, ${source(v)}]`)],
    [
      "sources that override source",
      HELM,
      (v) => application(`source: ${source("1.2.3")}\n  sources: [${source(v)}]`),
    ],
    ["empty sources", HELM, (v) => application(`source: ${source(v)}\n  sources: []`)],
    ["a List", HELM, (v) => `kind: List\nitems:\n- ${one(source(v)).replaceAll("\n", "\n  ")}`],
    ["a registry with no scheme", OCI, (v) => one(source(v, "owl", "ghcr.io/acme"))],
    ["a registry with its scheme", OCI, (v) => one(source(v, "owl", "oci://ghcr.io/acme"))],
    ["an oci:// artifact", OCI, artifact],
    ["an ApplicationSet", HELM, (v) => set("{ clusters: {} }", source(v))],
    ["a list generator", HELM, (v) => set(list(v), source('"{{at}}"', "{{name}}"))],
    [
      "a matrix",
      HELM,
      (v) =>
        set(
          `{ matrix: { generators: [{ clusters: {} }, ${list(v)}] } }`,
          source('"{{ .at }}"', "{{ .name }}"),
        ),
    ],
  ])("in %s", async (_shape, origin, at) => {
    const run = await bumpOwl("argo", { "app.yaml": at("1.2.3") }, { origin });
    expect([run.exit, run.changed]).toStrictEqual([0, { "app.yaml": at("2.10.0") }]);
  });
});

it.each([
  ["1.2.*", "2.10.0", "2.10.*"],
  ["1.2.3", "7.0.0_up2.10.0", "7.0.0_up2.10.0"],
  [`"${OLD_DIGEST}"`, "2.10.0", `"${NEW_DIGEST}"`],
])("an artifact at %s takes %s as %s", async (old, tag, next) => {
  const run = await bumpOwl("argo", { "app.yaml": artifact(old) }, { origin: OCI, tag });
  expect(run.changed).toStrictEqual({ "app.yaml": artifact(next) });
});

it("warns that a version which two charts share moves both", async () => {
  const run = await bumpOwl("argo", { "app.yaml": shared("1.2.3") });
  expect(run.changed).toStrictEqual({ "app.yaml": shared("2.10.0") });
  expect(run.json.findings).toMatchObject([
    { rule: "version-shared", message: expect.stringContaining("owl-crds") },
  ]);
});

describe("an Application that is a Helm template", () => {
  const PATH = "apps/templates/owl.yaml";
  const chart = (version: string): string => `apiVersion: v2\nname: apps\nversion: ${version}\n`;
  const template = (revision: string): string => `{{- if .Values.owl.enabled }}
${head("Application")}  project: {{ .Values.project | default "default" }}
  source:
    repoURL: ${INDEX}
    chart: owl
    targetRevision: ${revision}
    helm:
      valuesObject:
        {{- toYaml .Values.owl.values | nindent 8 }}
{{- end }}
`;
  const files = {
    "apps/Chart.yaml": chart("0.1.0"),
    "apps/values.yaml": "owl:\n  version: 1.2.3\n",
  };

  it("moves, and so does the chart around it", async () => {
    const run = await bumpOwl("argo", { ...files, [PATH]: template("1.2.3") });
    expect(run.changed).toStrictEqual({
      "apps/Chart.yaml": chart("0.1.1"),
      [PATH]: template("2.10.0"),
    });
  });

  it.each([
    "{{ .Values.owl.version }}",
    '"{{ $.Values.owl.version }}"',
    "{{ .Values.owl.version | quote }}",
  ])("has %s moved in values.yaml", async (revision) => {
    const run = await bumpOwl("argo", { ...files, [PATH]: template(revision) });
    expect(run.changed).toStrictEqual({
      "apps/Chart.yaml": chart("0.1.1"),
      "apps/values.yaml": "owl:\n  version: 2.10.0\n",
    });
  });

  it("reads an ApplicationSet's escaped parameters", async () => {
    const at = (version: string): string =>
      set(list(version), source('"{{`{{at}}`}}"', "{{`{{name}}`}}"));
    const run = await bumpOwl("argo", { "templates/set.yaml": at("1.2.3") });
    expect(run.changed).toStrictEqual({ "templates/set.yaml": at("2.10.0") });
  });

  it.each([
    ['{{ include "version" . }}', /its version is computed/],
    ["1.2.3\n    {{- else }}\n    targetRevision: 1.0.0", /twice.*`text` target/],
  ])("is refused with %j", async (revision, cause) => {
    expectRefusal(await bumpOwl("argo", { ...files, [PATH]: template(revision) }), cause);
  });
});

it("gives each source's line and inline values", async () => {
  const helm = "helm: { valuesObject: { a: 1 }, values: 'b: 2', parameters: [{ name: c }] }";
  const tree = treeOf({ "app.yaml": one(source(`1.2.3, ${helm}`)) });
  const found = (await argoUses(tree)).all.map(({ line, values: [{ map }, { parameter }] }) => [
    line,
    map.textAt("a"),
    parameter.textAt("name"),
  ]);
  expect(found).toEqual([[6, "1", "c"]]);
});

it("discovers charts, and skips what it cannot follow", async () => {
  const tree = treeOf({
    "[a].yaml": artifact("1.2.3"),
    "git.yaml": one("{ repoURL: https://git.example.com/owl, path: ., targetRevision: v1.0.0 }"),
    "set.yaml": set("{ git: {} }", source('"{{version}}"')),
    "two.yaml": shared("1.2.3"),
  });
  expect(await argo.discover?.(tree)).toMatchObject([
    { name: "owl", origin: { kind: "oci", repository: OCI.oci }, update: { argo: "?a?.yaml" } },
    { held: "v1.0.0", skipReason: expect.stringContaining("not on github.com") },
    { skipReason: expect.stringContaining("ApplicationSet owl: its version is computed") },
    {
      skipReason: expect.stringContaining(
        "Application owl: its version is also that of the chart owl-crds",
      ),
    },
    {
      skipReason: expect.stringContaining(
        "Application owl: its version is also that of the chart owl",
      ),
    },
  ]);
});
