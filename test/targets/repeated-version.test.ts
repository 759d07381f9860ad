import { expect, test } from "vitest";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const OWL = { owl: ["v1.0.0", "v1.1.0"] };
const CHART = {
  "owl/Chart.yaml":
    '#!BuildTag: %%PREFIX%%owl:%%CHART_MAJOR%%.0.3_up1.0.0\nname: owl\nversion: "%%CHART_MAJOR%%.0.3+up1.0.0"\nappVersion: 1.0.0\n',
};
const following = (rest: object) => config({ owl: { updates: [{ appVersion: "owl" }] } }, rest);
const manifest = (version: string) => ({
  "release/release_manifest.yaml": `kind: ReleaseManifest
spec:
  helm:
    - chart: "%%CHART_REPO%%/%%PREFIX%%owl"
      version: "${version}"
    - chart: owl
      repository: https://charts.example.org
      version: "%%CHART_MAJOR%%.0.3+up1.0.0"
`,
});

test("a release manifest's entry for a chart that is built here moves with that chart", async () => {
  const workspace = new Workspace(
    { ...CHART, ...manifest("%%CHART_MAJOR%%.0.3+up1.0.0"), ...following({ discover: true }) },
    OWL,
  );
  expect((await workspace.run("bump")).changed).toMatchObject(
    manifest("%%CHART_MAJOR%%.0.4+up1.1.0"),
  );
  expect((await workspace.json("check")).json.findings).toEqual([]);
});

test("check names an entry that has drifted, and fix mends it", async () => {
  const workspace = new Workspace({
    ...CHART,
    ...manifest("%%CHART_MAJOR%%.0.2+up1.0.0"),
    ...following({ discover: true }),
  });
  expect((await workspace.json("check")).json.findings).toMatchObject([
    { rule: "chart-version-stale", line: 5 },
  ]);
  expect((await workspace.run("fix")).changed).toStrictEqual(
    manifest("%%CHART_MAJOR%%.0.3+up1.0.0"),
  );
});

test.each([
  ["--version {{version}}", "--version 303.0.3+up1.0.0\r\n", "--version 303.0.4+up1.1.0\r\n"],
  [
    "owl:{{version}}",
    "owl:%%CHART_MAJOR%%.0.3_up1.0.0-%RELEASE%",
    "owl:%%CHART_MAJOR%%.0.4_up1.1.0-%RELEASE%",
  ],
  ["owl-{{version}}", "owl-v3.0.3+up1.0.0.tgz", "owl-v3.0.4+up1.1.0.tgz"],
])("text that matches %s keeps its spelling", async (match, before, after) => {
  const files = {
    ...CHART,
    "a.txt": before,
    ...following({ chartVersions: [{ chart: "owl", file: "a.txt", match }] }),
  };
  expect((await new Workspace(files, OWL).run("bump")).changed["a.txt"]).toBe(after);
});

test("a chart that repeats another's version is raised for it", async () => {
  const files = {
    ...CHART,
    "site/Chart.yaml": "name: site\nversion: 0.1.0\n",
    "site/values.yaml": "owl: 3.0.3+up1.0.0\n",
    ...following({ chartVersions: [{ chart: "owl", file: "site/values.yaml", path: "owl" }] }),
  };
  expect((await new Workspace(files, OWL).run("bump")).changed).toMatchObject({
    "owl/Chart.yaml": expect.stringContaining(".0.4+up1.1.0"),
    "site/Chart.yaml": "name: site\nversion: 0.1.1\n",
    "site/values.yaml": "owl: 3.0.4+up1.1.0\n",
  });
});

test("a folder of released versions stands for its newest", async () => {
  const released = (version: string) => ({
    [`charts/owl/${version}/Chart.yaml`]: `name: owl\nversion: ${version}\n`,
  });
  const chartVersions = [{ chart: "charts/owl", file: "a.yaml", path: "at" }];
  const files = {
    ...released("0.9.0"),
    ...released("0.10.0"),
    "a.yaml": "at: 0.9.0\n",
    ...config({}, { chartVersions }),
  };
  expect((await new Workspace(files).run("fix")).changed).toStrictEqual({
    "a.yaml": "at: 0.10.0\n",
  });
});

test("a place that is not there fails the whole bump", async () => {
  const files = {
    ...CHART,
    "a.yaml": "b: c\n",
    ...following({ chartVersions: [{ chart: "owl", file: "a.yaml", path: "owl" }] }),
  };
  expectRefusal(await new Workspace(files, OWL).run("bump"), "has no one chart version at owl");
});
