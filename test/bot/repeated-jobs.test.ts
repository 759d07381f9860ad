import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { OWL, world } from "../support/app.ts";
import { chartArchive, startHelmRepository } from "../support/helm-repository.ts";
import { config } from "../support/workspace.ts";

const OLD_TIME = 'generated: "2020-01-01T00:00:00Z"';

/** A chart with a lock that depends on `name`. */
function locked(folder: string, name: string, version: string, repository: string) {
  const dependencies = `dependencies:\n- name: ${name}\n  repository: ${repository}\n  version: ${version}\n`;
  return {
    [`${folder}/Chart.yaml`]: `apiVersion: v2\nname: ${folder}\nversion: 0.1.0\n${dependencies}`,
    [`${folder}/Chart.lock`]: `${dependencies}digest: sha256:0\n${OLD_TIME}\n`,
  };
}

/** `app` locks owl, and `site` locks `app` and commits its archive, which holds the first lock. */
async function withLocks() {
  const { url } = await startHelmRepository({ owl: ["1.0.0", "1.0.1"] });
  const owl = { helm: url, chart: "owl", updates: [{ dependency: "app" }] };
  return world({
    ...config({ owl }, { pullRequests: { autoMerge: ["patch"] } }),
    ...locked("app", "owl", "1.0.0", url),
    ...locked("site", "app", "0.1.0", "file://../app"),
    "site/charts/app-0.1.0.tgz": chartArchive("app", "0.1.0"),
  });
}

test("a pull request that changes locks is pushed once, and merges when its check passes", async () => {
  const w = await withLocks();
  const pull = w.pull();
  expect(await w.merged(pull, "site/Chart.lock")).not.toContain(OLD_TIME);
  expect(await w.writes(w.again)).toEqual([]);
  expect(await w.writes(() => w.after(w.charts.commit("main", { "NOTES.md": "" })))).toEqual([]);
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(pull.merged).toBe(true);
});

test("a second job writes nothing where a person has committed beside the locks", async () => {
  const w = await withLocks();
  await w.after(w.charts.commit(OWL, { "NOTES.md": "Mine\n" }));
  expect(await w.writes(w.again)).toEqual([]);
});

const chart = (name: string, minor: number) =>
  `apiVersion: v2\nname: ${name}\nversion: 1.${minor}.0\nappVersion: 1.${minor}.0\n`;
const crd = (minor: number) =>
  `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: owls.acme.io\nspec:\n  group: acme.io\n  names:\n    kind: Owl\n    plural: owls\n    shortNames: [owl${minor}]\n  versions:\n  - name: v1\n    storage: true\n`;
const series = (minor: number) =>
  `releaseSeries: [{ major: 1, minor: ${minor}, contract: v1beta1 }]\n`;

const PROVIDER = `kind: ConfigMap
metadata:
  name: v1.1.0
  annotations:
    provider.cluster.x-k8s.io/compressed: "true"
binaryData:
  components: ${gzipSync(crd(1)).toString("base64")}
data:
  metadata: |
    ${series(1)}`;

/** Each copy is of owl v1.1.0, and v1.2.0 is out. */
async function withCopies() {
  const w = await world({ "README.md": "" });
  await w.stop();
  w.github.holdDeliveries();
  for (const minor of [1, 2]) {
    await w.owl.commit("main", {
      "chart/Chart.yaml": chart("owl", minor),
      "chart/values.yaml": `mine: 1\nminor: ${minor}\n`,
    });
    const assets = { "crds.yaml": crd(minor), "metadata.yaml": series(minor) };
    await w.owl.release(`v1.${minor}.0`, { assets });
  }
  const updates = [
    { provider: "provider.yaml", asset: "crds.yaml" },
    { vendor: "owl", file: "chart" },
    { crds: "zoo", asset: "crds.yaml" },
    { appVersion: "zoo" },
  ];
  await w.charts.commit("main", {
    ...config({ owl: { updates } }),
    "provider.yaml": PROVIDER,
    "owl/Chart.yaml": chart("owl", 1),
    "owl/values.yaml": "mine: ours\nminor: 1\n",
    "zoo/Chart.yaml": chart("zoo", 1),
    "zoo/crds/owl.yaml": crd(1),
  });
  await w.github.releaseDeliveries(() => []);
  await w.start();
  return w;
}

test("a compressed provider, a vendored chart and CRDs are each pushed once", async () => {
  const w = await withCopies();
  const pull = w.pull();
  const [, packed = ""] = /components: (\S+)/.exec(await w.merged(pull, "provider.yaml")) ?? [];
  expect(gunzipSync(Buffer.from(packed, "base64")).toString()).toBe(crd(2));
  expect(await w.merged(pull, "owl/values.yaml")).toBe("mine: ours\nminor: 2\n");
  expect(await w.merged(pull, "zoo/crds/owl.yaml")).toBe(crd(2));
  expect(await w.writes(w.again)).toEqual([]);
});

test("an entry of a .changes keeps its time, so a second job writes nothing", async () => {
  const w = await world({
    ...config({}, { discover: true }),
    "owl/_service":
      '<services><service name="obs_scm"><param name="url">https://github.com/acme/owl</param><param name="revision">v1.0.0</param></service></services>',
    "owl/owl.changes": "",
  });
  await w.after(w.owl.release("v1.1.0"));
  expect(await w.merged(w.pull(), "owl/owl.changes")).toContain("- Update to version 1.1.0:");
  // An entry's time is in whole seconds.
  await new Promise((resolve) => setTimeout(resolve, 1000));
  expect(await w.writes(w.again)).toEqual([]);
});

test("a package's pull request, with its built chart and index entry, is pushed once", async () => {
  const { url } = await startHelmRepository({ owl: ["1.0.0", "1.0.1"] });
  const w = await world({
    ...config({}, { discover: true }),
    "packages/owl/package.yaml": `url: ${url}/owl-1.0.0.tgz\n`,
    "assets/owl/owl-1.0.0.tgz": chartArchive("owl", "1.0.0"),
    "index.yaml": `apiVersion: v1\nentries: {}\n${OLD_TIME}\n`,
  });
  expect(await w.merged(w.pull(), "index.yaml")).toContain("assets/owl/owl-1.0.1.tgz");
  expect(await w.merged(w.pull(), "charts/owl/1.0.1/Chart.yaml")).toContain("version: 1.0.1");
  expect(await w.writes(w.again)).toEqual([]);
  expect(await w.writes(() => w.after(w.charts.commit("main", { "NOTES.md": "" })))).toEqual([]);
});
