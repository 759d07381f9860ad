import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import {
  config,
  expectRefusal,
  type Files,
  type JsonRun,
  Workspace,
} from "../support/workspace.ts";

const TEMPLATE = "templates/provider.yaml";
const COMPRESSED = "provider.cluster.x-k8s.io/compressed";

const components = (tag: string): string =>
  `apiVersion: v1\nkind: Namespace\n\n---\napiVersion: v1\nkind: Pod\nimage: owl:${tag}\n`;
const metadata = (minor: number): string =>
  `releaseSeries:\n- major: 1\n  minor: ${minor}\n  contract: v1beta1\n`;
const block = (text: string): string => `|\n${text.replace(/^(?=.)/gm, "    ")}`;
const packed = (text: string): string => gzipSync(text).toString("base64");
const unpacked = (text: string): string => gunzipSync(Buffer.from(text, "base64")).toString();

function configMap(tag: string, minor: number, content = block(components(tag))): string {
  return `kind: ConfigMap\nmetadata:\n  name: ${tag} # the version\ndata:\n  components: ${content}  metadata: ${block(metadata(minor))}`;
}
const [OLD, NEW] = [configMap("v1.2.0", 2), configMap("v1.3.0", 3)];

function bump(old: string, assets: Files = {}, file = TEMPLATE): Promise<JsonRun> {
  const updates = [{ provider: file, asset: "components.yaml" }];
  const release = (tag: string, minor: number): Files => ({
    "components.yaml": components(tag),
    "metadata.yaml": metadata(minor),
  });
  const owl = {
    "v1.2.0": { assets: release("v1.2.0", 2) },
    "v1.3.0": { assets: { ...release("v1.3.0", 3), ...assets } },
  };
  return new Workspace({ ...config({ owl: { updates } }), [file]: old }, { owl }).json("bump");
}

