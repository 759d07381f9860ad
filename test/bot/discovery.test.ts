import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { chartFiles, chartYaml, world } from "../support/app.ts";
import { discovering, images } from "../support/discovering.ts";
import { CONFIG } from "../support/workspace.ts";

const TWO = ["1.0.0", "1.1.0"];

test("a branch and an ignore stay with their origin when a namesake comes or takes its place", async () => {
  const { pod } = await images({ "acme/owl": TWO, "other/owl": TWO });
  const w = await world({ ...discovering(), "a.yaml": pod("acme/owl:1.0.0") });
  const first = w.pull();
  expect([first.head, first.title]).toEqual([
    expect.stringMatching(/^chartwright\/main\/owl--[0-9a-f]{6}$/),
    "Update owl to 1.1.0",
  ]);
  await w.say(first, "/chartwright hold");
  await w.after(w.charts.commit("main", { "b.yaml": pod("other/owl:1.0.0") }));
  expect(w.open().map(({ title }) => title)).toEqual([
    "Update acme-owl to 1.1.0",
    "Update other-owl to 1.1.0",
  ]);
  expect(w.pull(first.head).body).toContain("On hold");
  expect(await w.say(w.dashboard(), "/chartwright ignore owl")).toContain("could be");
  await w.say(first, "/chartwright ignore");
  await w.after(w.charts.commit("main", { "a.yaml": null }));
  expect([first.state, w.pull().title]).toEqual(["closed", "Update owl to 1.1.0"]);
  await w.after(w.charts.commit("main", { "a.yaml": pod("acme/owl:1.0.0"), "b.yaml": null }));
  expect(w.open()).toEqual([]);
  await w.say(w.dashboard(), "/chartwright unignore owl");
  expect(w.pull().head).toBe(first.head);
});

test("series share an origin's pull requests, and paths with another policy get their own", async () => {
  const { pod } = await images({ "acme/owl": ["1.0.0", "1.1.0", "2.0.0", "2.1.0"] });
  const w = await world({
    ...discovering({ rules: [{ match: { paths: "prod" }, labels: ["prod"] }] }),
    "old.yaml": pod("acme/owl:1.0.0"),
    "new.yaml": pod("acme/owl:2.0.0"),
    "prod/a.yaml": pod("acme/owl:2.0.0"),
  });
  const shown = () =>
    w.open().map(({ head, title }) => `${head.replace(/.*--[0-9a-f]{6}/, "")}: ${title}`);
  expect(shown()).toEqual([
    ": Update owl to 2.1.0, owl-1 to 1.1.0",
    "--major: Update owl-1 to 2.1.0",
    "-prod: Update owl-prod to 2.1.0",
  ]);
  await w.after(w.charts.close(w.open()[1].number));
  await w.after(w.charts.commit("main", { "new.yaml": null }));
  expect(shown()).toEqual([": Update owl to 1.1.0", "-prod: Update owl-prod to 2.1.0"]);
});

const application = (image: string) => ({
  "zoo/Chart.yaml": `${chartYaml("0.3.0")}appVersion: 1.0.0\nsources:\n  - https://github.com/acme/zoo\n  - https://github.com/acme/owl\n`,
  "zoo/values.yaml": `image:\n  repository: ${image}\n  tag: 1.0.0\n`,
  "zoo/crds/owls.yaml": `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: owls.acme.io\nspec:\n  group: acme.io\n  scope: Cluster\n  names: { kind: Owl, plural: owls }\n  versions:\n    - { name: v1, served: true, storage: true }\n`,
});

test("an unchanged tree costs no request for its guesses, and a guess that is down closes nothing", async () => {
  const { registry } = await images({ "acme/owl": TWO });
  const w = await world({ ...discovering(), ...application(`${registry.host}/acme/owl`) });
  await w.release(w.owl, "v1.1.0");
  const pull = w.pull();
  expect(pull.draft).toBe(true);
  expect(pull.body).not.toContain("✅");
  const guessed = () => w.github.requests.filter(({ path }) => path.startsWith("/repos/acme/zoo"));
  const asked = guessed().length;
  expect(asked).toBeGreaterThan(0);
  await w.say(w.dashboard(), "/chartwright status");
  await w.after(w.charts.commit("main", { "README.md": "Charts\n" }));
  expect(guessed()).toHaveLength(asked);

  w.github.intercept(({ path }) =>
    path.includes("/repos/acme/zoo") ? { status: 400 } : undefined,
  );
  expect((await w.writes(() => w.again())).filter((write) => !write.includes("/issues/"))).toEqual(
    [],
  );
  expect([w.pull().number, w.dashboard().body]).toEqual([
    pull.number,
    expect.stringContaining("400"),
  ]);
});

