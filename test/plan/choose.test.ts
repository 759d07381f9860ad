import { describe, expect, it } from "vitest";
import { config, expectRefusal, type MirroredRelease, Workspace } from "../support/workspace.ts";

const follow = (...paths: string[]): object => ({
  updates: paths.map((path) => ({ value: "values.yaml", path })),
});

describe("choosing a release", () => {
  function holding(values: string[], tags: string[], settings: object = {}): Workspace {
    const paths = values.map((_value, index) => `v[${index}]`);
    const files = {
      ...config({ owl: { ...follow(...paths), ...settings } }),
      "values.yaml": `v: [${values}]`,
    };
    return new Workspace(files, { owl: tags });
  }

  it.each([
    ["the newest by version", ["1.2.0"], ["v1.9.0", "v1.10.0"], {}, "1.10.0"],
    ["no prerelease", ["6.2.0"], ["6.2.0", "6.3.0-rc.1", "6.3.0-Beta1"], {}, "6.2.0"],
    ["a prerelease in range", ["6.2.0"], ["6.3.0-rc.1"], { versions: ">=6.0.0-0" }, "6.3.0-rc.1"],
    ["the newest in range", ["7.6.3"], ["7.6.4", "8.0.0"], { versions: "7.6.x" }, "7.6.4"],
    ["no stray tag", ["3.0.0"], ["3.1.0", "20240101", "nightly"], {}, "3.1.0"],
    ["its own tags", ["1.0.0"], ["owl-1.1.0", "x-2.0.0"], { tag: "owl-{{version}}" }, "1.1.0"],
    ["nothing older", ["2.0.0"], ["1.9.0"], {}, "2.0.0"],
    ["nothing for a commit id", ["abc1234"], ["1.9.0"], {}, "abc1234"],
    ["the targets that lag", ["1.0.0", "1.2.0"], ["1.2.0"], {}, "1.2.0,1.2.0"],
    ["no target that is ahead", ["1.0.0", "9.0.0"], ["1.2.0"], {}, "1.2.0,9.0.0"],
  ])("takes %s", async (_what, values, tags, settings, next) => {
    const { exit, files } = await holding(values, tags, settings).run("bump");
    expect([exit, files["values.yaml"]]).toEqual([0, `v: [${next}]`]);
  });

  it("lowers a version only for a tag that a person names, with or without its v", async () => {
    const { json } = await holding(["2.0.0"], ["v1.9.0"]).json("bump", "owl@1.9.0");
    expect(json.moves).toEqual([{ upstream: "owl", from: "2.0.0", to: "v1.9.0" }]);
  });

  it("changes nothing the second time", async () => {
    const workspace = holding(["1.0.0"], ["1.1.0"]);
    workspace.write({ "Chart.yaml": "version: 0.1.0\n" });
    expect((await workspace.run("bump")).changed["Chart.yaml"]).toBe("version: 0.1.1\n");
    expect((await workspace.run("bump")).changed).toEqual({});
    expect((await workspace.run("bump", "owl@1.1.0")).stdout).toBe("Nothing to change.\n");
  });

  it("refuses a tag that was never published", async () => {
    const run = await holding(["1.0.0"], ["1.1.0"]).run("bump", "owl@1.2.0");
    expectRefusal(run, "has no release 1.2.0; its newest are 1.1.0");
  });
});

