import { expect, test } from "vitest";
import { world } from "../support/app.ts";
import { discovering, images } from "../support/discovering.ts";

const PATCHES = "chartwright/main/patches";

test("one rule gathers all patches, beside each upstream's minor update", async () => {
  const { pod } = await images({
    "acme/owl": ["1.0.0", "1.0.1", "1.1.0"],
    "acme/fox": ["1.0.0", "1.0.2"],
    "acme/elk": ["1.0.0", "1.0.3"],
  });
  const rules = (fox: object) => [
    { match: { update: "patch" }, group: "patches", labels: ["patch"], autoMerge: true },
    { match: { name: "fox" }, labels: ["fox"], ...fox },
    { match: { name: "elk", update: "patch" }, minimumReleaseAge: "2d" },
  ];
  const w = await world({
    ...discovering({ rules: rules({ autoMerge: false }) }),
    "owl.yaml": pod("acme/owl:1.0.0"),
    "elk.yaml": pod("acme/elk:1.0.0"),
  });
  await w.after(w.charts.commit("main", { "fox.yaml": pod("acme/fox:1.0.0") }));
  const patches = w.pull(PATCHES);
  expect(w.open().map(({ title, labels }) => [title, labels])).toEqual([
    ["Update fox to 1.0.2, owl to 1.0.1", ["patch", "fox"]],
    ["Update owl to 1.1.0", []],
  ]);
  expect(w.dashboard().body).toContain("elk `1.0.3` is younger");
  await w.after(w.charts.check(PATCHES, { conclusion: "success" }));
  expect(patches.merged).toBe(false);
  await w.after(w.charts.commit("main", discovering({ rules: rules({}) })));
  expect(patches.merged).toBe(true);
});

test("in a group, an upstream that fails stops no other, and a host that is down drops no move", async () => {
  const { pod, registry } = await images({
    "acme/owl": ["1.0.0", "1.1.0"],
    "acme/fox": ["1.0.0", "1.1.0"],
  });
  const w = await world({
    ...discovering({ rules: [{ group: "all" }] }),
    "owl.yaml": pod("acme/owl:1.0.0"),
    "fox.yaml": pod("acme/fox:1.0.0"),
    "gone.yaml": pod("acme/gone:1.0.0"),
  });
  const title = "Update fox to 1.1.0, owl to 1.1.0";
  expect(w.pull().title).toBe(title);
  expect(w.dashboard().body).toMatch(/\| gone \|.*see below/);
  registry.intercept(({ path }) => (path.includes("/fox/") ? { status: 400 } : undefined));
  await w.again();
  expect(w.dashboard().body).toContain("400");
  expect(w.pull().title).toBe(title);
});

test("each digest that is pushed again gets a pull request", async () => {
  const { pod, registry } = await images({});
  const push = (multiPlatform: boolean) =>
    registry.addImage("acme/owl", "1.0.0", { multiPlatform });
  const first = push(false);
  const w = await world({
    ...discovering(),
    "a.yaml": pod(`acme/owl:1.0.0@sha256:${"0".repeat(64)}`),
  });
  expect(w.pull().title).toBe(`Update owl 1.0.0 to digest ${first.slice(7, 19)}`);
  await w.after(w.charts.close(w.pull().number));
  expect(w.open()).toEqual([]);
  const second = push(true);
  await w.again();
  expect(await w.charts.read(w.pull().head, "a.yaml")).toContain(second);
  expect(w.pull().body).toContain("pushed again");
});
