import { expect, onTestFinished, test } from "vitest";
import { packArchive } from "../../src/charts/archive.ts";
import { startRegistry } from "../stand-in/registry.ts";
import { chartFiles, chartYaml, OWL, one, world } from "../support/app.ts";
import { CONFIG, config } from "../support/workspace.ts";

const role = (...resources: string[]) =>
  `apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: owl\nrules:\n  - apiGroups: [""]\n    resources: [${resources}]\n    verbs: [get]\n`;
const metadata = "releaseSeries:\n  - { major: 1, minor: 0, contract: v1beta1 }\n";
const block = (text: string) => text.replace(/^(?=.)/gm, "    ");

/** A provider whose next release may read secrets. */
async function withProvider(rest: object = {}) {
  const w = await world({
    ...config(
      { owl: { updates: [{ provider: "zoo/templates/cm.yaml", asset: "core-components.yaml" }] } },
      rest,
    ),
    "zoo/Chart.yaml": chartYaml("0.3.0"),
    "zoo/templates/cm.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: v1.0.0\ndata:\n  components: |\n${block(role("pods"))}  metadata: |\n${block(metadata)}`,
  });
  const assets = { "core-components.yaml": role("pods", "secrets"), "metadata.yaml": metadata };
  await w.release(w.owl, "v1.0.1", { assets });
  return w;
}

test("the review leads the body, and `diff` posts it", async () => {
  const w = await withProvider();
  const [, verdict, , first] = w.pull().body.split("\n");
  expect([verdict, first]).toEqual([
    expect.stringContaining("1 warning"),
    expect.stringMatching(/Warning.*secrets/),
  ]);
  expect(await w.say(w.pull(), "/chartwright diff")).toMatch(/1 warning.*secrets/s);
});

test("an error blocks auto-merge until it is accepted, and a rule can be turned off", async () => {
  const graded = (grade: string) => ({
    pullRequests: { autoMerge: ["patch"] },
    review: { rules: { "rbac-granted": grade } },
  });
  const w = await withProvider(graded("error"));
  const pull = w.pull();
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect([pull.merged, pull.body]).toEqual([false, expect.stringContaining("1 error")]);
  await w.say(pull, "/chartwright accept");
  expect(pull.merged).toBe(true);
  expect((await withProvider(graded("off"))).pull().body).not.toContain("secrets");
});

test("a review of any size fits the body, and keeps the commands", async () => {
  const w = await withProvider();
  const many = Array.from({ length: 900 }, (_, index) =>
    role("secrets").replace("name: owl", `name: ${"owl_".repeat(12)}${index}`),
  );
  await w.release(w.owl, "v1.0.2", {
    assets: { "core-components.yaml": many.join("---\n"), "metadata.yaml": metadata },
    notes: "A_long_line\n\n".repeat(9000),
  });
  expect(w.pull().body).toMatch(/Worth a look.*<summary>Commands<\/summary>.*<\/details>$/s);
});

test.each([
  ["dependency", "zoo", "zoo/values.yaml:2: Chart/zoo"],
  ["flux", "*.yaml", "release.yaml:\\d+: HelmRelease/owl"],
  ["argo", "*.yaml", "app.yaml:\\d+: Application/owl"],
])(
  "a %s move reviews the upstream's chart, with this repository's values",
  async (target, path, user) => {
    const registry = await startRegistry();
    onTestFinished(() => registry.close());
    for (const [version, values, rbac] of [
      ["1.0.0", "old: 1\nunused: 1\n", role("pods")],
      ["1.1.0", "new: 1\n", role("secrets")],
    ]) {
      const files = {
        "Chart.yaml": `apiVersion: v2\nname: owl\nversion: ${version}\n`,
        "values.yaml": values,
        "templates/role.yaml": rbac,
      };
      const entries = Object.entries(files).map(
        ([name, text]) => [name, { bytes: Buffer.from(`${text}`), executable: false }] as const,
      );
      registry.addChart("charts/owl", `${version}`, packArchive("owl", new Map(entries)));
    }
    const charts = `${registry.host}/charts`;
    const users: Record<string, Record<string, string>> = {
      dependency: {
        "zoo/Chart.yaml": `${chartYaml("0.3.0")}dependencies:\n  - { name: owl, version: 1.0.0, repository: "oci://${charts}" }\n`,
        "zoo/values.yaml": "owl:\n  old: 2\n",
      },
      flux: {
        "release.yaml": `apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: { name: owl }\nspec:\n  url: oci://${charts}/owl\n  ref: { tag: 1.0.0 }\n---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: { name: owl }\nspec:\n  chartRef: { kind: OCIRepository, name: owl }\n  values: { old: 2 }\n`,
      },
      argo: {
        "app.yaml": `apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: owl }\nspec:\n  source:\n    repoURL: "${charts}"\n    chart: owl\n    targetRevision: 1.0.0\n    helm:\n      parameters: [{ name: old, value: "2" }]\n`,
      },
    };
    const w = await world({
      ...config({ owl: { oci: `${charts}/owl`, updates: [{ [target]: path }] } }),
      ...users[target],
    });
    expect(w.pull().body).toContain("secrets");
    expect(w.pull().body.match(/.*still sets.*/g)).toEqual([
      expect.stringMatching(`${user} still sets \`old\``),
    ]);
  },
);

