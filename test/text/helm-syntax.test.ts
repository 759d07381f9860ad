import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { applyEdits } from "../../src/text/edits.ts";
import { loadDocuments } from "../../src/text/yaml/data.ts";
import { YamlFile } from "../../src/text/yaml/file.ts";
import { removeEntry } from "../../src/text/yaml/insert.ts";
import { setLiteralBlock } from "../../src/text/yaml/splice.ts";
import { needProgram } from "../support/programs.ts";
import { CONFIG, config, expectRefusal, Workspace } from "../support/workspace.ts";

const IMAGE = 'image:\n  repository: ghcr.io/acme/owl\n  tag: "1.0.0"# pinned\n';
const TAKEN = [
  'a: "x\ny"',
  "a: 'x\ny'",
  'a: "\n  x\n"',
  'a: "x\n\ty"',
  "a:\n  - 'x\n# y\nz: 1'\n  - b",
  "a:\n  b:\n    '{\n  \"x\": 1\n}'\n  c: d",
  'a: &x "x\r\ny"\r\nb: *x',
  "a: 'x'# c",
  "a: [x]# c",
  "a: {}# c",
  "a: |# c\n  x",
  "a: [\nx,\ny\n]",
  'a: {\n"x": 1\n}',
  "a: [\n\tx\n]",
  'a: {\n\t"x": 1\n}',
  "a:\n  b: [\n    x\n]",
  "a:\n  - b: [[\nx\ny], 'p\nq'\n]\n    c: |\n      \"z\n    d: e",
  "image:\n  repository: ghcr.io/acme/owl\n  tag: 0.9.0\n  a: b",
  String.raw`a: "it\'s \\'"`,
  "a: [-]",
  'a: |\n"b": "x\ny"\n"c": >\n  "z\nd:\n  "e": x\n"f": 1',
  "a: [-, x]",
];
const RARE = [
  ["x: &x k\n*x: 1", 2, "Put a space between the alias and its colon"],
  ["a:\n|\n x", 2, "Move the | or > up"],
  ["a: 1\rb: 2", 1, "use LF or CRLF"],
];
const BROKEN = [
  "a:\n\tb: 1",
  'a: "x\nb: 1',
  "a: [\nx\nb: 1",
  'a: "x\n---\ny"',
  String.raw`a: "\q"`,
];
/** Helm refuses these, but their meaning is plain. */
const STRAY_TABS = ["a: 1\n\t# c", "a:\n-\tx", "a: 1\n\t\nb: 2"];

function owlWith(
  form,
  files = config({ owl: { oci: "ghcr.io/acme/owl", updates: [{ image: "ghcr.io/acme/owl" }] } }),
) {
  const chart = {
    "owl/Chart.yaml": "apiVersion: v2\nname: owl\nversion: 0.1.0\n",
    "owl/values.yaml": `${form}\n${IMAGE}`,
    "owl/templates/a.yaml":
      "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\ndata:\n  all: {{ toJson .Values | b64enc }}\n",
  };
  return new Workspace({ ...files, ...chart }, { owl: ["1.1.0"] });
}

describe.for(["helm3", "helm4"] as const)("%s", (name) => {
  let helm: string | undefined;
  const render = async (context, form) => {
    helm ??= await needProgram(context, name);
    return spawnSync(helm, ["template", "owl"], { cwd: owlWith(form).root, encoding: "utf8" });
  };

  it.for(TAKEN)("reads %j as we do", async (form, context) => {
    const [, all] = /all: (\S+)/.exec((await render(context, form)).stdout);
    expect(loadDocuments(`${form}\n${IMAGE}`, "values.yaml", "manifest")).toEqual([
      JSON.parse(atob(all)),
    ]);
  });

  it.for(RARE)("takes the rare %j", async ([form], context) => {
    expect((await render(context, form)).status).toBe(0);
  });

  it.for([...BROKEN, ...STRAY_TABS])("refuses %j", async (form, context) => {
    expect((await render(context, form)).stderr).toMatch(/yaml/i);
  });
});

it.each(TAKEN)("beside %j, bump changes only the version", async (form) => {
  const { exit, changed } = await owlWith(form).run("bump");
  expect([exit, changed["owl/values.yaml"]]).toEqual([
    0,
    `${form}\n${IMAGE.replace("1.0.0", "1.1.0")}`,
  ]);
});

