import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { needProgram } from "../support/programs.ts";
import {
  config,
  expectRefusal,
  type Files,
  type JsonRun,
  Workspace,
} from "../support/workspace.ts";

const CHART = "apiVersion: v2\nname: owl\nversion: 0.1.0\nappVersion: 1.0.0\n";

function crd(kind: string, release = 1, prose = "A bird.", group = "acme.io"): string {
  const plural = `${kind.toLowerCase()}s`;
  return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.${release}.0
  name: ${plural}.${group}
spec:
  group: ${group}
  names:
    kind: ${kind}
    plural: ${plural}
  versions:
  - name: v1
    storage: true
    schema:
      openAPIV3Schema:
        maxProperties: ${release}
        description: |-
          ${prose}
`;
}

const annotated = (text: string): string =>
  text.replace("  name:", "    helm.sh/resource-policy: keep\n  name:");
const wrapped = (text: string, value = "install"): string =>
  `{{- if .Values.${value} }}\n${text}{{- end }}\n`;
const dressed = (text: string): string => wrapped(annotated(text));
const joined = (...documents: string[]): string => documents.join("---\n");
const rules = ({ json }: JsonRun): string[] =>
  json.findings.map(({ rule, severity }) => `${rule} ${severity}`);

/** The copies are by path in the chart; each release has its CRDs in one asset. */
function repository(copies: Files, old: string[], next: string[], more: object[] = []): Workspace {
  const files = Object.entries({ "Chart.yaml": CHART, ...copies });
  return new Workspace(
    {
      ...config({ owl: { updates: [{ crds: "owl", asset: "crds.yaml" }, ...more] } }),
      ...Object.fromEntries(files.map(([path, text]) => [`owl/${path}`, text])),
    },
    {
      owl: {
        "v1.0.0": { assets: { "crds.yaml": joined(...old) } },
        "v2.0.0": { assets: { "crds.yaml": joined(...next) } },
      },
    },
  );
}

const at = (release: number, ...kinds: string[]): string[] =>
  kinds.map((kind) => crd(kind, release));

describe("copies follow the release and keep their local changes", () => {
  const service = "apiVersion: v1\nkind: Service\nmetadata:\n  name: owl\n";
  const forms: Record<string, (nest: string, egg: string) => string> = {
    "in another order": (nest, egg) => joined(egg, nest),
    "beside other documents": (nest, egg) => joined(nest, service, egg),
    "within one condition": (nest, egg) => wrapped(joined(annotated(nest), egg)),
    "each within its own": (nest, egg) =>
      wrapped(`---\n${nest}`, "nests") + wrapped(`---\n${annotated(egg)}`, "eggs"),
    "under a template's comment": (nest) => `{{/*\nCopied.\n*/}}\n${dressed(nest)}`,
    "with a computed name": (nest) => nest.replace("nests.acme.io", '{{ include "name" . }}'),
    "with a condition at the end": (nest) => wrapped(nest + wrapped("  scope: Cluster\n", "wide")),
    "with CRLF and a BOM": (nest, egg) =>
      `\uFEFF${joined(annotated(nest), egg)}`.replaceAll("\n", "\r\n"),
    "with no last line end": (nest) => annotated(nest).trimEnd(),
    "with deeper indentation": (nest) => annotated(nest).replace(/^ {4}(?=contr|helm)/gm, "      "),
  };
  test.for(Object.entries(forms))("%s", async ([, form]) => {
    const copies = { "templates/all.yml": form(crd("Nest"), crd("Egg")) };
    const [old, next] = [at(1, "Nest", "Egg"), [service, ...at(2, "Nest", "Egg")]];
    const run = await repository(copies, old, next).json("bump");
    expect(run.files["owl/templates/all.yml"]).toBe(form(crd("Nest", 2), crd("Egg", 2)));
    expect([run.exit, rules(run)]).toStrictEqual([0, []]);
  });

  test("the upstream's comments above a CRD follow too", async () => {
    const copy = (release: number): string => `# Built by ${release}\n---\n${crd("Nest", release)}`;
    const copies = { "templates/a.yaml": wrapped(copy(1)) };
    const run = await repository(copies, [copy(1)], [copy(2)]).run("bump");
    expect(run.files["owl/templates/a.yaml"]).toBe(wrapped(copy(2)));
  });

  test("in a conflict the upstream wins, and each CRD's dropped change is quoted", async () => {
    const ours = joined(...at(1, "Nest", "Egg")).replaceAll("ties: 1", "ties: 9");
    const next = at(2, "Nest", "Egg");
    const run = await repository({ "crds/a.yaml": ours }, at(1, "Nest", "Egg"), next).json("bump");
    expect([run.exit, run.files["owl/crds/a.yaml"]]).toStrictEqual([3, joined(...next)]);
    const dropped = { rule: "local-change-dropped", detail: expect.stringContaining("ties: 9") };
    expect(run.json.findings).toMatchObject([dropped, dropped]);
  });

  test("a CRD that was copied ahead of its release keeps its local changes", async () => {
    const copies = { "crds/a.yaml": crd("Nest"), "crds/b.yaml": annotated(crd("Egg", 2)) };
    const run = await repository(copies, at(1, "Nest"), at(2, "Nest", "Egg")).json("bump");
    expect([Object.keys(run.changed).sort(), rules(run)]).toStrictEqual([
      ["owl/Chart.yaml", "owl/crds/a.yaml"],
      [],
    ]);
  });

  test.for([[[]], [[{ appVersion: "owl" }]]])("appVersion moves once beside %j", async ([more]) => {
    const workspace = repository(
      { "crds/a.yaml": crd("Nest") },
      at(1, "Nest"),
      at(2, "Nest"),
      more,
    );
    const { files } = await workspace.run("bump");
    expect(parse(files["owl/Chart.yaml"] ?? "")).toMatchObject({
      version: "0.1.1",
      appVersion: "2.0.0",
    });
    expect((await workspace.run("bump")).changed).toStrictEqual({});
  });
});

