import { describe, expect, it } from "vitest";
import { config, expectRefusal, type Run, Workspace } from "../support/workspace.ts";

function bump(values: string, target: object = {}, tag = "v1.3.0"): Promise<Run> {
  const updates = [{ value: "values.yaml", path: "tag", ...target }];
  const files = { ...config({ owl: { updates } }), "values.yaml": values };
  return new Workspace(files, { owl: [tag] }).run("bump", `owl@${tag}`);
}

const DOCUMENTS = `kind: App
metadata: { name: owl }
tag: 1.0.0
---
kind: App
metadata: { name: lark }
tag: 1.1.0
---
kind: Job
metadata: { name: owl }
tag: 1.2.0
`;

describe("the value target", () => {
  it.each([
    ["2.9", "2.10", '"2.10"'],
    ["2.10", "2.1", '"2.1"'],
    ["abc1234", "0071234", '"0071234"'],
    ["0071234", "12e4567", '"12e4567"'],
    ["2024-01-15", "2024-02-01", '"2024-02-01"'],
    ["'2.9'", "2.10", "'2.10'"],
    ["v1.2.0", "1.3.0", "v1.3.0"],
    ["1.2.0-alpine", "v1.3.0", "1.3.0-alpine"],
    ["1.3.0-rc.1", "v1.3.0", "1.3.0"],
    ["1.3.0-BETA2", "v1.3.0", "1.3.0"],
    ["1.2.0-k3s1", "v1.3.0-k3s2", "1.3.0-k3s2"],
    ["7.0.0_up2.9.0", "7.0.0+up2.10.0", "7.0.0_up2.10.0"],
    ["7.0.0-ee_up2.9.0", "7.0.0+up2.10.0", "7.0.0-ee_up2.10.0"],
    ["!!str 1.2", "1.3.0", "!!str 1.3.0"],
    [">-\n  1.2.0", "1.3.0", ">-\n  1.3.0"],
    ["latest", "v1.3.0", "v1.3.0"],
    ["~", "v1.3.0", "v1.3.0"],
    ["", "v1.3.0", "v1.3.0"],
    ["# to be set", "v1.3.0", "v1.3.0 # to be set"],
    ["&own", "v1.3.0", "&own v1.3.0"],
  ])("rewrites %j for the release %s as %j", async (old, tag, next) => {
    const { changed } = await bump(`tag: ${old}\nother: 1\n`, {}, tag);
    expect(changed).toEqual({ "values.yaml": `tag: ${next}\nother: 1\n` });
  });

  it.each([
    ["an anchor and its alias", "tag", "tag: &v 1.2.0\nother: *v\n"],
    ["an alias, at its anchor", "tag", "base: &v 1.2.0\ntag: *v\n"],
    ["a merged map", "b.tag", "a: &a\n  tag: 1.2.0\nb:\n  <<: *a\n"],
    ["a list and a dotted key", 'a[1]["b.c"]', "a:\n- b.c: 1.1.0\n- b.c: 1.2.0\n"],
    ["a flow map", "a.tag", "a: {x: 1,tag: 1.2.0,y: [2]}\n"],
    ["a byte order mark", "tag", "\uFEFFtag: 1.2.0\nother: 1\n"],
    ["OBS macros", "tag", "version: %%MAJOR%%.0.1\ntag: 1.2.0\n"],
    [
      "documents, comments, trailing spaces, CRLF and no last line end",
      "tag",
      "# é 🦉\r\na: |\r\n  text  \r\n\r\n---\r\ntag:   1.2.0   # why\r\nb: 1",
    ],
  ])("changes only the version in a file with %s", async (_what, path, values) => {
    const { changed } = await bump(values, { path });
    expect(changed).toEqual({ "values.yaml": values.replace("1.2.0", "1.3.0") });
  });

  it.each([
    [{ kind: "Job" }, "1.2.0"],
    [{ name: "lark" }, "1.1.0"],
    [{ kind: "App", name: "owl" }, "1.0.0"],
  ])("picks the document by %j", async (target, old) => {
    const { changed } = await bump(DOCUMENTS, target);
    expect(changed).toEqual({ "values.yaml": DOCUMENTS.replace(old, "1.3.0") });
  });

  it.each([
    [DOCUMENTS, { kind: "App" }, "has tag in several documents (lines 3 and 7)"],
    [DOCUMENTS, { kind: "Job", name: "lark" }, "has no Job document named lark"],
    ["image:\n  tag: 1.2.0\n", { path: "image.tga" }, "Did you mean tag?"],
    ["", {}, "has no YAML document"],
    ["tag: { major: 1 }\n", {}, "values.yaml:1: tag is a map or list"],
    ["tag: stable\n", {}, 'tag is "stable", not a version'],
    ["tag: ^1.2.0\n", {}, 'tag is "^1.2.0", not a version'],
    ["tag: *gone\n", {}, "has no anchor for the alias *gone"],
  ])("refuses %j for the target %j", async (values, target, cause) => {
    expectRefusal(await bump(values, target), cause);
  });

  it.each(["v1.2.0", "ENC[AES256_GCM,data:x,type:str]"])(
    "leaves %s in a SOPS file alone, and gives the command",
    async (old) => {
      const run = await bump(`tag: ${old}\nsops:\n  mac: ENC[AES256_GCM,data:y]\n`);
      expect([run.exit, run.changed]).toEqual([3, {}]);
      expect(run.stderr).toContain(`sops set values.yaml '["tag"]' '"v1.3.0"'`);
    },
  );

  it("leaves a value that Flux's image automation writes", async () => {
    const run = await bump('tag: 1.2.0 # {"$imagepolicy": "flux-system:owl:tag"}\n');
    expect([run.exit, run.changed]).toEqual([0, {}]);
  });
});
