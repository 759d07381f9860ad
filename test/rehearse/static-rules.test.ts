import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { isError } from "../../src/model/finding.ts";
import type { Rehearsal } from "../../src/rehearse/rehearse.ts";
import { reviewCharts } from "../../src/review/review.ts";
import { needProgram } from "../support/programs.ts";
import { readFolder } from "../support/read-folder.ts";
import { UPGRADES, upgradeFiles } from "../support/upgrades.ts";
import { chartIn, HELMS, sharedClusters } from "./clusters.ts";

vi.setConfig({ maxConcurrency: 2, testTimeout: 180_000 });
const rehearse = sharedClusters();

describe.concurrent("the server and the review agree", () => {
  test.for(UPGRADES.map((pair) => [pair.about, pair] as const))("%s", async ([, pair], context) => {
    const files = upgradeFiles(pair);
    const rehearsals: Rehearsal[] = [];
    for (const helm of HELMS)
      rehearsals.push(await rehearse(context, helm, files, { upgradeOnly: true }));
    const said = rehearsals
      .flatMap(({ findings }) => findings.map(({ message }) => message))
      .join("\n");
    expect(
      rehearsals.map(({ upgrade }) => upgrade),
      said,
    ).toEqual([pair.helm3, pair.helm4]);

    const options = { helm: process.env.HELM3 || "helm", macros: {}, valuesFiles: [] };
    const { findings } = await reviewCharts(chartIn(files, "old"), chartIn(files, "new"), options);
    const refusals = rehearsals.filter(({ upgrade }) => upgrade === "refused");
    expect(findings.some(isError), said).toBe(refusals.length === HELMS.length);
    if (refusals.length === 1)
      expect(
        findings.map(({ severity }) => severity),
        said,
      ).toContain("warning");
  });
});

const OURS = Object.fromEntries(
  Object.entries(readFolder(join(import.meta.dirname, "../../deploy/chart"))).flatMap(
    ([path, text]) => ["old", "new"].map((side) => [`${side}/${path}`, text]),
  ),
);
const REDIS = "redis: { enabled: true }\nreplicas: 2\n";
const EXPOSED =
  "ingress: { enabled: true, host: bot.example.org }\nserviceMonitor: { enabled: true }\n";

describe.concurrent.for(HELMS)("under %s our own chart", (name) => {
  test.for([
    ["switches Redis on", "", REDIS + EXPOSED],
    ["switches Redis off", REDIS + EXPOSED, ""],
    ["takes a larger volume", "", "persistence: { size: 20Gi }\n"],
  ])("%s", async ([, before = "", after = ""], context) => {
    const values = { before, after };
    expect(await rehearse(context, name, OURS, { values })).toMatchObject({
      upgrade: "accepted",
      install: "accepted",
    });
    const options = { helm: await needProgram(context, name), macros: {}, valuesFiles: [], values };
    const { findings } = await reviewCharts(chartIn(OURS, "old"), chartIn(OURS, "new"), options);
    expect(findings.filter(isError)).toEqual([]);
  });
});
