import { join } from "node:path";
import { expect, test } from "vitest";
import { exampleBytes } from "../../examples/read.ts";
import { Workspace } from "../support/workspace.ts";

const MIRROR = join(import.meta.dirname, "../../examples/mirror");

test("in the packager's example, one release moves every part, and the result passes check", async () => {
  const workspace = new Workspace(exampleBytes("edge"));
  const bump = () => workspace.runWithoutMirror("bump", "--mirror", MIRROR);
  const { exit, changed } = await bump();
  expect(exit).toBe(0);
  expect(changed).toMatchObject({
    "packages/kite/package.yaml": expect.stringContaining("kite-1.1.0.tgz"),
    "charts/kite/0.3.1+up1.1.0/values.yaml": expect.stringContaining("edge-system"),
    "index.yaml": expect.stringMatching(/version: 0.3.1\+up1.1.0.*version: 0.3.0\+up1.0.0/s),
    "kite/_service": expect.stringContaining(">v1.1.0<"),
    "kite-airgap-chart/values.yaml": expect.stringContaining("tag: v1.1.0"),
    "kite-airgap-chart/templates/components.yaml": expect.stringContaining("name: v1.1.0"),
    "release/release_manifest.yaml": expect.stringContaining("%%CHART_MAJOR%%.0.3"),
  });
  expect((await workspace.json("check")).json.findings).toEqual([]);
  expect((await bump()).changed).toStrictEqual({});
});