describe("an upstream that another pins", () => {
  const url = (tag: string): string => `url: https://github.com/acme/owl/releases/${tag}/a.yaml\n`;
  const pinning = (text: string): MirroredRelease => ({ source: { "pins.yaml": text } });
  const pinnedBy = { upstream: "nest", file: "pins.yaml" };

  function holding(owl: string, settings: object = {}, pins = url("v1.2.0")): Workspace {
    const files = {
      ...config({ nest: follow("nest"), owl: { ...follow("owl"), pinnedBy, ...settings } }),
      "values.yaml": `{ nest: 1.0.0, owl: ${owl} }`,
    };
    return new Workspace(files, {
      nest: { "1.0.0": pinning(url("v1.1.0")), "2.0.0": pinning(pins) },
      owl: ["v1.0.0", "v1.1.0", "v1.2.0", "v1.3.0", "v1.4.0"],
    });
  }

  it.each([
    ["moves with it", "1.1.0", {}, ["nest"], "2.0.0", "1.2.0"],
    ["goes no further than the pin", "1.1.0", {}, [], "2.0.0", "1.2.0"],
    ["stays if it is past the pin", "1.3.0", {}, ["nest"], "2.0.0", "1.3.0"],
    ["takes a tag that a person names", "1.1.0", {}, ["nest", "owl@v1.0.0"], "2.0.0", "1.0.0"],
    ["catches up with the held pin", "1.0.0", {}, ["owl"], "1.0.0", "1.1.0"],
    ["takes its own newest if ahead", "1.1.0", { ahead: true }, ["owl"], "1.0.0", "1.4.0"],
    ["takes the pin if ahead but unnamed", "1.1.0", { ahead: true }, ["nest"], "2.0.0", "1.2.0"],
  ])("%s", async (_what, held, settings, names, nest, owl) => {
    const { files } = await holding(held, settings).run("bump", ...names);
    expect(files["values.yaml"]).toBe(`{ nest: ${nest}, owl: ${owl} }`);
  });

  it.each([
    [{}, url("download/v1.2.0")],
    [{}, `# ${url("v1.0.0")}${url("v1.2.0")}${url("v1.2.0")}`],
    [{}, url("v1.2.0") + url("v1.4.0").replace("acme", "not-acme")],
    [{ file: ["gone.yaml", "pins.yaml"] }, url("v1.2.0")],
    [{ match: "OWL={{version}}" }, "SNOWY_OWL=1.4.0\nOWL=1.2.0\n"],
  ])("finds its pin with %j in %j", async (settings, pins) => {
    const workspace = holding("1.1.0", { pinnedBy: { ...pinnedBy, ...settings } }, pins);
    expect((await workspace.json("bump", "nest")).json.moves).toEqual([
      { upstream: "nest", from: "1.0.0", to: "2.0.0" },
      { upstream: "owl", from: "1.1.0", to: "v1.2.0", pinnedBy: "nest" },
    ]);
  });

  it.each([
    [{ file: "gone.yaml" }, "", "nest 2.0.0 should pin owl, but it has no file gone.yaml"],
    [{}, "none", "its pins.yaml has no acme/owl/releases/{{tag}}/"],
    [{}, url("v1.2.0") + url("v1.3.0"), "names several versions (v1.2.0, v1.3.0)"],
    [{ match: "owl/{{tag}}" }, "addon-owl/v1.2.0", "addon-owl"],
    [{}, url("v1.5.0"), "nest pins owl at v1.5.0, which has no such release"],
  ])("fails the plan with %j and the pins %j", async (settings, pins, cause) => {
    const workspace = holding("1.1.0", { pinnedBy: { ...pinnedBy, ...settings } }, pins);
    expectRefusal(await workspace.run("bump", "nest"), cause);
  });

  it("passes the move on to what it pins in turn", async () => {
    const workspace = holding("1.1.0");
    const egg = { upstream: "owl", file: "pins.yaml", match: "egg {{tag}}" };
    workspace.write({
      ...config({
        egg: { ...follow("egg"), pinnedBy: egg },
        owl: { ...follow("owl"), pinnedBy },
        nest: follow("nest"),
      }),
      "values.yaml": "{ nest: 1.0.0, owl: 1.1.0, egg: 0.1.0 }",
    });
    workspace.publish({ owl: { "v1.2.0": pinning("egg 0.2.0") }, egg: ["0.2.0", "0.3.0"] });
    const { files } = await workspace.run("bump");
    expect(files["values.yaml"]).toBe("{ nest: 2.0.0, owl: 1.2.0, egg: 0.2.0 }");
  });
});
