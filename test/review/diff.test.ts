import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { packArchive } from "../../src/charts/archive.ts";
import { reviewCharts } from "../../src/review/review.ts";
import type { ChartFiles } from "../../src/review/rule.ts";
import { needProgram } from "../support/programs.ts";
import { CONFIG, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const head = (more = "", name = "owl"): string =>
  `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${more}\n`;
const object = (kind: string, name: string, rest = ""): string =>
  `---\napiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n${rest}\n`;
// Not Kubernetes' own Pod, whose spec may not change.
const pod = (image: string, args: string[] = [], name = "owl"): string =>
  object(
    "Pod",
    name,
    `spec:\n  containers:\n  - name: main\n    image: ${image}\n    args: ${JSON.stringify(args)}`,
  ).replace("v1", "acme.io/v1");
const job = (name: string, image: string): string =>
  object(
    "Job",
    name,
    `spec: { template: { spec: { containers: [{ image: "${image}" }] } } }`,
  ).replace("v1", "batch/v1");
const template = (text: string): Files => ({ "templates/a.yaml": text });
const values = (text: string, code = ""): Files => ({
  "values.yaml": text,
  "templates/_a.tpl": code,
});
const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const chartFiles = (files: Files): ChartFiles =>
  new Map(
    Object.entries({ "Chart.yaml": head(), ...files }).map(([path, text]) => [
      path,
      { bytes: Buffer.from(text), executable: false },
    ]),
  );

function provider(version: string, components: string, isPacked = false): Files {
  const packed = { components: gzipSync(components).toString("base64") };
  const content = isPacked
    ? { binaryData: packed, data: { metadata: "" } }
    : { data: { components, metadata: "" } };
  return template(object("ConfigMap", version, stringify(content)));
}

function charts(before: Files, after: Files, helm?: string): Workspace {
  const version = (name: string, files: Files): Files =>
    under(name, { "Chart.yaml": head(), ...files });
  const workspace = new Workspace({ ...version("old", before), ...version("new", after) });
  workspace.env = helm ? { CHARTWRIGHT_HELM: helm, PATH: process.env.PATH } : {};
  return workspace;
}

async function lines(workspace: Workspace): Promise<string[]> {
  const { exit, json } = await workspace.json("diff", "old", "new");
  expect(exit).toBe(0);
  return json.findings.map(({ severity, rule, message }) => `${severity} ${rule} ${message}`);
}

type Row = [name: string, before: Files, after: Files, ...expected: (string | RegExp)[]];

async function expectRow([, before, after, ...expected]: Row, helm?: string): Promise<void> {
  const matchers = expected.map((line) =>
    typeof line === "string" ? expect.stringContaining(line) : expect.stringMatching(line),
  );
  expect(await lines(charts(before, after, helm))).toEqual(matchers);
}

const KEPT = "  annotations: { helm.sh/resource-policy: keep }";
const TEST_HOOK = "  annotations: { helm.sh/hook: test }";
const HOOK = "  annotations: { helm.sh/hook: pre-install }";
const elk = (alias: string, code = ""): Files => ({
  "Chart.yaml": head(`dependencies: [{ name: elk, alias: ${alias} }]`),
  ...under("charts/elk", { "Chart.yaml": head("", "elk"), ...values("", code) }),
});
const providers = (tag: string): Files =>
  template(
    [
      ["v1.0.0", "owl", tag],
      ["v2.0.0", "elk", "1"],
    ]
      .map(([version = "", name, own]) => {
        const data = { components: pod(`a:${own}`, [], name), metadata: "" };
        return object("ConfigMap", version, `  labels: { of: ${name} }\n${stringify({ data })}`);
      })
      .join(""),
  );
const secrets = (count: number): string =>
  Array.from({ length: count }, (_, n) => object("Secret", `s${n}`)).join("");
const messy = (text: string): string =>
  `\uFEFF# Owls\n${stringify(parse(text), { indent: 4, sortMapEntries: true })}`.replaceAll(
    "\n",
    "\r\n",
  );

// biome-ignore format: a table
const PLAIN: Row[] = [
  ["a new tag", template(pod("r:5000/owl:1")), template(pod("r:5000/owl:2")), "note image-changed Pod/owl runs r:5000/owl:2 (was 1)."],
  ["a sidecar", template(pod("owl:1")), template(`${pod("owl:1")}  - { name: log, image: "elk:1" }`), "(container log) now runs elk:1", "changes spec.containers[log]"],
  ["an image outside a container", template(object("ConfigMap", "a", "data: { image: a }")), template(object("ConfigMap", "a", "data: { image: b }")), "note resource-changed ConfigMap/a changes data.image."],
  ["a new flag", template(pod("a", ["--a"])), template(pod("a", ["--a", "--v", "2"])), "note args-changed Pod/owl gains --v=2."],
  ["one feature gate of many", template(pod("a", ["--g=a=1,b=1"])), template(pod("a", ["--g=b=1,a=0"])), "gains --g=a=0 and loses --g=a=1."],
  ["swapped operands", template(pod("a", ["cp", "a", "b"])), template(pod("a", ["cp", "b", "a"])), "in another order"],
  ["flags in another order", template(pod("a", ["--a", "1", "--b"])), template(pod("a", ["--b", "--a=1"])), "note resource-changed"],
  ["a new resource", {}, template(secrets(1)), "note resource-added Secret/s0 is added."],
  ["many new resources", {}, template(secrets(9)), "9 resources (9 Secret) are added."],
  ["a new test", {}, template(object("Pod", "a", TEST_HOOK))],
  ["a removed resource", template(secrets(2)), template(secrets(1)), "note resource-removed Secret/s1 is removed."],
  ["a removed claim", template(object("PersistentVolumeClaim", "a")), {}, /^warning resource-removed .* its data/],
  ["a removed CRD", template(object("CustomResourceDefinition", "a")), {}, /^warning resource-removed .* every object/],
  ["a kept resource that leaves", template(object("Secret", "a", KEPT)), {}, "keep-policy"],
  ["a rename", template(pod("a:1")), template(pod("a:2", [], "elk")), "warning resource-removed Pod/owl is renamed to elk", "Pod/elk runs a:2"],
  ["a resource in another file", template(secrets(1)), { "templates/b.yml": secrets(1) }],
  ["a reformatted, reordered chart", template(secrets(1) + pod("a")), template(`${messy(pod("a"))}${secrets(1)}`)],
  ["a list that closes under its key", template(pod("a", ["x"])), template(pod("a", ["x"]).replace('["x"]', '[\n      "x"\n    ]'))],
  ["values with a tag and an open list", values("a: 1\nb: 1"), values("a: !vault x\nc: [\n  1\n]"), "The value b is gone"],
  ["an open list of too many aliases", values("a: 1"), values(`a: &a 1\nb: [\n  ${"*a,".repeat(10_000)}\n]`), /^error not-rendered .*over 10,000 anchors and aliases/],
  ["a list that never closes", values("a: 1"), values("a: [\n  1\nb: 1"), "error not-rendered values.yaml: is not valid YAML"],
  ["an ignored file", {}, { ...template(secrets(1)), ".helmignore": "a.yaml" }],
  ["escaped braces", template(pod("a")), template(pod("a", ["BRACES"]).replace("BRACES", '{{ "{{" }} .x }}')), "gains {{ .x }}."],
  ["a renamed, compressed provider", provider("v1.0.0", pod("a:1")), provider("v1.1.0", pod("a:2"), true), "Pod/owl runs a:2"],
  ["a broken provider", provider("v1.0.0", pod("a:1")), provider("v1.1.0", "Not Found"), /^error not-rendered .*no Kubernetes manifests/],
  ["a file that is no longer YAML", template(pod("a")), template("a: ["), /^error not-rendered templates\/a.yaml: is not valid YAML/],
  ["values that are no longer YAML", values("a: 1"), values("a:\n\tb: 1"), "error not-rendered values.yaml: is not valid YAML"],
  ["a removed value", values("a: { b: { c: 1 }, d: 1 }"), values("a: { d: 2 }"), "warning values-key-removed The value a.b is gone"],
  ["a subchart's value", under("charts/elk", { "Chart.yaml": head("", "elk"), ...values("a: 1") }), { "charts/elk/Chart.yaml": head("", "elk") }, "value elk.a is gone"],
  ["a value that is still read", values("a: 1"), values("# a: 1", "{{ .Values.a }}")],
  ["a key of a free-form map", values("a: { b: 1, c: 1 }"), values("a: { c: 1 }", "{{ with .Values.a }}{{ toYaml . }}{{ end }}")],
  ["an emptied map", values("a: { b: 1 }"), values("a: {}")],
  ["a dependency's default", values("elk: { a: 1 }"), { "Chart.yaml": head("dependencies: [{ name: elk }]") }, "note not-rendered The chart does not vendor elk"],
  ["short flags that swap values", template(pod("a", ["-tls", "true", "-v", "false"])), template(pod("a", ["-v", "true", "-tls", "false"])), "gains -v=true -tls=false"],
  ["short flags in another order", template(pod("a", ["-port", "80", "-v", "2"])), template(pod("a", ["-v", "2", "-port=80"])), "note resource-changed"],
  ["a claim that becomes a hook", template(object("PersistentVolumeClaim", "a")), template(object("PersistentVolumeClaim", "a", HOOK)), /^warning resource-removed .*becomes a Helm hook.* its data/],
  ["a rename into another file", template(pod("a")), { "templates/b.yaml": pod("a", [], "elk") }, "warning resource-removed Pod/owl is renamed to elk"],
  ["empty resources in two files", template(object("Secret", "a")), { "templates/b.yaml": object("Secret", "b") }, "note resource-removed", "note resource-added"],
  ["the older of two providers in a file", providers("1"), providers("2"), "Pod/owl runs a:2"],
  ["a map that becomes a string", values("a: { b: 1 }"), values("a: b", "{{ .Values.a }}"), "The value a.b is gone"],
  ["a value that is read inside with", values("a: { b: 1, c: 1 }"), values("a: { c: 1 }", "{{ with .Values.a }}{{ if .c }}{{ end }}{{ .b }}{{ end }}")],
  ["a name that is read after with", values("a: { b: 1, c: 1 }"), values("a: { c: 1 }", "{{ with .Values.a }}{{ .c }}{{ else }}{{ .b }}{{ end }}{{ .b }}"), "a.b is gone"],
  ["a value that is read by a variable", values("a: { b: 1, c: 1 }"), values("a: { c: 1 }", "{{ $a := $.Values.a }}{{ $a.b }}")],
  ["a global that nothing reads", { ...elk("elk"), ...values("global: { old: 1, new: 1 }") }, { ...elk("elk"), ...values("global: { new: 1 }") }, "global.old is gone"],
  ["a global that a subchart reads", { ...elk("elk"), ...values("global: { old: 1, new: 1 }") }, { ...elk("elk", "{{ .global.old }}"), ...values("global: { new: 1 }") }],
  ["another alias", elk("db"), elk("pg"), "The value db is gone"],
  ["a file that became a template", { ...template(secrets(1)), "templates/p.yaml": pod("a:1") }, { ...template("{{ .Values.a }}"), "templates/p.yaml": pod("a:2") }, "warning not-rendered Helm was not found, so 1 template", "runs a:2"],
];

test.for(PLAIN)("without helm, diff judges %s", (row) => expectRow(row));

const gated = (condition: string, version: string, start = ""): Files => ({
  "Chart.yaml": head(`appVersion: ${version}`).replace("1.0.0", version),
  "values.yaml": `tag: ""\nelk: { version: v${version} }`,
  "templates/_a.tpl": '{{ define "tag" }}{{ .Values.tag | default .Chart.AppVersion }}{{ end }}',
  ...template(
    `${start}{{ if ${condition} }}\n${object("Secret", "new")}{{ else }}\n${object("ConfigMap", "old")}{{ end }}`,
  ),
});
const GATES: [condition: string, start?: string][] = [
  ['semverCompare ">=5.3.1" .Chart.Version'],
  ['.Values.elk.version | semverCompare ">= 5.3.1-0"'],
  ['and true (semverCompare ">5.3.0" (include "tag" .))'],
  ['ge ((semver .Chart.AppVersion).Compare (semver "5.3.1")) 0'],
  ["ne $c -1", '{{ $v := semver $.Values.elk.version }}{{ $c := semver "5.3.1" | $v.Compare }}'],
];
const CROSSED =
  /^warning gate-crossed .* from v?5.3.0 to v?5.3.1, across .*: Secret\/new appears; ConfigMap\/old disappears/;
const tagged = (tag: string, more: Files = {}): Files => ({
  "values.yaml": `tag: ${tag}\nname: owl`,
  ...template(pod("owl:{{ .Values.tag }}", [], "{{ .Values.name }}")),
  ...more,
});
const both = (name: string, more: Files, ...expected: string[]): Row => [
  name,
  tagged("1", more),
  tagged("2", more),
  ...expected,
  "runs owl:2",
];
const extra = (text: string): Files => ({ "templates/b.yaml": text });
const CI = { "ci/big-values.yaml": "name: big\nbig: true" };
const NEEDS_ELK = {
  "Chart.yaml": head(
    "dependencies: [{ name: elk, version: 1.0.0, alias: deer, condition: deer.on }]",
  ),
};
const packed = (tag: string, more = ""): Files => ({
  ...NEEDS_ELK,
  "values.yaml": more,
  [`charts/elk-1.0.${tag}.tgz`]: packArchive(
    "elk",
    chartFiles(tagged(tag, { "Chart.yaml": head("", "elk"), "values.schema.json": "{" })),
  ),
});
const guarded = (condition: string, text = object("Secret", "a")): Files =>
  extra(`{{ if ${condition} }}\n${text}{{ end }}`);
const has = (api: string): Files => guarded(`.Capabilities.APIVersions.Has "${api}"`);
const CHANCY = `{{ $ca := genCA "a" 1 }}${pod("a", ["{{ randAlphaNum 8 }}", "{{ 4 | randAlpha }}", "{{ now.UnixNano }}", "{{ now | unixEpoch }}", "{{ uuidv4 }}", "{{ randInt 1 999 }}", "{{ bcrypt `a` }}", "{{ (genSignedCert `a` nil nil 1 $ca).Cert | sha1sum }}"], "dice")}`;

// biome-ignore format: a table
const RENDERED: Row[] = [
  ...GATES.flatMap(([condition, start]): Row[] => [
    [`a move across ${condition}`, gated(condition, "5.3.0", start), gated(condition, "5.3.1", start), CROSSED, "resource-removed", "resource-added"],
    [`a move beyond ${condition}`, gated(condition, "5.3.1", start), gated(condition, "5.4.0", start)],
  ]),
  both("one cause under two sets of values", CI),
  ["what only a values file shows", tagged("1", CI), tagged("1", { ...CI, ...extra(`${object("Secret", "a")}{{ if .Values.big }}\n${object("Secret", "b")}{{ end }}`) }), "Secret/a is added.", "Secret/b is added. (With ci/big-values.yaml.)"],
  ["what only an upgrade makes", {}, guarded(".Release.IsUpgrade"), "Secret/a is added. (On an upgrade.)"],
  ["a chart that needs a cluster to upgrade", {}, guarded(".Release.IsUpgrade", '{{ fail "no password" }}{{ lookup "v1" "Secret" "" "" }}'), /^warning not-rendered .*as an upgrade, perhaps.*no password/],
  ["a chart that refuses any upgrade", {}, guarded(".Release.IsUpgrade", '{{ fail "no" }}'), "error not-rendered Helm refuses to render the chart as an upgrade: templates/b.yaml:2: no."],
  ["a fault in a named template", {}, { "templates/_a.tpl": '{{ define "a" }}{{ .Values.a.b }}{{ end }}', ...extra('{{ include "a" . }}') }, /no longer does: templates\/_a.tpl:1: nil pointer evaluating interface \{\}.b \(at .Values.a.b\).$/],
  ["a guard for a kind that every cluster has", has("apps/v1/Deployment"), extra(object("Secret", "a"))],
  ["what needs an optional API", {}, has("monitoring.coreos.com/v1"), "Secret/a is added. (On a cluster with"],
  ["what needs an API that is gone", {}, has("policy/v1beta1/PodSecurityPolicy")],
  ["a chart that stops rendering", tagged("1"), tagged("1", extra('{{ fail "no owls" }}')), /^error not-rendered .*no longer does.*no owls/],
  ["a chart that never rendered", template('{{ fail "a" }}'), template('{{ fail "b" }}'), "warning not-rendered Neither version"],
  both("a dependency that is not vendored", NEEDS_ELK),
  ["a dependency that is no longer vendored", packed("1"), NEEDS_ELK, "note not-rendered The chart does not vendor elk"],
  ["a library that is not vendored", tagged("1"), tagged("1", { ...NEEDS_ELK, ...extra('{{ include "elk.a" . }}') }), "warning not-rendered The chart does not render without elk"],
  ["a packed subchart, whose schema is not read", packed("1"), packed("2"), "runs owl:2"],
  ["a subchart that is off", packed("1", 'deer: { "on": false }'), packed("2", 'deer: { "on": false }')],
  both("a kubeVersion", { "Chart.yaml": head('kubeVersion: ">=1.99.0"') }),
  ["a library chart", tagged("1", { "Chart.yaml": head("type: library") }), tagged("2", { "Chart.yaml": head("type: library") })],
  both("macros with no value", { "Chart.yaml": head().replace("1.0.0", "%%MAJOR%%.0.1"), ...extra(pod("%%REPO%%/a", [], "b")) }),
  both("random and time-based functions", extra(CHANCY)),
  ["a Job with a random name", template(job("a-{{ randAlpha 5 }}", "a:1")), template(job("a-{{ randAlpha 5 }}", "a:2")), "runs a:2"],
  ["a Job with a steady name", template(job("{{ $a := now }}a", "a:1")), template(job("{{ $a := now }}a", "a:2")), "immutable-field", "runs a:2"],
  ["a chart saved with a BOM and CRLF", tagged("1"), Object.fromEntries(Object.entries(tagged("1", { "Chart.yaml": head() })).map(([path, text]) => [path, `\uFEFF${String(text).replaceAll("\n", "\r\n")}`]))],
];

describe.for(["helm3", "helm4"] as const)("with %s", (name) => {
  test.for(RENDERED)("diff judges %s", async (row, context) =>
    expectRow(row, await needProgram(context, name)),
  );
});

test("a user's own values replace the chart's values files", async (context) => {
  const helm = await needProgram(context, "helm3");
  const chart = chartFiles(tagged("1", CI));
  const own = { before: "tag: 3", after: "tag: 4" };
  const review = await reviewCharts(chart, chart, {
    helm,
    macros: {},
    valuesFiles: ["ci/*"],
    values: own,
  });
  expect(review).toMatchObject({
    findings: [{ message: "Pod/owl runs owl:4 (was 3)." }],
    images: ["owl:4"],
  });
});

test("an empty map is a chart that does not exist", async () => {
  const chart = chartFiles({
    ...template(pod("a:1")),
    "values.yaml": "a: 1",
    "crds/a.yaml": object("Secret", "a"),
  });
  const options = { helm: "", macros: {}, valuesFiles: [] };
  const [born, gone] = [
    await reviewCharts(new Map(), chart, options),
    await reviewCharts(chart, new Map(), options),
  ];
  expect(born).toMatchObject({
    findings: [{ rule: "resource-added" }, { rule: "resource-added" }],
    images: ["a:1"],
  });
  expect(gone).toMatchObject({
    findings: [{ rule: "resource-removed" }, { rule: "resource-removed" }],
    images: [],
  });
});

test("an archive is read, and the config gives macros and grades", async () => {
  const workspace = charts(template(pod("%%REPO%%/a:1") + secrets(1)), {});
  workspace.write({
    "new.tgz": packArchive("owl", chartFiles(template(pod("%%REPO%%/a:2")))),
    [CONFIG]:
      'macros: { REPO: acme }\nreview: { rules: { image-changed: error, resource-removed: "off" } }',
  });
  expect(await workspace.run("diff", "old", "new.tgz")).toMatchObject({
    exit: 0,
    stdout: "error Pod/owl runs acme/a:2 (was 1). [image-changed]\n\nNew images:\n  acme/a:2\n",
  });
});

test("a link is named and not followed", async () => {
  const workspace = charts(template(""), template(""));
  workspace.write({ "outside.yaml": secrets(1) });
  symlinkSync("../../outside.yaml", join(workspace.root, "new/templates/b.yaml"));
  expect(await lines(workspace)).toEqual([expect.stringContaining("b.yaml: is a symbolic link")]);
});

test("helm is found on PATH, starts only when needed, and inherits nothing", async () => {
  const workspace = charts(template(pod("a:1")), template(pod("a:2")));
  const log = join(workspace.root, "log");
  workspace.write({ "bin/helm": `#!/bin/sh\nexport -p > ${log}` });
  chmodSync(join(workspace.root, "bin/helm"), 0o755);
  workspace.env = { PATH: join(workspace.root, "bin") };
  await lines(workspace);
  expect(existsSync(log)).toBe(false);
  workspace.write(under("new", tagged("2")));
  await lines(workspace);
  expect(readFileSync(log, "utf8")).not.toMatch(/HOME|VITEST/);
});

test.for([
  ["missing", "missing does not exist", 2],
  ["new/templates", "has no Chart.yaml", 2],
  ["new/Chart.yaml", "is not a chart archive", 1],
] as const)("%s is refused as a chart", async ([path, cause, exit]) => {
  expectRefusal(await charts({}, template("")).run("diff", "old", path), cause, exit);
});