test("of two upstreams that follow one chart, findings name the one whose target moved", async () => {
  const registry = await startRegistry();
  onTestFinished(() => registry.close());
  for (const [version, rbac] of Object.entries({
    "1.0.0": role("pods"),
    "1.1.0": role("secrets"),
  })) {
    const files = {
      "Chart.yaml": `apiVersion: v2\nname: owl\nversion: ${version}\n`,
      "templates/role.yaml": rbac,
    };
    const entries = Object.entries(files).map(
      ([name, text]) => [name, { bytes: Buffer.from(text), executable: false }] as const,
    );
    registry.addChart("charts/owl", version, packArchive("owl", new Map(entries)));
  }
  const oci = `${registry.host}/charts/owl`;
  const app = `apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: owl }\nspec:\n  source:\n    repoURL: "${registry.host}/charts"\n    chart: owl\n    targetRevision: 1.0.0\n`;
  const w = await world({
    ...config({
      "owl-dev": { oci, versions: "1.0.x", updates: [{ argo: "dev.yaml" }] },
      "owl-staging": { oci, updates: [{ argo: "staging.yaml" }] },
      "owl-prod": { oci, versions: "1.0.x", updates: [{ argo: "prod.yaml" }] },
    }),
    "dev.yaml": app,
    "staging.yaml": app,
    "prod.yaml": app,
  });
  expect(w.pull("chartwright/main/owl-staging").body).toMatch(/owl-staging: .*secrets/);
});

test("a person's pull request gets a check run with annotations, which `fix` turns green", async () => {
  const w = await world({ ...chartFiles(), "zoo/templates/role.yaml": role("pods") });
  await w.charts.commit("mine", { "zoo/templates/role.yaml": role("pods", "secrets") });
  const pull = await w.after(w.charts.openPull({ head: "mine" }));
  expect(one(w.charts.checkRuns)).toMatchObject({
    headSha: pull.headSha,
    conclusion: "failure",
    annotations: [
      { path: "zoo/Chart.yaml", start_line: 4, title: "version-not-bumped" },
      { path: "zoo/templates/role.yaml", title: "rbac-granted" },
    ],
  });
  await w.say(pull, "/chartwright fix");
  expect(await w.charts.read("mine", "zoo/Chart.yaml")).toBe(chartYaml("0.3.1"));
  expect(w.charts.checkRuns.at(-1)).toMatchObject({ headSha: pull.headSha, conclusion: "success" });
  expect(await w.writes(() => w.after(w.charts.commit("main", { a: "a" })))).toEqual([]);
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.3.1") }));
  expect(w.charts.checkRuns.at(-1)?.conclusion).toBe("failure");
});

test("a fork's mistake in the config is shown at its line", async () => {
  const w = await world();
  const fork = await w.github.createRepository("stranger/charts", { forkOf: w.charts });
  await fork.commit("mine", { [CONFIG]: "version: 1\nupstream: {}\n" }, { by: "stranger" });
  await w.after(w.charts.openPull({ head: "mine", from: fork, by: "stranger" }));
  expect(one(w.charts.checkRuns).annotations).toMatchObject([{ path: CONFIG, start_line: 2 }]);
});

test("a parent chart that still sets a value which its subchart drops is told, and no other", async () => {
  const parent = (name: string, values: string) => ({
    [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\ndependencies:\n  - { name: zoo, version: "*", repository: "file://../zoo" }\n`,
    [`${name}/values.yaml`]: values,
  });
  const w = await world({
    ...chartFiles(),
    ...parent("park", "zoo:\n  replicas: 2\n"),
    ...parent("farm", "replicas: 2\n"),
  });
  await w.charts.commit("mine", {
    "zoo/values.yaml": "owl:\n  tag: v1.0.0\nfox:\n  tag: v1.0.0\n",
  });
  await w.after(w.charts.openPull({ head: "mine" }));
  const orphans = one(w.charts.checkRuns).annotations.filter(
    ({ title }) => title === "override-orphaned",
  );
  expect(orphans).toMatchObject([{ path: "park/values.yaml", start_line: 2 }]);
});

test("what a chart and the chart that depends on it both show is said once", async () => {
  const w = await world({
    ...chartFiles(),
    "zoo/templates/role.yaml": role("pods"),
    "park/Chart.yaml": `apiVersion: v2\nname: park\nversion: 1.0.0\ndependencies:\n  - { name: zoo, version: "*", repository: "file://../zoo" }\n`,
  });
  await w.charts.commit("mine", {
    "zoo/templates/role.yaml": role("pods", "secrets"),
    "park/a.txt": "a",
  });
  const answer = await w.say(await w.charts.openPull({ head: "mine" }), "/chartwright diff");
  expect(answer).toMatch(/1 warning\.\n\n- \*\*Warning:\*\* park, zoo: .*secrets/);
});