test("a person's pull request may remove what was discovered", async () => {
  const { pod } = await images({ "acme/owl": ["1.0.0"] });
  const w = await world({
    ...discovering(),
    "zoo/Chart.yaml": chartYaml("0.3.0"),
    "a.yaml": pod("acme/owl:1.0.0"),
  });
  await w.charts.commit("mine", { "a.yaml": null, "zoo/Chart.yaml": chartYaml("0.3.1") });
  const pull = await w.after(w.charts.openPull({ head: "mine" }));
  expect(await w.say(pull, "/chartwright fix")).not.toMatch(/Error|Warning/);
});

test("an organisation's `discover` serves repositories with no file, but no fork, and publishes nothing", async () => {
  const { pod } = await images({ "acme/owl": TWO });
  const files = { "a.yaml": pod("acme/owl:1.0.0"), "zoo/Chart.yaml": chartYaml("0.3.0") };
  const w = await world(files);
  const onboarding = w.pull();
  expect(await w.charts.read(onboarding.head, CONFIG)).toContain("discover: true");
  const fork = await w.after(w.github.createRepository("acme/fork", { forkOf: w.charts }));
  const archived = await w.after(w.github.createRepository("acme/old", { files, archived: true }));
  const empty = await w.after(
    w.github.createRepository("acme/empty", { files: { "a.yaml": "a: 1\n" } }),
  );
  const defaults = await w.after(
    w.github.createRepository("acme/.github", { files: { "README.md": "" } }),
  );
  await w.after(defaults.commit("main", discovering({ publish: { githubRelease: {} } })));
  expect([onboarding.state, w.pull().title]).toEqual(["closed", "Update owl to 1.1.0"]);
  expect(w.dashboard().body).toContain("by its organisation's defaults");
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.4.0") }));
  expect(await w.charts.git("tag")).toBe("");
  expect([fork, archived, empty].flatMap(({ pulls, issues }) => [...pulls, ...issues])).toEqual([]);
});

test("a repository with nothing to find is cloned again only when a manifest changes", async () => {
  const { pod } = await images({ "acme/owl": TWO });
  const w = await world({ "a.yaml": "a: 1\n" });
  const clones = join(w.data, "clones");
  for (const name of readdirSync(clones)) rmSync(join(clones, name), { recursive: true });
  await w.after(w.charts.commit("main", { "README.md": "Charts\n" }));
  expect(readdirSync(clones)).toEqual([]);
  await w.after(w.charts.commit("main", { "a.yaml": pod("acme/owl:1.0.0") }));
  expect(w.pull().title).toBe("Set up Chartwright");
});

test("the dashboard lists what a written config leaves out, and fits however much that is", async () => {
  const { pod } = await images({});
  const many = Array.from({ length: 900 }, (_, at) => pod(`acme/${"elk".repeat(20)}${at}:1.0.0`));
  const w = await world({
    ...chartFiles({}, { owl: { versions: "1.0.x" } }),
    "many.yaml": many.join("---\n"),
    "examples/a.yaml": pod("acme/owl:1.0.0"),
    "broken.yaml": "image: acme/owl:1.0.0\n  a: [\n",
  });
  await w.release(w.owl, "v1.1.0");
  const { body } = w.dashboard();
  expect(body).toMatch(/\| owl \|.*\| +\(`v1.1.0` is not taken: outside `versions`\) \|/);
  for (const part of [
    "900 references",
    "add `discover: true`",
    "`examples/a.yaml:8`",
    "broken.yaml",
  ])
    expect(body).toContain(part);
});