describe("a CRD that the upstream adds", () => {
  const [nest, egg, perch] = [crd("Nest"), crd("Egg"), crd("TallPerch")];
  const each = (text: string): string => wrapped(`---\n${text}`);
  test.for<[string, Files, Files, string]>([
    [
      "is named, wrapped and annotated as its neighbours are",
      { "templates/crd-nests.yaml": dressed(nest), "templates/crd-eggs.yaml": dressed(egg) },
      { "templates/crd-tallperchs.yaml": dressed(perch) },
      "note",
    ],
    [
      "takes their line ends",
      { "crds/acme.io_nests.yml": nest.replaceAll("\n", "\r\n") },
      { "crds/acme.io_tallperchs.yml": perch.replaceAll("\n", "\r\n") },
      "note",
    ],
    [
      "joins the file that holds them all",
      { "templates/all.yaml": wrapped(joined(annotated(nest), annotated(egg))) },
      { "templates/all.yaml": wrapped(joined(...[nest, egg, perch].map(annotated))) },
      "note",
    ],
    [
      "repeats a condition that each of them has",
      { "templates/all.yaml": each(nest) + each(egg) },
      { "templates/all.yaml": each(nest) + each(egg) + each(perch) },
      "note",
    ],
    [
      "takes no condition where each has its own",
      { "templates/nest.yaml": wrapped(nest, "a"), "templates/egg.yaml": wrapped(egg, "b") },
      { "templates/tallperch.yaml": perch },
      "warning",
    ],
    [
      "stays out of a file in which each has its own",
      { "templates/all.yaml": joined(wrapped(nest, "a"), wrapped(egg, "b")) },
      { "templates/tallperchs.acme.io.yaml": perch },
      "warning",
    ],
    [
      "takes no condition that names its only neighbour",
      { "templates/all.yaml": wrapped(nest, "nests.enabled") },
      { "templates/tallperchs.acme.io.yaml": perch },
      "warning",
    ],
    [
      "takes no annotation that only some have",
      { "crds/a.yaml": annotated(nest), "crds/b.yaml": egg },
      { "crds/tallperchs.acme.io.yaml": perch },
      "warning",
    ],
  ])("%s", async ([, copies, expected, severity]) => {
    const run = await repository(copies, [nest, egg], [nest, egg, perch]).json("bump");
    const { "owl/Chart.yaml": _chart, ...changed } = run.changed;
    expect(changed).toStrictEqual(
      Object.fromEntries(Object.entries(expected).map(([path, text]) => [`owl/${path}`, text])),
    );
    expect(rules(run)).toStrictEqual([`crd-added ${severity}`]);
  });

  test("stays out if the copy keeps none of its group", async () => {
    const [fox, den] = [crd("Fox", 1, "A fox.", "wild.io"), crd("Den", 1, "A den.", "wild.io")];
    const run = await repository({ "crds/a.yaml": nest }, [nest, fox], [nest, fox, den]).json(
      "bump",
    );
    expect(Object.keys(run.changed)).toStrictEqual(["owl/Chart.yaml"]);
    expect(run.stdout).toContain("left out");
  });
});

test("a CRD that the upstream drops is reported and kept", async () => {
  const copies = { "crds/a.yaml": joined(...at(1, "Nest", "Egg")) };
  const run = await repository(copies, at(1, "Nest", "Egg"), at(2, "Egg")).json("bump");
  expect(run.files["owl/crds/a.yaml"]).toBe(joined(crd("Nest"), crd("Egg", 2)));
  expect(rules(run)).toStrictEqual(["crd-dropped warning"]);
});