it("check passes all the forms, and init finds the image among them", async () => {
  const workspace = owlWith(TAKEN.join("\n"), {});
  expect((await workspace.json("init")).json).toMatchObject({ upstreams: ["owl"], findings: [] });
  expect((await workspace.run("check")).exit).toBe(0);
});

it("diff renders a chart that has all the forms", async (context) => {
  const workspace = owlWith(TAKEN.join("\n"), {});
  workspace.env = { PATH: process.env.PATH, CHARTWRIGHT_HELM: await needProgram(context, "helm3") };
  const { files } = await workspace.run("check");
  for (const [path, text] of Object.entries(files))
    workspace.write({ [`new/${path}`]: text.replace("name: a }", "name: fox }") });
  const { stdout, stderr } = await workspace.runWithoutMirror("diff", "owl", "new/owl");
  expect(stdout).toContain("ConfigMap/a is renamed to fox");
  expect(stdout + stderr).not.toContain("not-rendered");
});

it.each([[{ image: "ghcr.io/acme/owl" }], [{ value: "values.yaml", path: "image.tag" }]])(
  "of a tag that is there twice, %j moves the last",
  async (target) => {
    const values = "image:\n  repository: ghcr.io/acme/owl\n  tag: 0.9.0\n  tag: 1.0.0\n";
    const files = { ...config({ owl: { updates: [target] } }), "values.yaml": values };
    const { changed } = await new Workspace(files, { owl: ["1.1.0"] }).run("bump");
    expect(changed).toEqual({ "values.yaml": values.replace("1.0.0", "1.1.0") });
  },
);

it("a config in these forms is read whole", async () => {
  const text =
    "upstreams:\n  owl: {\ngithub: acme/owl,\nupdates: [{ value: owl/values.yaml, path: image.tag }]\n}# c\n";
  expect((await owlWith("a: 1", { [CONFIG]: text }).run("bump")).stdout).toContain("1.0.0 → 1.1.0");
});

it.each(RARE)("the rare %j is refused with its line and the mend", (form, line, mend) => {
  expect(() => new YamlFile("a.yaml", `${form}\n`)).toThrow(
    expect.objectContaining({ line, message: expect.stringContaining(mend) }),
  );
});

it.each(RARE)("beside the rare %j, the config's other upstreams move", async (form, line, mend) => {
  const follow = (name) => ({ updates: [{ value: `${name}.yaml`, path: "tag" }] });
  const files = {
    ...config({ owl: follow("owl"), elk: follow("elk") }),
    "owl.yaml": `${form}\ntag: 1.0.0\n`,
    "elk.yaml": "tag: 1.0.0\n",
  };
  const workspace = new Workspace(files, { owl: ["1.1.0"], elk: ["1.1.0"] });
  const { exit, changed, stderr } = await workspace.run("bump");
  expect([exit, changed]).toEqual([3, { "elk.yaml": "tag: 1.1.0\n" }]);
  expect(stderr).toContain(`owl is left as it is: owl.yaml:${line}:`);
  expect(stderr).toContain(mend);
  expectRefusal(await workspace.run("bump", "owl"), mend);
});

it.each(BROKEN)("bump refuses %j", async (form) => {
  expectRefusal(await owlWith(form).run("bump"), /values.yaml:\d: is not valid YAML/);
});

it.each([
  ["a quote that is left open", 'a: "x\nb: 1\nc: "y"\n', 1],
  ["a mistake after a form that Helm takes", 'a: "x\ny"\nb: 1\nc: d: e\n', 4],
])("%s is named at its own line", (_name, text, line) => {
  expect(() => new YamlFile("a.yaml", text)).toThrow(expect.objectContaining({ line }));
});

it("the limit on nesting holds for these forms", () => {
  expect(() => new YamlFile("a.yaml", `a: ${"[\n".repeat(101)}${"]\n".repeat(101)}`)).toThrow(
    "100 levels",
  );
});

it("a block keeps a comment that touches its header", () => {
  const text = "a: |# c\n  x\n";
  const edit = setLiteralBlock(new YamlFile("a.yaml", text).root.get("a"), "z", 2);
  expect(applyEdits(text, [edit], "a.yaml")).toBe("a: | # c\n  z\n");
});

it("a key that is there twice is not removed, since the first would count", () => {
  expect(() => removeEntry(new YamlFile("a.yaml", "a: 1\na: 2\n").root.get("a"))).toThrow("twice");
});
