import { describe, expect, it } from "vitest";
import { config, expectRefusal, type JsonRun, Workspace } from "../support/workspace.ts";

const chart = (version: string, app: string, head = ""): string =>
  `${head}name: owl\nversion: ${version}\nappVersion: ${app}\n`;

function bump(text: string, level?: string, tag = "v2.4.0", rest: object = {}): Promise<JsonRun> {
  const settings = config({ owl: { bump: level, updates: [{ appVersion: "charts/owl" }] } }, rest);
  const files = { ...settings, "charts/owl/Chart.yaml": text };
  return new Workspace(files, { owl: [tag] }).json("bump", `owl@${tag}`);
}

describe("the version of a changed chart", () => {
  it.each([
    ["1.2.3", undefined, "2.4.0", "1.2.4"],
    ["1.2.3", "minor", "2.3.1", "1.3.0"],
    ["1.2.3", "major", "2.3.1", "2.0.0"],
    ["1.2.3", "follow", "2.3.1", "1.2.4"],
    ["1.2.3", "follow", "2.4.0", "1.3.0"],
    ["1.2.3", "follow", "3.0.0", "2.0.0"],
    ["1.2.3", "upstream", "2.4.0", "2.4.0"],
    ["v1.2.3", "upstream", "2.4.0-rc.1", "v2.4.0-rc.1"],
    ["1.2.3", "none", "2.4.0", "1.2.3"],
    ["1.2.3", "patch", "2.2.0", "1.2.4"],
    ["1.10", "patch", "2.4.0", "1.10.1"],
    ['"1.2.9" # ours', "patch", "2.4.0", '"1.2.10" # ours'],
    ["0.0.0", "major", "2.4.0", "0.0.0"],
    ["1.0.0-rc.9", "patch", "2.4.0", "1.0.0-rc.10"],
    ["1.0.0-dev", "minor", "2.4.0", "1.1.0-dev"],
    ["1.0.0+up2.3.0", "patch", "2.4.0", "1.0.1+up2.4.0"],
    ["1.0.0+upv2.3.0", "patch", "2.4.0", "1.0.1+upv2.4.0"],
    ["1.0.0+up2.3.0", "none", "2.4.0", "1.0.0+up2.4.0"],
    ["1.0.0+up2.3.0", "patch", "2.4.0+up9.0.0", "1.0.1+up2.4.0"],
    ["1.0.0+up0.19.0", "patch", "2.4.0", "1.0.1+up0.19.0"],
    ["%%MAJOR%%.0.1+up0.19.0", "patch", "2.4.0", "%%MAJOR%%.0.2+up0.19.0"],
    ['"%%MAJOR%%.0.1"', "minor", "2.4.0", '"%%MAJOR%%.1.0"'],
  ])("goes from %s by %s, as the app goes from 2.3.0 to %s, to %s", async (old, by, app, next) => {
    const { changed } = await bump(chart(old, "2.3.0"), by, `v${app}`);
    expect(changed).toEqual({ "charts/owl/Chart.yaml": chart(next, app) });
  });

  it.each([
    ["%%MAJOR%%.0.1", "major", "a major bump would raise the macro %%MAJOR%%"],
    ["%%MAJOR%%.0.1", "upstream", "would replace the macro %%MAJOR%%"],
    ["3.0.0", "upstream", "gives 2.4.0, which does not exceed 3.0.0"],
    ["next", "patch", "the version next is not of the form 1.2.3"],
  ])("cannot go from %s by %s", async (old, by, cause) => {
    const run = await bump(chart(old, "2.3.0"), by);
    expectRefusal(run, cause);
    expect(run.json.findings).toMatchObject([{ file: "charts/owl/Chart.yaml", line: 2 }]);
  });

  it("takes the level of the last `charts` glob that names it", async () => {
    const charts = { "**": { bump: "none" }, "charts/*": { bump: "major" }, x: { bump: "minor" } };
    const { json } = await bump(chart("1.2.3", "2.3.0"), "patch", "v2.4.0", { charts });
    expect(json.charts).toEqual([{ path: "charts/owl", name: "owl", from: "1.2.3", to: "2.0.0" }]);
  });

  it.each([
    ["patch", "patch", "1.2.4"],
    ["minor", "patch", "1.3.0"],
    ["none", "major", "2.0.0"],
    ["upstream", "patch", "1.2.4"],
  ])("moves once when upstreams ask for %s and %s: to %s", async (first, second, to) => {
    const follow = (path: string, level: string): object => ({
      bump: level,
      updates: [{ value: "values.yaml", path }],
    });
    const files = {
      ...config({ owl: follow("owl", first), lark: follow("lark", second) }),
      "Chart.yaml": "version: 1.2.3\n",
      "values.yaml": "owl: 0.1.0\nlark: 0.1.0\n",
    };
    const run = await new Workspace(files, { owl: ["0.2.0"], lark: ["0.2.0"] }).run("bump");
    expect(run.changed["Chart.yaml"]).toBe(`version: ${to}\n`);
  });

  it("may share an anchor with appVersion, but never takes that past the release", async () => {
    const shared = chart("&v 2.3.0", "*v");
    const { changed } = await bump(shared, "upstream");
    expect(changed).toEqual({ "charts/owl/Chart.yaml": chart("&v 2.4.0", "*v") });
    expectRefusal(await bump(shared, "major"), "sets the chart's version to 2.4.0, but its `bump`");
  });
});

