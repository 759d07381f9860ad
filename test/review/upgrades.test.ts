import { describe, expect, test } from "vitest";
import { needProgram } from "../support/programs.ts";
import { UPGRADES, upgradeFiles } from "../support/upgrades.ts";
import { Workspace } from "../support/workspace.ts";

describe.for([
  ["an error", 2, "error"],
  ["a warning on the resource", 1, "warning"],
  ["no error", 0, undefined],
] as const)("diff gives %s where %i of the two Helms refuse", ([, refusals, severity]) => {
  const pairs = UPGRADES.filter(
    ({ helm3, helm4 }) =>
      [helm3, helm4].filter((verdict) => verdict === "refused").length === refusals,
  );
  test.for(pairs)("$about", async (pair, context) => {
    const files = upgradeFiles(pair);
    const workspace = new Workspace(files);
    if (Object.values(files).join().includes("{{"))
      workspace.env = {
        CHARTWRIGHT_HELM: await needProgram(context, "helm3"),
        PATH: process.env.PATH,
      };
    const { findings } = (await workspace.json("diff", "old", "new")).json;
    const errors = findings.filter((found) => found.severity === "error");
    if (severity !== "error") expect(errors).toEqual([]);
    else expect(errors).not.toEqual([]);
    if (severity === "warning")
      expect(findings).toContainEqual(
        expect.objectContaining({
          severity,
          resource: expect.stringMatching(/\/owl$/),
          message: expect.stringMatching(/Helm [34]/),
        }),
      );
  });
});
