import { describe, expect, it } from "vitest";
import { config, expectRefusal, type Run, Workspace } from "../support/workspace.ts";

function bump(chart: string, tag = "v1.3.0"): Promise<Run> {
  const files = {
    ...config({ owl: { updates: [{ appVersion: "owl" }] } }),
    "owl/Chart.yaml": chart,
  };
  return new Workspace(files, { owl: [tag] }).run("bump");
}

describe("the appVersion target", () => {
  it.each([
    ["1.2.0", "v1.3.0", "1.3.0"],
    ["v1.2.0", "1.3.0", "v1.3.0"],
    ['"1.2.0"', "v1.3.0", '"1.3.0"'],
    ["'1.2.0' # shipped", "v1.3.0", "'1.3.0' # shipped"],
    ["2.9", "2.10", '"2.10"'],
    ['""', "v1.3.0", '"v1.3.0"'],
    ["latest", "v1.3.0", "v1.3.0"],
  ])("rewrites %s for the release %s as %s", async (old, tag, next) => {
    const { changed } = await bump(`name: owl\nversion: 0.1.0\nappVersion: ${old}\n`, tag);
    expect(changed).toEqual({
      "owl/Chart.yaml": `name: owl\nversion: 0.1.1\nappVersion: ${next}\n`,
    });
  });

  it.each([
    ["name: owl\nversion: 0.1.0\n", "owl/Chart.yaml: has no appVersion"],
    ["version: 0.1.0\nappVersion: main\n", 'owl/Chart.yaml:2: appVersion is "main", not a version'],
    ["name: owl\nappVersion: 1.2.0\n", "owl/Chart.yaml: has no version"],
    ["- 1.2.0\n", "owl/Chart.yaml:1: must be a YAML map"],
  ])("refuses the chart %j", async (chart, cause) => {
    expectRefusal(await bump(chart), cause);
  });
});
