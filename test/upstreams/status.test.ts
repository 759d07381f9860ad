import { expect, it } from "vitest";
import { world } from "../support/app.ts";
import { chartArchive, owlInIndex } from "../support/helm-repository.ts";
import { Follower, owlInRegistry, owlOnGitHub } from "../support/owl.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

it("warns of a chart that its index calls deprecated, and still moves it", async () => {
  const { origin } = await owlInIndex(["1.1.0"], { deprecated: true });
  const { exit, stdout, stderr, files } = await new Follower("1.0.0", origin).bump();
  expect([exit, files["values.yaml"]]).toEqual([0, "owl: 1.1.0\n"]);
  expect(stdout + stderr).toContain("upstream-deprecated");
});

it.each([
  ["1.1.0", true],
  ["1.0.0", false],
])("warns of a registry's chart whose %s is deprecated: %s", async (deprecated, warns) => {
  const { registry, oci } = await owlInRegistry([]);
  for (const version of ["1.0.0", "1.1.0"])
    registry.addChart("acme/owl", version, chartArchive("owl", version), {
      deprecated: version === deprecated,
    });
  const workspace = new Workspace({
    "fleet.yaml": `helm: { chart: "oci://${oci}", version: 1.0.0 }\n`,
  });
  const { exit, stdout, stderr, files } = await workspace.runWithoutMirror("bump");
  expect([exit, files["fleet.yaml"]]).toEqual([0, expect.stringContaining("1.1.0")]);
  expect((stdout + stderr).includes("upstream-deprecated")).toBe(warns);
});

it("reads a chart's -1 as a prerelease", async () => {
  const { origin } = await owlInIndex(["1.0.0-2", "1.0.0", "1.1.0-1"]);
  expect(await new Follower("1.0.0-1", origin).bumped()).toBe("1.0.0");
});

it("warns of an archived repository", async () => {
  const { github, follow } = await owlOnGitHub(["v1.0.0"]);
  github.intercept(({ path }) =>
    path === "/repos/acme/owl" ? { status: 200, body: { archived: true } } : undefined,
  );
  const { exit, stdout, stderr } = await follow("1.0.0").runWithoutMirror("outdated");
  expect(exit).toBe(0);
  expect(stdout + stderr).toMatch(/acme\/owl, which is archived/);
});

it("fails where the digest of a current tag cannot be looked up", async () => {
  const { registry, oci } = await owlInRegistry([]);
  const digest = registry.addImage("acme/owl", "1.0.0");
  registry.intercept(({ path }) => (path.includes("/manifests/") ? { status: 400 } : undefined));
  const follow = (held: string) => new Follower(held, { oci, updates: [{ image: oci }] });
  expectRefusal(await follow(`${oci}:1.0.0@${digest}`).runWithoutMirror("outdated"), "400");
  expect((await follow(`${oci}:1.0.0`).runWithoutMirror("outdated")).stdout).toContain(
    "up to date",
  );
});

it("offers a digest that was pushed again after its tag was merged", async () => {
  const { registry, oci } = await owlInRegistry([]);
  const old = registry.addImage("acme/owl", "1.0.0");
  registry.addImage("acme/owl", "1.1.0");
  const app = await world({
    ...config({ owl: { oci, updates: [{ image: oci }] } }),
    "pod.yaml": `image: ${oci}:1.0.0@${old}\n`,
  });
  await app.after(app.charts.merge(app.pull().number));
  expect(app.open()).toEqual([]);
  registry.addImage("acme/owl", "1.1.0", { multiPlatform: true });
  await app.again();
  expect(app.pull().title).toContain("1.1.0");
});
