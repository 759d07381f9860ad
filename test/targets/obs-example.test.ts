import { join } from "node:path";
import { expect, test } from "vitest";
import { readFolder } from "../support/read-folder.ts";
import { Workspace } from "../support/workspace.ts";

test("in the OBS example, the service, the spec and the image's BuildTags move with the chart", async () => {
  const files = readFolder(join(import.meta.dirname, "../../examples/obs"));
  const workspace = new Workspace(files, { owl: ["v1.4.0", "v1.5.0"] });
  const { exit, changed } = await workspace.run("bump");
  const newLines = Object.entries(changed).map(([path, text = ""]) => [
    path,
    text.split("\n").filter((line, index) => line !== files[path]?.split("\n")[index]),
  ]);
  expect(exit).toBe(0);
  expect(Object.fromEntries(newLines)).toStrictEqual({
    "owl/_service": ['    <param name="revision">v1.5.0</param>'],
    "owl/owl.spec": ["Version:        1.5.0"],
    "owl-image/Dockerfile": [
      "#!BuildTag: %%IMG_PREFIX%%owl:1.5.0",
      "#!BuildTag: %%IMG_PREFIX%%owl:1.5.0-%RELEASE%",
    ],
    "owl-chart/Chart.yaml": [
      "#!BuildTag: %%CHART_PREFIX%%owl:%%CHART_MAJOR%%.0.4_up1.5.0",
      "#!BuildTag: %%CHART_PREFIX%%owl:%%CHART_MAJOR%%.0.4_up1.5.0-%RELEASE%",
      'version: "%%CHART_MAJOR%%.0.4+up1.5.0"',
      "appVersion: 1.5.0",
    ],
    "owl-chart/values.yaml": ["  tag: 1.5.0"],
  });
  expect((await workspace.run("bump")).changed).toStrictEqual({});
});
