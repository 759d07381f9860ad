import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import {
  assetUrl,
  chartRelease,
  chartYaml,
  dependsOn,
  localPackage,
  OWL,
  OWL_FILE,
  OWL_PATCHES,
  OWL_SOURCE,
  patchOf,
  type Texts,
} from "../support/packages.ts";
import { Workspace } from "../support/workspace.ts";

const PATCH = `${OWL_PATCHES}/values.yaml.patch`;
const FOX = "packages/fox";
const BASE = {
  [OWL_FILE]: `${assetUrl("1.0.0")}packageVersion: 09\n`,
  [PATCH]: patchOf("values.yaml", "a: 1\n", "a: 2\n"),
  ...localPackage("fox", "packageVersion: 03\n", {
    "Chart.yaml": chartYaml("fox", "3.0.0"),
    "values.yaml": "a: 1\n",
  }),
  ...localPackage("elk", "", { "Chart.yaml": chartYaml("elk", "5.0.0") }),
  ...dependsOn("elk", "fox"),
};
const EDITED = { [PATCH]: patchOf("values.yaml", "a: 1\n", "a: 3\n") };
const [FOX_EDITED, FOX_RAISED] = [
  { [`${FOX}/charts/values.yaml`]: "a: 2\n" },
  { [`${FOX}/package.yaml`]: "url: local\npackageVersion: 04\n" },
];
const ELK_RAISED = { "packages/elk/charts/Chart.yaml": chartYaml("elk", "5.0.1") };

function changed(files: Texts) {
  const workspace = new Workspace(BASE, {
    [OWL_SOURCE]: { "v1.0.0": chartRelease("1.0.0", { "values.yaml": "a: 1\n" }) },
  });
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=acme", "-c", "user.email=acme@example.com", ...args], {
      cwd: workspace.root,
    });
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("commit", "--quiet", "--message=Packages");
  workspace.write(files);
  return workspace;
}

async function unbumped(workspace: Workspace) {
  const { stdout } = await workspace.runWithoutMirror("check", "--base", "main", "--json");
  return JSON.parse(stdout).findings.map(({ rule, file, line }) => `${rule} ${file}:${line}`);
}

describe("a package that a person changes", () => {
  it.each([
    [
      "a patch",
      EDITED,
      [`${OWL_FILE}:2`],
      { [OWL_FILE]: `${assetUrl("1.0.0")}packageVersion: 10\n` },
    ],
    [
      "a local chart",
      FOX_EDITED,
      ["packages/elk/charts/Chart.yaml:3", `${FOX}/package.yaml:2`],
      { ...FOX_RAISED, ...ELK_RAISED },
    ],
    [
      "a package within",
      { ...FOX_EDITED, ...FOX_RAISED },
      ["packages/elk/charts/Chart.yaml:3"],
      ELK_RAISED,
    ],
  ])(
    "is told of its version after %s, which `fix` raises",
    async (_what, files, places, mended) => {
      const workspace = changed(files);
      expect(await unbumped(workspace)).toEqual(
        places.map((place) => `version-not-bumped ${place}`),
      );
      expect((await workspace.run("fix", "--base", "main")).changed).toEqual(mended);
      expect(await unbumped(workspace)).toEqual([]);
    },
  );

  it.each([
    ["a new url", { ...EDITED, [OWL_FILE]: `${assetUrl("1.1.0")}packageVersion: 01\n` }],
    ["a comment", { [OWL_FILE]: `# Ours\n${BASE[OWL_FILE]}` }],
    ["a file beside its chart", { [`${OWL}/README.md`]: "Ours\n" }],
    [
      "a new version of its chart",
      { [`${FOX}/charts/Chart.yaml`]: chartYaml("fox", "3.1.0"), ...ELK_RAISED },
    ],
  ])("needs nothing more after %s", async (_what, files) => {
    expect(await unbumped(changed(files))).toEqual([]);
  });
});
