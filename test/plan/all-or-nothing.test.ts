import { chmodSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const SOUND = { value: "owl/values.yaml", path: "tag" };
const FILES = { "owl/values.yaml": "tag: 1.0.0\n", "owl/Chart.yaml": "version: 0.1.0\n" };
const OTHER = { value: "other.yaml", path: "tag" };

/** A repository with one sound target, which must not be written if the other fails. */
function beside(target: object, files: Files = {}, rest: object = {}): Workspace {
  return new Workspace(
    { ...config({ owl: { updates: [SOUND, target] } }, rest), ...FILES, ...files },
    { owl: { "1.1.0": { assets: { "metadata.yaml": "", "core.yaml": "" } } } },
  );
}

describe("a plan", () => {
  const provider =
    "kind: ConfigMap\nmetadata: { name: 1.0.0 }\ndata:\n  components:\n  metadata:\n";

  it.each<[string, object, Files, string]>([
    ["broken YAML", OTHER, { "other.yaml": "a: 1\n\tb: 2\n" }, "other.yaml:2: is not valid YAML"],
    ["a broken chart", SOUND, { "owl/Chart.yaml": "a: [" }, "owl/Chart.yaml:1: is not valid YAML"],
    ["UTF-16", OTHER, { "other.yaml": Buffer.from("\uFEFFa: 1", "utf16le") }, "is not UTF-8"],
    ["a missing file", OTHER, {}, "other.yaml: there is no such file"],
    ["a folder for a file", { ...OTHER, value: "owl" }, {}, "owl: there is no such file"],
    ["a missing chart", { appVersion: "lark" }, {}, "lark/Chart.yaml: there is no such file"],
    ["a missing value", OTHER, { "other.yaml": "a: 1\n" }, "other.yaml: has no value at tag"],
    ["an unused image", { image: "acme/lark" }, {}, "names the image acme/lark"],
    [
      "a missing asset",
      { provider: "p.yaml", asset: "owl-{{version}}.yaml" },
      { "p.yaml": provider },
      "p.yaml:2: release 1.1.0 of owl has no asset owl-1.1.0.yaml; it has: core.yaml, metadata.yaml",
    ],
  ])("writes nothing, and names the cause, for %s", async (_what, target, files, cause) => {
    expectRefusal(await beside(target, files).run("bump"), cause);
  });

  it.each(["../outside.yaml", "owl/../../outside.yaml", "/outside.yaml", "C:\\a", ".git/config"])(
    "is never made for the path %s",
    async (value) => {
      const run = await beside({ ...OTHER, value }).run("bump");
      expectRefusal(run, "expected a path that stays inside the repository", 2);
    },
  );

  it.each([
    ["other.yaml", "outside/other.yaml", "other.yaml"],
    ["linked", "outside", "linked/other.yaml"],
  ])("does not follow the link %s out of the repository", async (link, real, value) => {
    const workspace = beside({ ...OTHER, value });
    const outside = join(workspace.folder, "outside/other.yaml");
    mkdirSync(join(workspace.folder, "outside"));
    writeFileSync(outside, "tag: 1.0.0\n");
    symlinkSync(join(workspace.folder, real), join(workspace.root, link));
    expectRefusal(await workspace.run("bump"), `${link} is a symbolic link`);
    expect(readFileSync(outside, "utf8")).toBe("tag: 1.0.0\n");
  });

  it("cannot reach a file that `ignore` hides", async () => {
    const workspace = beside(OTHER, { "other.yaml": "tag: 1.0.0\n" }, { ignore: ["other.*"] });
    expectRefusal(await workspace.run("bump"), "or `ignore` hides it");
  });

  it("fails when two targets edit the same text differently", async () => {
    const files = {
      ...config({ owl: { updates: [SOUND] }, lark: { updates: [SOUND] } }),
      ...FILES,
    };
    const run = await new Workspace(files, { owl: ["1.1.0"], lark: ["1.2.0"] }).run("bump");
    expectRefusal(run, "owl/values.yaml:1: two targets edit the same text differently");
  });

  it("makes an edit once when two targets agree on it, and keeps the file's mode", async () => {
    const workspace = beside({ text: "owl/values.yaml", match: "tag: {{version}}" });
    chmodSync(join(workspace.root, "owl/values.yaml"), 0o750);
    expect((await workspace.run("bump")).changed).toEqual({
      "owl/values.yaml": "tag: 1.1.0\n",
      "owl/Chart.yaml": "version: 0.1.1\n",
    });
    expect(statSync(join(workspace.root, "owl/values.yaml")).mode & 0o777).toBe(0o750);
  });
});
