import { expect, test } from "vitest";
import { startRegistry } from "../stand-in/registry.ts";
import { botComments, chartYaml, one, world } from "../support/app.ts";
import { CONFIG, config } from "../support/workspace.ts";

const ensure = [{ kind: "HelmRelease", defaults: { "spec.timeout": "9m" } }];
const bare = "apiVersion: v2\nkind: HelmRelease\nmetadata:\n  name: owl\nspec:\n  interval: 1m\n";
const mended = `${bare}  timeout: 9m\n`;

test("what `ensure` finds missing is offered in one pull request, which can be declined", async () => {
  const w = await world({ ...config({}, { ensure }), "a.yaml": bare });
  await w.after(w.charts.commit("main", { "b.yaml": bare }));
  expect(await w.charts.files(w.pull().head)).toMatchObject({ "a.yaml": mended, "b.yaml": mended });
  expect(w.pull().body).toContain("| `b.yaml` | HelmRelease/owl | `spec.timeout` |");
  await w.after(w.charts.close(w.pull().number));
  expect(w.open()).toEqual([]);
  await w.say(w.dashboard(), "/chartwright fix");
  const pull = w.pull();
  await w.after(w.charts.commit("main", { "a.yaml": mended, "b.yaml": null }));
  expect([pull.state, one(botComments(pull))]).toEqual([
    "closed",
    expect.stringContaining("no longer needed"),
  ]);
});

test("auto-merge, which goes by how far an upstream moved, leaves it alone", async () => {
  const w = await world({
    ...config({}, { ensure, pullRequests: { autoMerge: ["patch"] } }),
    "a.yaml": bare,
  });
  await w.after(w.charts.check(w.pull().head, { conclusion: "success" }));
  expect(w.pull().merged).toBe(false);
});

test("`fix` on a person's pull request adds a commit", async () => {
  const w = await world(config({}, { ensure }));
  await w.charts.commit("mine", { "a.yaml": bare });
  await w.say(await w.charts.openPull({ head: "mine" }), "/chartwright fix");
  expect(await w.charts.read("mine", "a.yaml")).toBe(mended);
});

async function unconfigured({
  onTestFinished,
}: {
  onTestFinished(end: () => Promise<void>): void;
}) {
  const registry = await startRegistry();
  onTestFinished(() => registry.close());
  for (const tag of ["1.0.0", "1.1.0"]) registry.addImage("acme/owl", tag);
  const values = `image:\n  repository: ${registry.host}/acme/owl\n  tag: 1.0.0\n`;
  return world({ "zoo/Chart.yaml": chartYaml("0.3.0"), "zoo/values.yaml": values });
}

test("a repository with charts and no config gets one onboarding pull request", async (context) => {
  const w = await unconfigured(context);
  expect(w.pull().body).toContain("| owl | `1.0.0` | `1.1.0` |");
  expect(w.charts.issues).toEqual([]);
  const edited = `${await w.charts.read(w.pull().head, CONFIG)}# Mine\n`;
  await w.after(w.charts.commit(w.pull().head, { [CONFIG]: edited }));
  await w.after(w.charts.merge(w.pull().number));
  expect(await w.charts.read("main", CONFIG)).toBe(edited);
  expect(w.pull().title).toBe("Update owl to 1.1.0");
});

test("an onboarding pull request that was closed never comes again", async (context) => {
  const w = await unconfigured(context);
  await w.charts.close(w.pull().number);
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.4.0") }));
  expect(w.open()).toEqual([]);
});