describe("the provider target", () => {
  it.each<[string, (text: string) => string]>([
    ["alone", (text) => text],
    ["with CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["with no last line end", (text) => text.trimEnd()],
    ["after another document", (text) => `kind: Namespace\n---\n${text}# the end\n`],
    ["within an if", (text) => `{{- if .Values.on }}\n${text}{{- end }}\n`],
    [
      "whose label holds the version",
      (text) =>
        text.replace("name:", "name: owl\n  labels:\n    provider.cluster.x-k8s.io/version:"),
    ],
  ])("makes afresh a ConfigMap %s", async (_how, dress) => {
    const { exit, changed } = await bump(dress(OLD));
    expect([exit, changed]).toEqual([0, { [TEMPLATE]: dress(NEW) }]);
  });

  it("writes an asset that has CRLF and a byte order mark without them", async () => {
    const asset = `\uFEFF${components("v1.3.0").replaceAll("\n", "\r\n")}`;
    expect((await bump(OLD, { "components.yaml": asset })).changed).toEqual({ [TEMPLATE]: NEW });
  });

  it.each([
    [TEMPLATE, 'about: use {{ "{{" }} .name }} or $VAR\n'],
    ["crds/provider.yaml", "about: use {{ .name }} or $VAR\n"],
  ])("writes an upstream's braces in %s so that they come out as they were", async (file, line) => {
    const asset = `${components("v1.3.0")}about: use {{ .name }} or $VAR\n`;
    const { changed } = await bump(OLD, { "components.yaml": asset }, file);
    expect(changed).toEqual({ [file]: configMap("v1.3.0", 3, block(components("v1.3.0") + line)) });
  });

  it.each(["Not Found\n", "|\n    Not Found\n", '""\n', "\n"])(
    "simply replaces the broken components %j",
    async (content) => {
      const { exit, changed } = await bump(configMap("v1.2.0", 2, content));
      expect([exit, changed]).toEqual([0, { [TEMPLATE]: NEW }]);
    },
  );

  it.each([
    ["a value", "image: my/owl:v1.2.0"],
    ["an action", "image: {{ .Values.registry }}/owl:v1.2.0"],
    [
      "an if at the margin",
      "x: 1\n{{- if .Values.on }}\n    y: 2\n{{- end }}\n    image: owl:v1.2.0",
    ],
  ])("reports that it dropped %s of ours", async (_what, local) => {
    const { exit, changed, json } = await bump(OLD.replace("image: owl:v1.2.0", local));
    expect([exit, changed]).toEqual([3, { [TEMPLATE]: NEW }]);
    expect(json.findings).toMatchObject([
      { rule: "local-change-dropped", file: TEMPLATE, line: 5 },
    ]);
    expect(json.findings[0]?.detail).toContain(`+${local.split("\n")[0]}`);
  });

  it.each([
    ["components.yaml", "Not Found", "provider-invalid", /not a set of Kubernetes.*Not Found/],
    ["components.yaml", "", "provider-invalid", /it is empty/],
    ["components.yaml", "a: [", "provider-invalid", /components.yaml of owl v1.3.0 is not valid/],
    ["metadata.yaml", "<html>", "provider-invalid", /has no releaseSeries list/],
    ["metadata.yaml", metadata(2), "provider-series-missing", /no releaseSeries entry for 1.3/],
  ])("refuses a %s that reads %j", async (name, text, rule, cause) => {
    const run = await bump(OLD, { [name]: text });
    expectRefusal(run, cause);
    expect(run.json.findings).toMatchObject([{ rule, file: TEMPLATE }]);
  });

  it.each([
    ["no ConfigMap", "kind: Secret\n", "has no ConfigMap with the keys"],
    ["two ConfigMaps", `${OLD}---\n${OLD}`, "has several provider ConfigMaps"],
    ["a computed name", OLD.replace("name: v1.2.0", "name: {{ .Values.v }}"), "not computed"],
    ["computed components", configMap("v1.2.0", 2, '|\n{{- .Files.Get "x" }}\n'), "not computed"],
    [
      "components that end within an if",
      configMap("v1.2.0", 2, block("a: 1\n{{- if .Values.on }}\nb: 2\n{{- end }}\n")),
      "not computed",
    ],
  ])("refuses a file with %s", async (_what, old, cause) => {
    expectRefusal(await bump(old), cause);
  });
});

describe("compressed components", () => {
  const compressed = (content: string): string =>
    `kind: ConfigMap\nmetadata:\n  name: v1.2.0\n  annotations:\n    ${COMPRESSED}: "true"\nbinaryData:\n  components:${content}\ndata:\n  metadata: ${block(metadata(2))}`;
  const old = packed(components("v1.2.0"));
  const large = `${components("v1.3.0")}about: ${"x".repeat(1024 * 1024)}\n`;

  it.each([
    ["plain", ` ${old}`, /^ {2}components: H4sI\S+$/m],
    ["quoted", ` "${old}"`, /^ {2}components: "H4sI\S+"$/m],
    ["in a block", ` |\n    ${old}`, /^ {2}components: H4sI\S+$/m],
    ["empty", "", /^ {2}components: H4sI\S+$/m],
  ])("stay gzip and base64 on one line when they were %s", async (_how, content, line) => {
    const text = (await bump(compressed(content))).files[TEMPLATE] ?? "";
    expect(text).toMatch(line);
    expect(unpacked(parse(text).binaryData.components)).toBe(components("v1.3.0"));
  });

  it("are left alone if their content is the same", async () => {
    const same = gzipSync(components("v1.3.0"), { level: 0 }).toString("base64");
    const { files } = await bump(compressed(` ${same}`));
    expect(parse(files[TEMPLATE] ?? "")).toMatchObject({
      metadata: { name: "v1.3.0" },
      binaryData: { components: same },
    });
  });

  const head = "kind: ConfigMap\nmetadata:\n  name: v1.2.0\n";
  const data = `data:\n  metadata: ${block(metadata(2))}  components: ${block(components("v1.2.0"))}`;
  it.each([
    ["components first", OLD],
    ["components last", head + data],
    ["components last and no last line end", (head + data).trimEnd()],
    ["its name last", data + head],
    ["an empty binaryData", `${head}binaryData: {}\n${data}`],
    ["the annotation off", `${head}  annotations:\n    ${COMPRESSED}: "false"\n${data}`],
  ])("replace those past 1 MiB in a ConfigMap with %s", async (_layout, text) => {
    const { exit, files } = await bump(text, { "components.yaml": large });
    const result = parse(files[TEMPLATE] ?? "");
    expect(exit).toBe(0);
    expect(result.metadata).toEqual({ name: "v1.3.0", annotations: { [COMPRESSED]: "true" } });
    expect(result.data).toEqual({ metadata: metadata(3) });
    expect(unpacked(result.binaryData.components) === large).toBe(true);
  });

  it("are refused if they still pass 1 MiB", async () => {
    const noise = createHash("shake256", { outputLength: 1_100_000 }).digest("base64");
    const run = await bump(OLD, { "components.yaml": `${components("v1.3.0")}about: x${noise}\n` });
    expectRefusal(run, "1 MiB even when compressed");
  });
});
