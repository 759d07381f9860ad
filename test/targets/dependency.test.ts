import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { readArchive } from "../../src/charts/archive.ts";
import { DiskTree } from "../../src/cli/disk-tree.ts";
import { dependency } from "../../src/targets/dependency/target.ts";
import { chartArchive, startHelmRepository } from "../support/helm-repository.ts";
import { needProgram } from "../support/programs.ts";
import { config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const URL = "https://charts.test";
const updates = [{ dependency: "app" }];
const OWL = { helm: URL, chart: "owl", updates };
const OLD_ARCHIVE = { "app/charts/owl-1.2.0.tgz": "" };

const entry = (version: string, repository = URL, name = "owl"): string =>
  `- name: ${name}\n  version: "${version}"\n  repository: "${repository}"\n`;
const chart = (entries: string, version = "0.1.0"): string =>
  `apiVersion: v2\nname: app\nversion: ${version}\ndependencies:\n${entries}`;
const lock = (entries: string): Files => ({
  "app/Chart.lock": `dependencies:\n${entries}digest: sha256:0\ngenerated: "2020-01-01T00:00:00Z"\n`,
});
const versionsIn = (text = ""): string[] =>
  parse(text).dependencies.map(({ version }: { version: string }) => version);

function parent(entries: string, tag: string, files: Files = {}, owl: object = OWL): Workspace {
  const assets = { "owl.tgz": chartArchive("owl", tag.replace("_", "+")) };
  const all = { ...config({ owl }), "app/Chart.yaml": chart(entries), ...files };
  return new Workspace(all, { owl: { [tag]: { assets } } });
}

describe("a pin", () => {
  it.for([
    ["1.2.0", "1.3.1", "1.3.1"],
    ["=1.2.0", "1.3.1", "=1.3.1"],
    ["1.2.0", "v1.3.1", "1.3.1"],
    ["v1.2.0", "v1.3.1", "v1.3.1"],
    ["1.2.0+up2.9.0", "1.2.0+up2.10.0", "1.2.0+up2.10.0"],
    ["1.2.*", "1.3.1", "1.3.*"],
    ["1.2", "1.3.1", "1.3"],
    ["~1.2.0", "1.3.1", "~1.3.1"],
    ["~1.2.0", "1.2.5", "~1.2.0"],
    ["1.x.x", "2.1.0", "2.x.x"],
    ["*", "2.1.0", "*"],
    [">=1.0.0, <2.0.0", "2.1.0", ">=2.1.0, <3.0.0"],
    [">= 1.2.0-0 < 1.3.0-0", "1.4.1", ">= 1.4.1-0 < 1.5.0-0"],
  ] as const)("of %s takes %s as %s, and so does the lock", async ([pin, tag, next]) => {
    const { changed } = await parent(entry(pin), tag, lock(entry("1.2.0"))).run("bump");
    expect(changed["app/Chart.yaml"]).toBe(chart(entry(next), "0.1.1"));
    expect(versionsIn(changed["app/Chart.lock"])).toEqual([tag]);
  });

  it.for([
    ["1.2.*", "1.2.5", {}],
    ["*", "1.2.5", {}],
    ["^2.0.0", "1.2.5", {}],
    ["1.2.*", "1.2.5", lock(entry("1.2.5"))],
    ["1.2.*", "1.2.5", lock(entry("1.2.7"))],
  ] as const)("of %s has nothing to do for %s (%#)", async ([pin, tag, files]) => {
    expect(await parent(entry(pin), tag, files).run("bump")).toMatchObject({
      exit: 0,
      changed: {},
    });
  });

  it("in a registry gets its exact build, with + for _", async () => {
    const at = (version: string): string => entry(version, "oci://r.test/charts/");
    const owl = { oci: "r.test/charts/owl", updates };
    const { changed } = await parent(at("7.0.0+up2.9.0"), "7.0.0_up2.10.0", {}, owl).run("bump");
    expect(changed).toEqual({ "app/Chart.yaml": chart(at("7.0.0+up2.10.0"), "0.1.1") });
  });

  it("moves under each alias, and not for a namesake from elsewhere", async () => {
    const entries = (version: string, named = "@stable"): string =>
      `${entry(version, `${URL}/`)}${entry("1.2.0", "https://b.test")}${entry(version, named)}  alias: b\n`;
    const { files } = await parent(entries("1.2.0"), "1.3.0", lock(entries("1.2.0", URL))).run(
      "bump",
    );
    expect(files["app/Chart.yaml"]).toBe(chart(entries("1.3.0"), "0.1.1"));
    expect(versionsIn(files["app/Chart.lock"])).toEqual(["1.3.0", "1.2.0", "1.3.0"]);
  });

  it.for(["1.2.0", "1.x"])("of %s has its committed archive replaced", async (pin) => {
    const files = { ...OLD_ARCHIVE, "app/charts/owl-crds-1.2.0.tgz": "" };
    const { changed } = await parent(entry(pin), "1.3.0", files).run("bump");
    expect(changed).toStrictEqual({
      "app/Chart.yaml": chart(entry(pin.replace("2", "3")), "0.1.1"),
      "app/charts/owl-1.2.0.tgz": undefined,
      "app/charts/owl-1.3.0.tgz": chartArchive("owl", "1.3.0").toString(),
    });
  });

  it.for<[string, Files, string]>([
    [entry("1.2.0", "https://b.test"), {}, "it has: owl from https://b.test"],
    [entry("latest"), {}, 'Chart.yaml:6: owl has the version "latest"'],
    [entry(">=1.0.0 <=1.2.5"), {}, "leaves out its new version 1.3.0"],
    [entry("1.2.0"), lock(entry("1.0.0", URL, "other")), "Chart.lock: is out of step"],
    [entry("1.2.0"), { "app/charts/owl/Chart.yaml": "version: 1.2.0" }, "would keep owl at 1.2.0"],
    [
      entry("1.2.0"),
      { ...OLD_ARCHIVE, "../mirror/owl/1.4.0/release.json": "{}" },
      "no chart archive",
    ],
    [
      entry("1.2.0"),
      { ...OLD_ARCHIVE, "../mirror/owl/1.4.0/assets/a.tgz": chartArchive("owl", "1.0.0") },
      "holds owl 1.0.0",
    ],
  ])("is refused (%#)", async ([entries, files, cause]) => {
    expectRefusal(await parent(entries, "1.3.0", files).run("bump"), cause);
  });
});

it("discovers what charts depend on, but not what copies of others' charts do", async () => {
  const { root } = new Workspace({
    "app/Chart.yaml": chart(
      entry("1.x") +
        entry("1.x") +
        entry("1.x", "oci://r.test/c", "a") +
        entry("1.x", "@x", "b") +
        entry("1.x", "file://../c", "c") +
        entry("1.x", URL, "d"),
    ),
    "app/charts/d/Chart.yaml": chart(entry("1.x", URL, "inner")),
    "broken/Chart.yaml": "dependencies: [",
  });
  const at = { update: { dependency: "app" }, file: "app/Chart.yaml" };
  expect(await dependency.discover?.(new DiskTree(root))).toMatchObject([
    { ...at, name: "owl", line: 6, origin: { kind: "helm", repository: URL, chart: "owl" } },
    { ...at, name: "owl", line: 9 },
    { ...at, name: "a", origin: { kind: "oci", repository: "r.test/c/a" } },
    { ...at, name: "b", skipReason: expect.stringContaining("@x") },
    { name: "d", origin: expect.anything(), update: { vendor: "app/charts/d" } },
    { name: "inner", ignoreReason: expect.stringContaining("someone else's chart") },
  ]);
});

it.for(["helm3", "helm4"] as const)(
  "%s accepts the locks and archives of a chart and of its parents",
  { timeout: 60_000 },
  async (name, test) => {
    const program = await needProgram(test, name);
    const { url } = await startHelmRepository({
      owl: ["1.2.0", "2.1.0"],
      elk: ["v1.0.0", "v1.1.0"],
    });
    const imports = ["data", { parent: "p", child: "c" }];
    const dependencies = [
      { name: "owl", version: ">=1.0.0 <2.0.0", repository: url, condition: "a.on,b.on" },
      { name: "elk", version: "~1.0.0", repository: "@stable", tags: ["x&y"], enabled: true },
      { name: "owl", version: "1.2.0", repository: url, alias: "b", "import-values": imports },
    ];
    const workspace = new Workspace({
      ...config({ owl: { ...OWL, helm: url }, elk: { helm: url, chart: "elk", updates } }),
      "app/Chart.yaml": chart(stringify(dependencies)),
      "app/.helmignore": "*.bak\n",
      "app/notes.bak": "",
      "site/Chart.yaml": chart(entry("0.1.0", "file://../app", "app")).replace("app", "site"),
      "all/Chart.yaml": chart(entry("~0.1.0", "file://../site", "site")).replace("app", "all"),
    });
    const { root, folder } = workspace;
    const helm = (...args: string[]) =>
      promisify(execFile)(program, args, {
        cwd: root,
        env: { PATH: process.env.PATH, HOME: folder },
      });
    await helm("repo", "add", "stable", url);
    for (const one of ["app", "site", "all"]) await helm("dependency", "update", one);

    const { files, stderr } = await workspace.runWithoutMirror("bump");
    expect(versionsIn(files["app/Chart.lock"]), stderr).toEqual(["2.1.0", "v1.1.0", "2.1.0"]);
    const archive = "all/charts/site-0.1.1.tgz";
    const site = await readArchive(readFileSync(join(root, archive)), archive);
    const app = await readArchive(site.get("charts/app-0.1.1.tgz")?.bytes ?? Buffer.of(), "app");
    expect([...app.keys()].join(" ")).toBe(
      "Chart.yaml .helmignore Chart.lock charts/elk-v1.1.0.tgz charts/owl-2.1.0.tgz",
    );
    await helm("template", "all");
    for (const one of ["app", "site", "all"]) await helm("dependency", "build", one);
    const again = await workspace.runWithoutMirror("bump");
    expect([again.changed, Object.keys(again.files).sort()]).toEqual([
      {},
      Object.keys(files).sort(),
    ]);
  },
);
