import { describe, expect, it } from "vitest";
import { DiskTree } from "../../src/cli/disk-tree.ts";
import { requireConfig } from "../../src/cli/workspace.ts";
import { choose } from "../../src/plan/choose.ts";
import { PlanContext } from "../../src/plan/context.ts";
import { planOnBranch } from "../../src/plan/on-branch.ts";
import { mirror } from "../../src/upstreams/mirror.ts";
import { config, type Files, Workspace } from "../support/workspace.ts";

async function readmeAfter(files: Files, tag = "2.10.0"): Promise<string | undefined> {
  const updates = [{ appVersion: "." }, { value: "values.yaml", path: "image.tag" }];
  const all = {
    ...config({ owl: { updates } }),
    "Chart.yaml": "version: 1.0.0-rc.1\nappVersion: 2.9.0\n",
    "values.yaml": "image:\n  tag: 2.9.0\nother:\n  tag: 2.9.0\n",
    ...files,
  };
  const run = await new Workspace(all, { owl: [tag] }).run("bump");
  expect(run.stderr).toBe("");
  return run.changed["README.md"];
}

const badge = (label: string, version: string): string =>
  `![${label}: ${version}](https://img.shields.io/badge/${label}-${version.replace("-", "--")}-informational?style=flat-square)`;

describe("a helm-docs README", () => {
  it.each(["\n", "\r\n"])("has its badges and changed rows follow, with %j", async (eol) => {
    const readme = (version: string, app: string): string =>
      [
        `${badge("Version", version)} ${badge("AppVersion", app)}`,
        "Since 2.9.0 there is more.",
        `| image | object | \`{"tag":"${app}"}\` | The image |`,
        `| image.tag | string | \`"${app}"\` | Not before 2.9.0 |`,
        '| other.tag | string | `"2.9.0"` |  |',
      ].join(eol);
    expect(await readmeAfter({ "README.md": readme("1.0.0-rc.1", "2.9.0") })).toBe(
      readme("1.0.0-rc.2", "2.10.0"),
    );
  });

  it.each([
    ["2.9", "| image.tag | float | `2.9` |  |"],
    ["", "| image.tag | string | `nil` |  |"],
  ])("shows a string where the value was %j", async (old, row) => {
    const files = { "values.yaml": `image:\n  tag: ${old}\n`, "README.md": row };
    expect(await readmeAfter(files, "2.10")).toBe('| image.tag | string | `"2.10"` |  |');
  });

  it("has the row of a moved dependency follow", async () => {
    const row = (version: string): string => `| file://../lib | lib | ${version} |\n`;
    const files = {
      ...config({ owl: { updates: [{ appVersion: "lib" }] } }),
      "lib/Chart.yaml": "name: lib\nversion: 0.1.0\nappVersion: 1.0.0\n",
      "app/Chart.yaml":
        "version: 1.0.0\ndependencies:\n- { name: lib, version: 0.1.0, repository: file://../lib }\n",
      "app/README.md": row("0.1.0"),
    };
    const { changed } = await new Workspace(files, { owl: ["1.1.0"] }).run("bump");
    expect(changed["app/README.md"]).toBe(row("0.1.1"));
  });

  it("follows again on a branch that holds an earlier move", async () => {
    const row = (tag: string): string => `| tag | string | \`"${tag}"\` |  |\n`;
    const holding = async (version: string, tag: string): Promise<PlanContext> => {
      const files = {
        ...config({ owl: { updates: [{ value: "values.yaml", path: "tag" }] } }),
        "Chart.yaml": `version: ${version}\n`,
        "values.yaml": `tag: ${tag}\n`,
        "README.md": row(tag),
      };
      const workspace = new Workspace(files, { owl: ["1.2.0"] });
      const tree = new DiskTree(workspace.root);
      return new PlanContext(tree, await requireConfig(tree), mirror(workspace.mirror));
    };
    const [base, branch] = [await holding("0.1.0", "1.0.0"), await holding("0.1.1", "1.1.0")];
    const { changes } = await planOnBranch(base, branch, await choose(base, []), {
      time: { now: new Date() },
    });
    expect(changes.map(({ path, after }) => [path, after?.bytes.toString()])).toEqual([
      ["README.md", row("1.2.0")],
      ["values.yaml", "tag: 1.2.0\n"],
    ]);
  });

  it.each([
    ["a default that its author worded", "| image.tag | string | `the appVersion` |  |"],
    ["prose only, in another encoding", Buffer.from("Café 2.9.0", "latin1")],
  ])("stays if it has %s", async (_what, readme) => {
    expect(await readmeAfter({ "README.md": readme })).toBeUndefined();
  });
});
