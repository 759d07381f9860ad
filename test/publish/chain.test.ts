import { expect, test } from "vitest";
import { newestProduced } from "../../src/bot/publish-on-merge.ts";
import { PRODUCED } from "../../src/bot/repo/facts.ts";
import { botComments, chartFiles, one, world } from "../support/app.ts";
import { indexed, servePages } from "../support/publishing.ts";
import { config } from "../support/workspace.ts";

const fluxFile = (url: string, version: string) => `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: { name: acme }
spec: { url: "${url}" }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: zoo }
spec:
  chart:
    spec:
      chart: zoo
      sourceRef: { kind: HelmRepository, name: acme }
      version: ${version}
`;
const factoryChart = (own: string, upstream: string) =>
  `#!BuildTag: %%IMG_PREFIX%%zoo-chart:%%CHART_MAJOR%%.${own}_up${upstream}\napiVersion: v2\nname: zoo\nversion: "%%CHART_MAJOR%%.${own}+up${upstream}"\n`;

test("an upstream's release is merged, published, and offered to a Factory and a Flux repository", async () => {
  const w = await world();
  const url = await servePages(w.charts);
  await w.after(
    w.charts.commit("main", chartFiles({ publish: { githubRelease: {}, index: { url } } })),
  );
  const vendor = { vendor: "zoo-chart", asset: "zoo-{{version}}.tgz" };
  const factory = await w.github.createRepository("acme/factory", {
    files: {
      ...config({ zoo: { github: "acme/charts", tag: "zoo-{{version}}", updates: [vendor] } }),
      "zoo-chart/Chart.yaml": factoryChart("0.1", "0.3.0"),
      "zoo-chart/values.yaml": await w.charts.read("main", "zoo/values.yaml"),
    },
  });
  const fleet = await w.github.createRepository("acme/fleet", {
    files: {
      ...config({ zoo: { helm: url, chart: "zoo", updates: [{ flux: "zoo.yaml" }] } }),
      "zoo.yaml": fluxFile(url, "0.3.0"),
    },
  });

  await w.release(w.owl, "v1.1.0");
  const pull = w.pull();
  await w.after(w.charts.merge(pull.number));

  expect(await indexed(w.charts)).toEqual(["zoo-0.3.1", "zoo-0.3.0"]);
  expect(w.charts.releases.at(-1)?.notes).toMatch(
    new RegExp(`owl.*1\\.0\\.0.*1\\.1\\.0.*#${pull.number}`, "s"),
  );
  expect(one(botComments(pull))).toContain(`helm install zoo zoo --repo ${url} --version 0.3.1`);
  const [built, deployed] = [w.pull(undefined, factory), w.pull(undefined, fleet)];
  expect(await factory.read(built.head, "zoo-chart/Chart.yaml")).toBe(factoryChart("0.2", "0.3.1"));
  expect(await factory.read(built.head, "zoo-chart/values.yaml")).toContain("tag: v1.1.0");
  expect(await fleet.read(deployed.head, "zoo.yaml")).toBe(fluxFile(url, "0.3.1"));
  for (const { body } of [built, deployed])
    expect(body).toContain(`Aligns with acme/charts#${pull.number}.`);
});

test("who produced a version is remembered once, for the newest pull requests only", () => {
  const fact = (number: number, key = `zoo@1.0.${number}`) =>
    PRODUCED.fact(key, { repository: "acme/charts", private: false, number });
  const old = Array.from({ length: 300 }, (_, number) => fact(number));
  const kept = PRODUCED.among(newestProduced(old, [fact(299), fact(300, "zoo@1.0.298")]));
  expect(kept).toHaveLength(200);
  expect(kept.slice(0, 3).map(({ number }) => number)).toEqual([300, 299, 297]);
});
