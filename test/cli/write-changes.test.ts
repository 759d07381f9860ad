import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { writeChanges } from "../../src/cli/write-changes.ts";
import { CONFIG, config, expectRefusal, Workspace } from "../support/workspace.ts";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const OLD = {
  ...config({
    owl: {
      updates: [
        { value: "zoo/values.yaml", path: "owl" },
        { text: "zoo/templates/a.yaml", match: "owl {{tag}}" },
      ],
    },
    elk: { updates: [{ value: "zoo/values.yaml", path: "elk" }] },
  }),
  "zoo/Chart.yaml": "name: zoo\nversion: 0.1.0\n",
  "zoo/templates/a.yaml": "# owl v1.0.0\n",
  "zoo/values.yaml": `owl: v1.0.0\nelk: v1.0.0\n#${"-".repeat(5000)}\n`,
};
const NEW = Object.fromEntries(
  Object.entries(OLD).map(([path, text]) => [
    path,
    text.replace(/(owl:? v1).0/, "$1.1").replace("0.1.0", "0.1.1"),
  ]),
);
const zoo = (files = OLD) => new Workspace(files, { owl: ["v1.1.0"], elk: ["v1.1.0"] });
const filesOf = async (workspace) => (await workspace.run("--version")).files;

/** Runs the built command line, and `action` once, just before the first such call on such a path. */
function interrupted(workspace, [call, path], action, args = ["bump", "owl"]) {
  const hook = join(workspace.folder, "hook.cjs");
  writeFileSync(
    hook,
    `const fs = require("node:fs"), real = fs.${call};
    const run = (...args) => require("node:child_process").spawnSync(process.execPath, [process.argv[1], ...args, "--mirror", "../mirror"]);
    let done = false;
    fs.${call} = (...args) => {
      if (!done && args.some((arg) => ${path}.test(arg))) { done = true; ${action}; }
      return real(...args);
    };
    require("node:module").syncBuiltinESMExports();`,
  );
  const options = { cwd: workspace.root, env: {}, encoding: "utf8" } as const;
  return spawnSync(process.execPath, ["-r", hook, MAIN, ...args, "--mirror", "../mirror"], options);
}
const PLANNED = ["mkdirSync", /\.chartwright-/];
const STAGING = ["writeFileSync", /1\.new$/];
const HALF_WRITTEN = ["renameSync", /templates.a\.yaml$/];
const KILL = 'process.kill(process.pid, "SIGKILL")';

describe("a file that a person saves meanwhile", () => {
  it.each([
    ["after the plan", PLANNED],
    ["during the writing", HALF_WRITTEN],
  ])("is kept %s, and nothing is written", async (_when, moment) => {
    const workspace = zoo();
    const run = interrupted(workspace, moment, 'fs.appendFileSync("zoo/values.yaml", "a: 1\\n")');
    expect([run.status, run.stderr]).toEqual([
      1,
      expect.stringContaining("values.yaml: has changed since it was read"),
    ]);
    expect(await filesOf(workspace)).toEqual({
      ...OLD,
      "zoo/values.yaml": `${OLD["zoo/values.yaml"]}a: 1\n`,
    });
  });

  it("is not overwritten by init", async () => {
    const workspace = zoo({ ".github/a": "" });
    const run = interrupted(workspace, PLANNED, `fs.writeFileSync("${CONFIG}", "# mine")`, [
      "init",
    ]);
    expect([run.status, await filesOf(workspace)]).toEqual([
      1,
      { ".github/a": "", [CONFIG]: "# mine" },
    ]);
  });

  it("is not removed", () => {
    const { root } = zoo({ a: "mine" });
    const before = { bytes: Buffer.from("old"), executable: false };
    expect(() => writeChanges(root, [{ path: "a", before, after: undefined }])).toThrow(
      "has changed",
    );
    expect(readdirSync(root)).toEqual(["a"]);
  });
});

describe("of two runs at once", () => {
  it("the one with the stale plan refuses", async () => {
    const workspace = zoo();
    expect(interrupted(workspace, PLANNED, 'run("bump", "elk")').status).toBe(1);
    expect((await filesOf(workspace))["zoo/values.yaml"]).toMatch("owl: v1.0.0\nelk: v1.1.0");
  });

  it("the one that finds the other writing refuses", async () => {
    const workspace = zoo();
    const run = interrupted(workspace, HALF_WRITTEN, 'fs.writeSync(2, run("bump", "elk").stderr)');
    expect([run.status, run.stderr]).toEqual([
      0,
      expect.stringContaining("another run is writing"),
    ]);
    expect(await filesOf(workspace)).toEqual(NEW);
  });
});

it.each(["SIGINT", "SIGTERM", "SIGHUP"])("%s ends the run once all is written", async (signal) => {
  const workspace = zoo();
  const run = interrupted(workspace, HALF_WRITTEN, `process.kill(process.pid, "${signal}")`);
  expect([run.signal, await filesOf(workspace)]).toEqual([signal, NEW]);
});

describe("after SIGKILL", () => {
  it.each([
    ["staging", STAGING],
    ["writing", HALF_WRITTEN],
  ])("during the %s, the chart has no stray file and is raised once", async (_when, moment) => {
    const workspace = zoo();
    expect(interrupted(workspace, moment, KILL).signal).toBe("SIGKILL");
    const paths = Object.keys(await filesOf(workspace));
    expect(paths.filter((path) => !path.startsWith(".chartwright-"))).toEqual(Object.keys(OLD));
    expect((await workspace.run("bump", "owl")).files).toEqual(NEW);
  });

  it("fix puts the old files back", async () => {
    const workspace = zoo();
    interrupted(workspace, HALF_WRITTEN, KILL);
    expect((await workspace.run("fix")).files).toEqual(OLD);
  });

  it("a file that was edited since is named, and all stays", async () => {
    const workspace = zoo();
    interrupted(workspace, HALF_WRITTEN, KILL);
    workspace.write({ "zoo/Chart.yaml": "name: zoo\nversion: 0.2.0\n" });
    expectRefusal(await workspace.run("bump"), "zoo/Chart.yaml has changed since");
  });

  it("a journal that leads out of the repository is refused", async () => {
    const workspace = zoo();
    interrupted(workspace, HALF_WRITTEN, KILL);
    const list = join(workspace.root, readdirSync(workspace.root)[0], "journal.json");
    writeFileSync(list, readFileSync(list, "utf8").replace("zoo/", "../"));
    expectRefusal(await workspace.run("bump"), "journal.json cannot be read");
  });
});

const failure = (code) => `throw Object.assign(new Error("${code}"), { code: "${code}" })`;

it.each([
  ["the first file", ["writeFileSync", /\.gitignore$/]],
  ["a copy", STAGING],
  ["the journal", ["writeFileSync", /list$/]],
  ["a file's new name", HALF_WRITTEN],
])("a disk with no room for %s changes nothing", async (_what, moment) => {
  const workspace = zoo();
  const run = interrupted(workspace, moment, failure("ENOSPC"));
  expect([run.status, run.stderr]).toEqual([
    1,
    expect.stringMatching(/ENOSPC.*nothing was changed/),
  ]);
  expect([await filesOf(workspace), readdirSync(workspace.root)]).toEqual([
    OLD,
    [".github", "zoo"],
  ]);
});

it("a file on another mount is written too", async () => {
  const workspace = zoo();
  const run = interrupted(workspace, HALF_WRITTEN, failure("EXDEV"));
  expect([run.status, await filesOf(workspace)]).toEqual([0, NEW]);
});