describe("braces in prose", () => {
  const prose = (name: string): string => `Such as {{ .${name} }}.\n          {{ .kept }}`;
  const old = [crd("Nest", 1, prose("old"))];
  const next = [crd("Nest", 2, prose("random")), crd("Egg", 2, "{{{ .new }}}")];

  test("are not escaped under crds/", async () => {
    const run = await repository({ "crds/a.yaml": joined(...old) }, old, next).run("bump");
    expect(run.files["owl/crds/a.yaml"]).toBe(joined(...next));
  });

  test.for([
    '{{ "{{" }}$1}}',
    '{{ "{{" }}$1{{ "}}" }}',
    "{{`{{`}}$1}}",
    "{{`{{$1}}`}}",
    '{{ printf "{{$1}}" }}',
    "{{$1}}",
  ])("render as written from a template that spelled them %s", async (spelling, context) => {
    const helm = await needProgram(context, "helm3");
    const copy = dressed(joined(...old).replace(/\{\{(.*)\}\}/g, spelling));
    const copies = { "templates/nests.yaml": copy, "values.yaml": "install: true\n" };
    const workspace = repository(copies, old, next);
    expect(rules(await workspace.json("bump"))).toStrictEqual(["crd-added note"]);
    const rendered = execFileSync(helm, ["template", join(workspace.root, "owl")]).toString();
    expect(parseAllDocuments(rendered).map((document) => document.toJS())).toStrictEqual(
      next.toReversed().map((text) => parse(annotated(text))),
    );
  });
});

describe("nothing is written for", () => {
  const nest = crd("Nest");
  test.for<[string, Files, string[], string | RegExp]>([
    [
      "a chart with no appVersion",
      { "Chart.yaml": CHART.replace(/app.*/, "") },
      [nest],
      "no chart around it has an appVersion",
    ],
    [
      "an appVersion that is no release",
      { "Chart.yaml": CHART.replace("1.0.0", "0.9.0") },
      [nest],
      "owl has no release 0.9.0",
    ],
    ["a download that is not YAML", {}, ["a: [\n"], /crds.yaml of owl v2.0.0 .*not valid YAML/],
    ["a download with no CRD", {}, ["<html>Not found</html>"], "has no CRD in crds.yaml"],
    [
      "a download that is cut short",
      {},
      [nest.slice(0, nest.indexOf("  versions"))],
      "spec.versions",
    ],
    [
      "a name that is a path",
      {},
      [nest, crd("Egg").replace("eggs.acme.io", "../a")],
      "metadata.name",
    ],
    ["a copy with CR line ends", { "crds/b.yaml": nest.replaceAll("\n", "\r") }, [nest], "CRLF"],
    ["a copy in JSON", { "crds/b.yaml": JSON.stringify(parse(nest)) }, [nest], "block YAML"],
    ["two CRDs of one name", {}, [nest, crd("Nest", 2)], "two different CRDs nests.acme.io"],
    ["a folder with none of the CRDs", { "crds/a.yaml": crd("Fox") }, [nest], "none of the CRDs"],
    ["copies with nothing between them", { "crds/a.yaml": nest + crd("Egg") }, [nest], "no `---`"],
    [
      "a copy in one raw string",
      { "templates/a.yaml": `{{\`\n${nest}\`}}\n` },
      [nest],
      "raw string",
    ],
  ])("%s", async ([, files, next, cause]) => {
    const workspace = repository({ "crds/a.yaml": nest, ...files }, [nest], next);
    expectRefusal(await workspace.run("bump"), cause);
  });
});

test("files of the source go into a subchart, by the appVersion of the chart around it", async () => {
  const source = (release: number, ...kinds: string[]): { source: Files } => ({
    source: Object.fromEntries(
      kinds.map((kind) => [`config/${kind}-def.yaml`, crd(kind, release)]),
    ),
  });
  const copy = (kind: string, release: number): string =>
    wrapped(
      `# https://github.com/acme/owl/blob/v${release}.0.0/config/${kind}-def.yaml\n${crd(kind, release)}`,
    );
  const folder = "owl/charts/crds/templates";
  const run = await new Workspace(
    {
      ...config({ owl: { updates: [{ crds: folder, file: "config/*.yaml" }] } }),
      "owl/Chart.yaml": CHART,
      "owl/charts/crds/Chart.yaml": "name: crds\nversion: 0.0.0\n",
      [`${folder}/Nest-def.yaml`]: copy("Nest", 1),
    },
    { owl: { "v1.0.0": source(1, "Nest", "Fox"), "v2.0.0": source(2, "Nest", "Fox", "Egg") } },
  ).run("bump");
  expect(run.changed).toStrictEqual({
    "owl/Chart.yaml": expect.stringContaining("appVersion: 2.0.0"),
    [`${folder}/Nest-def.yaml`]: copy("Nest", 2),
    [`${folder}/Egg-def.yaml`]: copy("Egg", 2),
  });
});