describe("BuildTags", () => {
  it.each([
    ["1.0.0", "owl:1.0.0", "owl:1.0.1"],
    ["1.0.0", "a:1.0.0 r.test:5000/b:v1.0.0 c:latest", "a:1.0.1 r.test:5000/b:v1.0.1 c:latest"],
    ["1.0.0+up2.3.0", "owl:1.0.0_up2.3.0-%RELEASE%", "owl:1.0.1_up2.4.0-%RELEASE%"],
    ["1.0.0+up2.3.0", "owl:1.0.0", "owl:1.0.1"],
    ["%%MAJOR%%.0.1", "%%PREFIX%%owl:%%MAJOR%%.0.1", "%%PREFIX%%owl:%%MAJOR%%.0.2"],
    ["1.0.1", "owl:<VERSION> owl:1.0.10 owl:11.0.1", "owl:<VERSION> owl:1.0.10 owl:11.0.1"],
  ])("of version %s go from %s to %s", async (version, old, next) => {
    const { files } = await bump(chart(version, "2.3.0", `#!BuildTag: ${old}\n`.repeat(2)));
    const lines = files["charts/owl/Chart.yaml"]?.split("\n");
    expect(lines?.slice(0, 2)).toEqual([`#!BuildTag: ${next}`, `#!BuildTag: ${next}`]);
  });
});

describe("the artifacthub.io/changes annotation", () => {
  const KEY = "annotations:\n  artifacthub.io/changes:";
  const entry = (margin: string): string =>
    `${margin}- kind: changed\n${margin}  description: Bump owl to v2.4.0\n`;

  it.each([
    [" |\n    - kind: added\n      description: Old\n    - kind: fixed\n", ` |\n${entry("    ")}`],
    [" |- # kept\n      - Old news\n", ` |- # kept\n${entry("      ")}`],
    [' "[]"\n', ` |\n${entry("    ")}`],
    ["\n", ` |\n${entry("    ")}`],
    [" # none\n", ` | # none\n${entry("    ")}`],
    ['\n    "- Old news"\n', ` |\n${entry("    ")}`],
  ])("that read %j holds one entry for the move", async (old, next) => {
    for (const eol of ["\n", "\r\n"]) {
      const text = (version: string, app: string, changes: string): string =>
        `${chart(version, app)}${KEY}${changes}  other: x\n`.replaceAll("\n", eol);
      const { changed } = await bump(text("1.0.0", "2.3.0", old));
      expect(changed).toEqual({ "charts/owl/Chart.yaml": text("1.0.1", "2.4.0", next) });
    }
  });

  it("keeps a comment below it out of the entries", async () => {
    const { files } = await bump(`${chart("1.0.0", "2.3.0")}${KEY} |\n      - Old\n    # why\n`);
    expect(files["charts/owl/Chart.yaml"]).toContain(`|\n${entry("      ")}    # why\n`);
  });
});
