import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { painter } from "../../src/cli/context.ts";
import { CONFIG, config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const CHART = "name: owl\nversion: 0.1.0\nappVersion: v1.0.0\n";
const NOTES = { text: "my notes.txt", match: "owl {{tag}}" };

function owlChart(files: Files = {}, ...more: object[]): Workspace {
  const owl = { updates: [{ appVersion: "owl" }, ...more] };
  return new Workspace(
    { ...config({ owl }), "owl/Chart.yaml": CHART, ...files },
    { owl: ["v1.1.0"] },
  );
}

describe("bump", () => {
  it("says what it wrote, and then that nothing is left", async () => {
    const workspace = owlChart();
    expect(await workspace.run("bump")).toMatchObject({
      exit: 0,
      stdout: "owl: v1.0.0 → v1.1.0\nchart owl: 0.1.0 → 0.1.1\nWrote 1 file.\n",
      stderr: "",
    });
    expect(await workspace.run("bump")).toMatchObject({ exit: 0, stdout: "Nothing to change.\n" });
  });
});

describe("--dry-run", () => {
  it("prints a unified diff, and writes nothing", async () => {
    const { exit, stdout, changed } = await owlChart().run("bump", "--dry-run");
    expect([exit, changed]).toStrictEqual([0, {}]);
    expect(stdout.split("\n")).toEqual([
      "--- a/owl/Chart.yaml",
      "+++ b/owl/Chart.yaml",
      "@@ -1,3 +1,3 @@",
      " name: owl",
      "-version: 0.1.0",
      "-appVersion: v1.0.0",
      "+version: 0.1.1",
      "+appVersion: v1.1.0",
      "",
      "owl: v1.0.0 → v1.1.0",
      "chart owl: 0.1.0 → 0.1.1",
      "Would write 1 file.",
      "",
    ]);
  });

  it("colours the diff, and lets no file drive the terminal", async () => {
    const workspace = owlChart({ "my notes.txt": "\x1b[2J\nowl v1.0.0\n" }, NOTES);
    workspace.env = { FORCE_COLOR: "1" };
    const lines = (await workspace.run("bump", "--dry-run")).stdout.split("\n");
    expect(lines.slice(0, 6)).toEqual([
      "\x1b[1m--- a/my notes.txt\x1b[22m",
      "\x1b[1m+++ b/my notes.txt\x1b[22m",
      "\x1b[36m@@ -1,2 +1,2 @@\x1b[39m",
      " \uFFFD[2J",
      "\x1b[31m-owl v1.0.0\x1b[39m",
      "\x1b[32m+owl v1.1.0\x1b[39m",
    ]);
  });

  it.for([
    [true, {}, true],
    [false, {}, false],
    [true, { NO_COLOR: "1" }, false],
    [true, { TERM: "dumb" }, false],
    [true, { FORCE_COLOR: "0" }, false],
  ] as const)("with a terminal %s and %j, colour is %s", ([isTTY, env, coloured]) => {
    expect(painter({ isTTY, write() {} }, env)("red", "a") !== "a").toBe(coloured);
  });

  it.for(["\uFEFFa\r\nowl v1.0.0\r\n", "owl v1.0.0", "\f\x1b\nowl v1.0.0\n"])(
    "gives in JSON a patch that git applies to the same effect: %j",
    async (text) => {
      const make = () => owlChart({ "my notes.txt": text }, NOTES);
      const workspace = make();
      workspace.env = { FORCE_COLOR: "1" };
      const { json } = await workspace.json("bump", "--dry-run");
      expect(json.written).toBe(false);
      const input = String(json.diff);
      execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: workspace.root, input });
      const { files } = await workspace.run("bump", "--dry-run");
      expect(files).toEqual((await make().run("bump")).files);
    },
  );
});

describe("--json", () => {
  it("prints the result alone", async () => {
    const { json, stderr } = await owlChart().json("bump");
    expect(stderr).toBe("");
    expect(json).toEqual({
      moves: [{ upstream: "owl", from: "v1.0.0", to: "v1.1.0" }],
      charts: [{ path: "owl", name: "owl", from: "0.1.0", to: "0.1.1" }],
      files: [{ path: "owl/Chart.yaml", status: "changed" }],
      written: true,
      findings: [],
    });
  });

  it("says that a command is missing", async () => {
    const { exit, json } = await owlChart().json();
    expect([exit, json.findings[0]?.message]).toEqual([2, "Name a command; --help lists them."]);
  });
});

describe("exit status", () => {
  it.for<[string, Files, number, string, string]>([
    ["bump owl@v9.0.0", {}, 1, "release-missing", "its newest are v1.1.0"],
    ["bump", { "owl/Chart.yaml": "name: [" }, 1, "file-invalid", "owl/Chart.yaml:1"],
    ["bump own", {}, 2, "wrong-call", "Did you mean owl?"],
    ["bump owl@", {}, 2, "wrong-call", "needs a tag"],
    ["bump owl owl@v1.1.0", {}, 2, "wrong-call", "named twice"],
    ["bump --dryrun", {}, 2, "wrong-call", "--dry-run"],
    ["bumb", {}, 2, "wrong-call", "unknown command"],
    ["bump", { [CONFIG]: "upstream: {}" }, 2, "config-invalid", "Did you mean upstreams?"],
  ])("%s with %j is %i, in text and in JSON", async ([call, files, exit, rule, cause]) => {
    const workspace = owlChart(files);
    const text = await workspace.run(...call.split(" "));
    expectRefusal(text, cause, exit);
    expect(text.stdout).toBe("");
    const run = await workspace.json(...call.split(" "));
    expectRefusal(run, cause, exit);
    expect(run.json.findings).toMatchObject([{ rule, severity: "error" }]);
  });

  it("is 2 with no such mirror", async () => {
    expectRefusal(await owlChart().runWithoutMirror("bump", "--mirror", "no"), "not a folder", 2);
  });

  it("is 3 when the rest is written but a person is needed", async () => {
    const secret = "owl: v1.0.0\nsops:\n  mac: ENC[AES256_GCM,data:a,type:str]\n  version: 3.9.0\n";
    const workspace = owlChart({ "secret.yaml": secret }, { value: "secret.yaml", path: "owl" });
    const { exit, stderr, changed } = await workspace.run("bump");
    expect([exit, Object.keys(changed)]).toEqual([3, ["owl/Chart.yaml"]]);
    expect(stderr).toMatch(/^warning secret.yaml: .*sops set.*\[sops-encrypted\]/);
  });
});
