import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { packArchive, readArchive } from "../../src/charts/archive.ts";
import { DiskTree } from "../../src/cli/disk-tree.ts";
import { requireConfig } from "../../src/cli/workspace.ts";
import { choose } from "../../src/plan/choose.ts";
import { PlanContext } from "../../src/plan/context.ts";
import { planOnBranch, planVersions } from "../../src/plan/on-branch.ts";
import { applyPatch, readPatch, writePatch } from "../../src/text/unified-diff.ts";
import { mirror } from "../../src/upstreams/mirror.ts";
import { needProgram } from "../support/programs.ts";
import { config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

type Texts = Record<string, string>;

const PACKAGE = "p/package.yaml";
const CHANGES = "p/generated-changes";
const PATCH = `${CHANGES}/patch/values.yaml.patch`;
const VALUES = "a: 1\nb: 2\nc: 3\nd: 4\npin: v1.0.0\nimage: ghcr.io/acme/pin:v1.0.0\n";
const PIN = { value: "p/charts/values.yaml", path: "pin" };
const url = (version: string): string =>
  `url: https://github.com/acme/owl/releases/download/v${version}/owl-${version}.tgz\n`;
const patch = (path: string, hunks: string): string =>
  `--- charts-original/${path}\n+++ charts/${path}\n${hunks}`;
const OURS = patch("values.yaml", "@@ -1,4 +1,4 @@\n-a: 1\n+a: ours\n b: 2\n c: 3\n d: 4\n");

interface Setting {
  files?: Files;
  old?: Texts;
  next?: Texts;
  origin?: object;
  pin?: object;
}

function release(version: string, own: Texts = {}): { assets: Files; source: Files } {
  const chart = `# Dropped\nversion: "${version}"\nname: owl\napiVersion: v2\n`;
  const files = Object.entries({ "Chart.yaml": chart, "values.yaml": VALUES, ...own });
  const packed = new Map(
    files.map(([path, text]) => [path, { bytes: Buffer.from(text), executable: false }]),
  );
  return {
    assets: { [`owl-${version}.tgz`]: packArchive("owl", packed) },
    source: Object.fromEntries(files.map(([path, text]) => [`chart/${path}`, text])),
  };
}

function packaged({ files, old, next = old, origin, pin = PIN }: Setting = {}): Workspace {
  const v = origin ? "" : "v";
  return new Workspace(
    {
      ...config({ owl: { ...origin, updates: [{ package: "p" }] }, pin: { updates: [pin] } }),
      [PACKAGE]: `${url("1.0.0")}version: 0.8.0\n`,
      [PATCH]: OURS,
      ...files,
    },
    {
      owl: { [`${v}1.0.0`]: release("1.0.0", old), [`${v}1.1.0`]: release("1.1.0", next) },
      pin: ["v1.0.0", "v2.0.0"],
    },
  );
}

/** What GNU patch prints, and makes of a file. */
function gnuPatch(program: string, original: string, diff: string | Buffer, fuzz = 0): string[] {
  const { root } = new Workspace({ "values.yaml": original });
  const said = execFileSync(program, ["-p1", "-f", `-F${fuzz}`], { cwd: root, input: diff });
  return [said.toString(), readFileSync(join(root, "values.yaml"), "utf8")];
}

describe("a package that moves", () => {
  it.for([
    ["a release's asset", undefined, url("1.0.0")],
    [
      "a tag's archive",
      undefined,
      "url: https://github.com/acme/owl/archive/refs/tags/v1.0.0.tar.gz\nsubdirectory: chart\n",
    ],
    [
      "a git tag",
      undefined,
      "url: https://github.com/acme/owl.git\ncommit: v1.0.0\nsubdirectory: chart\n",
    ],
    [
      "a Helm repository",
      { helm: "https://charts.example", chart: "owl" },
      "url: https://charts.example/owl-1.0.0.tgz\n",
    ],
    ["a registry", { oci: "ghcr.io/acme/owl" }, "url: oci://ghcr.io/acme/owl:1.0.0\n"],
    ["a file saved on Windows", undefined, `\uFEFF# Ours\r\n${url("1.0.0").replace("\n", "\r\n")}`],
  ] as const)("follows %s, and leaves a patch that still fits", async ([, origin, source]) => {
    const files = { [PACKAGE]: `${source}version: 0.8.0\n`, [PATCH]: `A note.\n${OURS}` };
    const run = await packaged({ origin, files }).json("bump", "owl");
    expect(run.changed).toEqual({
      [PACKAGE]: `${source.replaceAll("1.0.0", "1.1.0")}version: 0.8.1\n`,
    });
    expect(run.json.charts).toEqual([{ path: "p", name: "p", from: "0.8.0", to: "0.8.1" }]);
  });

  it("moves a commit's id to that of the new tag", async () => {
    const [old, next] = ["a1".repeat(20), "b2".repeat(20)];
    const source = (id: string, version: string) =>
      `url: https://github.com/acme/owl.git\ncommit: ${id}\nsubdirectory: chart\nversion: ${version}\n`;
    const workspace = packaged({ files: { [PACKAGE]: source(old, "0.8.0"), [PATCH]: OURS } });
    workspace.publish({ owl: { "v1.0.0": { commit: old }, "v1.1.0": { commit: next } } });
    expect((await workspace.run("bump", "owl")).changed).toEqual({
      [PACKAGE]: source(next, "0.8.1"),
    });
    expect((await workspace.run("bump", "owl")).changed).toEqual({});
  });

  it("gets patches that GNU patch applies exactly, with another upstream's pin", async (context) => {
    const values = `top: 0\n${VALUES.replace("b: 2", "b: theirs").trimEnd()}`;
    const run = await packaged({ next: { "values.yaml": values } }).run("bump");
    expect(run.changed[PACKAGE]).toBe(`${url("1.1.0")}version: 0.8.1\n`);
    expect(gnuPatch(await needProgram(context, "patch"), values, run.changed[PATCH] ?? "")).toEqual(
      [
        "patching file values.yaml\n",
        values.replace("a: 1", "a: ours").replace("pin: v1", "pin: v2"),
      ],
    );
  });

  it.each([
    ["adopted", "a: ours", 0],
    ["overruled", "a: theirs", 3],
  ])("loses a patch that the upstream has %s", async (_how, line, exit) => {
    const run = await packaged({ next: { "values.yaml": VALUES.replace("a: 1", line) } }).run(
      "bump",
      "owl",
    );
    expect([run.exit, run.files[PATCH]]).toEqual([exit, undefined]);
    expect((run.stdout + run.stderr).includes("a: ours")).toBe(exit === 3);
  });

  it.each([
    ["with CRLF", OURS.replaceAll("\n", "\r\n")],
    [
      "by git",
      `diff --git a/values.yaml b/values.yaml\nindex 1a..2b 100644\n${OURS.replace("charts-original", "a").replace("charts", "b")}`,
    ],
    ["with timestamps", OURS.replaceAll(".yaml", ".yaml\t2025-01-01 10:00:00")],
  ])("reads a patch saved %s", async (_how, saved) => {
    const run = await packaged({ files: { [PATCH]: saved } }).run("bump", "owl");
    expect(Object.keys(run.changed)).toEqual([PACKAGE]);
  });

  it("carries exclusions and overlays", async () => {
    const files = {
      [`${CHANGES}/exclude/unwanted`]: "old\n",
      [`${CHANGES}/exclude/whole`]: "a\nb\nc\n",
      [`${CHANGES}/overlay/whole`]: "ours\nb\nc\n",
      [`${CHANGES}/overlay/own/Chart.yaml`]: "version: 1.0.0\n",
    };
    const old = { unwanted: "old\n", whole: "a\nb\nc\n" };
    const run = await packaged({ files, old, next: { unwanted: "new\n", whole: "a\nb\nd\n" } }).run(
      "bump",
      "owl",
    );
    expect(run.changed).toEqual({
      [PACKAGE]: `${url("1.1.0")}version: 0.8.1\n`,
      [`${CHANGES}/exclude/unwanted`]: "new\n",
      [`${CHANGES}/exclude/whole`]: "a\nb\nd\n",
      [`${CHANGES}/overlay/whole`]: "ours\nb\nd\n",
    });
  });

  it("patches Chart.yaml in its prepared form, and moves a dependency's url", async () => {
    const chart = (version: string): Texts => ({
      "Chart.yaml": `version: ${version}\nname: owl\napiVersion: v2\ndependencies:\n  - { name: db, version: ${version}, repository: "https://db.example" }\n`,
    });
    const diff = (version: string): string =>
      patch(
        "Chart.yaml",
        `@@ -3,5 +3,5 @@\n - name: db\n   repository: file://./charts/db\n   version: ${version}\n-name: owl\n+name: ours\n version: ${version}\n`,
      );
    const holding = (version: string): Texts => ({
      [`${CHANGES}/patch/Chart.yaml.patch`]: diff(version),
      [`${CHANGES}/dependencies/db/dependency.yaml`]: `url: https://db.example/db-${version}.tgz\n`,
    });
    const workspace = packaged({
      files: holding("1.0.0"),
      old: chart("1.0.0"),
      next: chart("1.1.0"),
    });
    expect(await workspace.run("bump", "owl")).toMatchObject({
      exit: 0,
      changed: holding("1.1.0"),
    });
  });

  it.each([
    [{ [PACKAGE]: "url: packages/other\n" }, "is not a release of owl"],
    [{ [PACKAGE]: url("1.0.0").replace("acme", "other") }, "is not a release of owl"],
    [{ [PACKAGE]: "url: https://github.com/acme/owl.git\n" }, "follows a branch"],
    [
      { [PACKAGE]: `url: https://github.com/acme/owl.git\ncommit: ${"a1".repeat(20)}\n` },
      "is an id",
    ],
    [{ [PACKAGE]: url("0.9.0") }, "the chart that its patches are for cannot be had"],
    [{ [PACKAGE]: `${url("1.0.0")}version: 1.0.0\npackageVersion: 1\n` }, "has both"],
    [{ [PACKAGE]: `${url("1.0.0")}workingDir: ../x\n` }, "workingDir"],
    [
      { [PACKAGE]: `${url("1.0.0")}additionalCharts:\n- upstreamOptions: { url: x }\n` },
      "a `workingDir` of its own",
    ],
    [{ [PATCH]: OURS.replace("-a: 1", "-a: 0") }, "does not apply to values.yaml"],
    [{ [PATCH]: OURS.replaceAll("values.yaml", "../x") }, "which is not in the chart"],
    [{ [PATCH]: OURS + OURS }, "changes one file"],
  ])("refuses %j", async (files, cause) => {
    expectRefusal(await packaged({ files }).run("bump", "owl"), cause);
  });
});

describe("another target", () => {
  const template = { "templates/pod.yaml": "image: ghcr.io/acme/pin:v1.0.0\n" };

  it("edits the overlay, and makes a patch for a file that had none", async () => {
    const files = { [`${CHANGES}/overlay/own.yaml`]: template["templates/pod.yaml"] };
    const run = await packaged({ files, old: template, pin: { image: "ghcr.io/acme/pin" } }).run(
      "bump",
      "pin",
    );
    expect(run.changed).toEqual({
      [PACKAGE]: `${url("1.0.0")}version: 0.8.1\n`,
      [PATCH]: expect.stringContaining("+image: ghcr.io/acme/pin:v2.0.0"),
      [`${CHANGES}/overlay/own.yaml`]: "image: ghcr.io/acme/pin:v2.0.0\n",
      [`${CHANGES}/patch/templates/pod.yaml.patch`]: patch(
        "templates/pod.yaml",
        "@@ -1 +1 @@\n-image: ghcr.io/acme/pin:v1.0.0\n+image: ghcr.io/acme/pin:v2.0.0\n",
      ),
    });
  });

  it("finds a file that only the upstream has by a glob", async () => {
    const pin = { image: "ghcr.io/acme/pin", in: "p/charts/templates" };
    const run = await packaged({ old: template, pin }).run("bump", "pin");
    expect(Object.keys(run.changed).sort()).toEqual([
      `${CHANGES}/patch/templates/pod.yaml.patch`,
      PACKAGE,
    ]);
  });

  it("does not fetch a package that it has no need of", async () => {
    const files = { ...template, [PACKAGE]: url("0.0.1") };
    const run = await packaged({ files, pin: { image: "ghcr.io/acme/pin", in: "templates" } }).run(
      "bump",
      "pin",
    );
    expect(Object.keys(run.changed)).toEqual(["templates/pod.yaml"]);
  });

  it("sees Chart.yaml as Helm writes it", async (context) => {
    const long = "word and  more ".repeat(14);
    const annotations = {
      a10: "true",
      a9: "1.10",
      "a/b": "x: y",
      aB: "l1\nl2\n",
      c: `${long}: it's`,
      d: `${long}🦉`,
      e: ">= 1",
    };
    const chart = {
      version: "1.0.0",
      name: "owl",
      apiVersion: "v2",
      appVersion: "1.0",
      unknown: 1,
      description: long.trim(),
      annotations,
      maintainers: [{ name: "Acme", email: "a@acme.example" }],
      keywords: ["no", "é"],
    };
    const old = { "Chart.yaml": JSON.stringify(chart) };
    const { root } = new Workspace({ "owl/Chart.yaml": old["Chart.yaml"] });
    execFileSync(await needProgram(context, "helm3"), ["package", "owl"], { cwd: root });
    const packed = await readArchive(readFileSync(join(root, "owl-1.0.0.tgz")), "owl");
    const files = { [PACKAGE]: `${url("1.0.0")}version: 0.8.0\nreplacePaths: [Chart.yaml]\n` };
    const run = await packaged({ old, files, pin: { appVersion: "p/charts" } }).run("bump", "pin");
    expect(run.changed[`${CHANGES}/exclude/Chart.yaml`]).toBe(
      packed.get("Chart.yaml")?.bytes.toString(),
    );
  });
});

describe("a package's version", () => {
  it.each([
    ["packageVersion: 01\n", "pin", "packageVersion: 02\n", "1.0.1", "1.0.2"],
    ["packageVersion: 7\n", "owl", "packageVersion: 1\n", "1.0.7", "1.1.1"],
    ["doNotRelease: false\n", "owl", "doNotRelease: false\n", "1.0.0", "1.1.0"],
  ])("with %j, when %s moves, has %j", async (before, name, after, from, to) => {
    const run = await packaged({ files: { [PACKAGE]: url("1.0.0") + before } }).json("bump", name);
    expect(run.changed[PACKAGE]).toBe(url(name === "owl" ? "1.1.0" : "1.0.0") + after);
    expect(run.json.charts).toMatchObject([{ from, to }]);
  });

  it.each([
    ["packageVersion: 1.5\n", "no number of two digits"],
    ["packageVersion: 98\n", "cannot pass 98"],
  ])("cannot be raised from %j", async (rest, cause) => {
    expectRefusal(
      await packaged({ files: { [PACKAGE]: url("1.0.0") + rest } }).run("bump", "pin"),
      cause,
    );
  });

  it.each([
    ["version: 0.8.0\n", { [PACKAGE]: "url: local\nversion: 0.8.1\n" }],
    ["", { "p/charts/Chart.yaml": "name: owl\nversion: 3.0.1\n" }],
  ])("of a local chart with %j moves in one place", async (rest, changed) => {
    const files = {
      ...config({ pin: { updates: [PIN] } }),
      [PACKAGE]: `url: local\n${rest}`,
      "p/charts/Chart.yaml": "name: owl\nversion: 3.0.0\n",
      "p/charts/values.yaml": "pin: v1.0.0\n",
    };
    const run = await packaged({ files }).json("bump");
    expect(run.changed).toEqual({ ...changed, "p/charts/values.yaml": "pin: v2.0.0\n" });
    expect(run.json.charts).toMatchObject([{ name: "owl" }]);
  });

  it.each([
    ["version: 0.8.0\n", "0.8.1"],
    ["packageVersion: 3\n", "1.0.4"],
  ])("is raised once on a branch, from the base's %j", async (rest, to) => {
    const files = { [PACKAGE]: url("1.0.0") + rest };
    const contextOf = async (workspace: Workspace): Promise<PlanContext> => {
      const tree = new DiskTree(workspace.root);
      return new PlanContext(tree, await requireConfig(tree), mirror(workspace.mirror));
    };
    const [base, branch] = [await contextOf(packaged({ files })), packaged({ files })];
    const byHand = await planVersions(base, await contextOf(branch), [PATCH]);
    expect(byHand).toMatchObject({ charts: [{ to }], changes: [{ path: PACKAGE }] });
    await branch.run("bump", "pin");
    const again = await planOnBranch(
      base,
      await contextOf(branch),
      await choose(base, [{ name: "pin" }]),
      { time: { now: new Date() } },
    );
    expect(again).toMatchObject({ charts: [{ to }], changes: [] });
  });
});

it("writes and applies seeded patches as GNU patch does", async (context) => {
  const program = await needProgram(context, "patch");
  let seed = 7;
  const below = (limit: number): number => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const edited = (text: string, odds: number): string =>
    text.replace(/.*\n/g, (line) => ["", `${line}new ${below(9)}\n`, "é\r\n"][below(odds)] ?? line);
  for (let round = 0; round < 60; round += 1) {
    const from = Array.from({ length: 2 + below(30) }, () => `line ${below(20)}\n`).join("");
    const to = `${edited(from, 20)}${below(3) === 0 ? "end" : ""}`;
    if (from === to) continue;
    const diff = writePatch(["a/values.yaml", "b/values.yaml"], Buffer.from(from), Buffer.from(to));
    expect(gnuPatch(program, from, diff)).toEqual(["patching file values.yaml\n", to]);
    const drifted = edited(from, 40);
    const ours = applyPatch(Buffer.from(drifted), readPatch(diff, "patch"));
    if (ours) expect(gnuPatch(program, drifted, diff, 2)[1]).toBe(ours.bytes.toString());
    else expect(() => gnuPatch(program, drifted, diff, 2)).toThrow();
  }
});
