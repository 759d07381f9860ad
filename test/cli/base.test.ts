import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { CONFIG, config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const chart = (folder: string, version: string, rest = ""): Files => ({
  [`${folder}/Chart.yaml`]: `#!BuildTag: acme/chart:${version.replace("+", "_")}\nname: ${folder.split("/").at(-1)}\nversion: ${version}\n${rest}`,
});
const OWL = { ...chart("owl", "1.0.0"), "owl/values.yaml": "tag: 2.0.0\n" };
const EDIT = { "owl/values.yaml": "tag: 2.1.0\n" };
const uses = (pin: string): string =>
  `dependencies:\n- { name: owl, version: "${pin}", repository: "file://../owl" }\n`;
const UNBUMPED = config({
  owl: { bump: "none", updates: [{ value: "owl/values.yaml", path: "tag" }] },
});

class Clone extends Workspace {
  /** On a branch of `main`, with the change not yet committed. */
  constructor(base: Files, change: Files = {}) {
    super({ ...OWL, ...base });
    this.git("init", "--initial-branch=main");
    this.commit();
    this.git("switch", "-c", "work");
    this.write(change);
  }

  git(...args: string[]): void {
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd: this.root,
      env: { PATH: process.env.PATH },
      stdio: "pipe",
    });
  }

  commit(): void {
    this.git("add", ".");
    this.git("commit", "-m", "Change");
  }

  async found(): Promise<string[]> {
    const { json } = await this.json("check", "--base", "main");
    return json.findings.map(({ rule, file }) => `${rule} ${file}`);
  }

  async raised(): Promise<string[] | undefined> {
    const { json } = await this.json("fix", "--base", "main");
    expect(await this.found()).toStrictEqual([]);
    expect((await this.run("fix", "--base", "main")).changed).toStrictEqual({});
    return json.charts?.map(({ path, to }) => `${path} ${to}`);
  }
}

describe("--base", () => {
  // biome-ignore format: a table
  it.each<[string, Files, Files, string, string[]]>([
    ["an edit", {}, EDIT, "owl", ["owl 1.0.1"]],
    ["a new file", {}, { "owl/templates/ä b.yaml": "" }, "owl", ["owl 1.0.1"]],
    ["a lowered version", {}, chart("owl", "0.9.0"), "owl", ["owl 1.0.1"]],
    ["a new +up alone", chart("owl", "1.0.0+up2.0.0"), chart("owl", "1.0.0+up2.1.0"), "owl", ["owl 1.0.1+up2.1.0"]],
    ["an edit at the config's level", { [CONFIG]: "charts: { owl: { bump: minor } }" }, EDIT, "owl", ["owl 1.1.0"]],
    ["an edit to a subchart", chart("owl/charts/sub", "0.1.0"), { "owl/charts/sub/a": "" }, "owl/charts/sub", ["owl 1.0.1", "owl/charts/sub 0.1.1"]],
    ["an edit to a vendored chart's subchart", { ...chart("owl", "1.0.0+up2.0.0"), ...chart("owl/charts/sub", "0.1.0") }, { "owl/charts/sub/a": "" }, "owl", ["owl 1.0.1+up2.0.0"]],
    ["a raised local dependency", chart("elk", "3.0.0", uses("1.0.0")), chart("owl", "1.1.0"), "elk", ["elk 3.0.1", "owl 1.1.0"]],
    ["an edit beside a `bump: none` upstream's", UNBUMPED, { ...EDIT, "owl/templates/a.yaml": "" }, "owl", ["owl 1.0.1"]],
  ])("asks for a bump after %s, which fix gives once", async (_name, base, change, folder, raised) => {
    const clone = new Clone(base, change);
    expect(await clone.found()).toStrictEqual([`version-not-bumped ${folder}/Chart.yaml`]);
    expect(await clone.raised()).toStrictEqual(raised);
  });

  // biome-ignore format: a table
  it.each<[string, Files, Files]>([
    ["a raised chart", {}, { ...EDIT, ...chart("owl", "1.0.1-rc.1") }],
    ["a new chart", {}, chart("elk", "0.1.0")],
    ["a placeholder", chart("owl", "0.0.0"), EDIT],
    ["a comment in Chart.yaml", {}, chart("owl", "1.0.0", "# A note\n")],
    ["a file that .helmignore leaves out", { "owl/.helmignore": "ci/\n" }, { "owl/ci/a.yaml": "" }],
    ["a file that git ignores", { ".gitignore": "*.tgz\n" }, { "owl/charts/a-1.0.0.tgz": "" }],
    ["a chart with `bump: none`", { [CONFIG]: "charts: { owl: { bump: none } }" }, EDIT],
    ["an upstream with `bump: none`", UNBUMPED, { ...EDIT, "owl/README.md": "2.1.0" }],
  ])("asks for none after %s", async (_name, base, change) => {
    const clone = new Clone(base, change);
    expect(await clone.found()).toStrictEqual([]);
    expect((await clone.run("fix", "--base", "main")).changed).toStrictEqual({});
  });

  it("counts a removed file", async () => {
    const clone = new Clone({});
    rmSync(join(clone.root, "owl/values.yaml"));
    expect(await clone.raised()).toStrictEqual(["owl 1.0.1"]);
  });

  it("blames the branch only for its own changes, but wants more than the base has now", async () => {
    const clone = new Clone(chart("elk", "3.0.0"), { ...EDIT, ...chart("owl", "1.0.1") });
    clone.commit();
    clone.git("switch", "main");
    clone.write({ ...chart("owl", "1.0.1"), ...chart("elk", "3.1.0") });
    clone.commit();
    clone.git("switch", "work");
    expect(await clone.found()).toStrictEqual(["version-not-bumped owl/Chart.yaml"]);
    expect(await clone.raised()).toStrictEqual(["owl 1.0.2"]);
  });

  const tagged = (version: string, app: string, ...tags: string[]): Files => ({
    "owl/Chart.yaml": `#!BuildTag: ${tags.map((tag) => `owl:${tag}`).join(" ")}\nname: owl\nversion: ${version}\nappVersion: ${app}\n`,
  });
  // biome-ignore format: a table
  it.each<[string, Files, Files, Files]>([
    ["the appVersion", tagged("1.2.0", "3.0.0", "1.2.0", "3.0.0"), tagged("1.2.0", "3.1.0", "1.2.0", "3.0.0"), tagged("1.2.1", "3.1.0", "1.2.1", "3.1.0")],
    ["the version, where both were one", tagged("1.0.0", "1.0.0", "1.0.0"), tagged("1.0.1", "1.0.0", "1.0.0"), tagged("1.0.1", "1.0.0", "1.0.1")],
  ])("keeps a BuildTag that followed %s with it", async (_name, base, change, mended) => {
    const clone = new Clone(base, change);
    expect(await clone.found()).toContain("buildtag-mismatch owl/Chart.yaml");
    expect((await clone.run("fix", "--base", "main")).changed).toStrictEqual(mended);
    expect(await clone.found()).toStrictEqual([]);
  });

  it.each(["mian", "--output=x", "main\nmain", "main; true", ""])(
    "refuses the ref %j",
    async (ref) => {
      expectRefusal(
        await new Clone({}, EDIT).run("fix", `--base=${ref}`),
        /--base ".*" (is not|names no)/,
        2,
      );
    },
  );

  it("says so outside a repository", async () => {
    expectRefusal(
      await new Workspace(OWL).run("check", "--base", "main"),
      "needs a git repository",
      2,
    );
  });
});
