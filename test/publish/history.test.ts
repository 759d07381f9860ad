import { expect, test } from "vitest";
import { world } from "../support/app.ts";
import {
  chart,
  mergeEdits,
  publishing,
  RELEASE_AND_INDEX,
  tags,
  type World,
} from "../support/publishing.ts";
import { config } from "../support/workspace.ts";

const ZOO = { ...publishing(), ...chart("zoo", "1.0.0") };
const numbered = (rest: string) => chart("zoo", `"%%MAJOR%%.${rest}"`);
const zooIn = (folder: string) =>
  Object.fromEntries(
    Object.entries(chart("zoo", "1.0.0")).map(([path, text]) => [`${folder}/${path}`, text]),
  );
const defaults = (w: World, rest: object) =>
  w.after(w.github.createRepository("acme/.github", { files: config({}, rest) }));

test("a new release branch publishes no old commit under today's macros", async () => {
  const major = (MAJOR: string) =>
    publishing(RELEASE_AND_INDEX, { branches: ["main", "old"], macros: { MAJOR } });
  const w = await world({ ...major("303"), ...numbered("0.0") });
  await mergeEdits(w, { ...major("304"), ...numbered("1.0") });
  await w.after(w.charts.commit("old", { "README.md": "" }));
  expect(tags(w.charts)).toEqual(["zoo-303.0.0", "zoo-304.1.0"]);
});

test("an organisation's macro skips no quick merge, and its change renumbers only the current version", async () => {
  const w = await world({ "README.md": "" });
  const shared = await defaults(w, { macros: { MAJOR: "303" } });
  await mergeEdits(w, { ...publishing(), ...numbered("0.0") });
  await w.stop();
  for (const rest of ["1.0", "2.0"]) await w.charts.commit("main", numbered(rest));
  await w.start();
  await w.after(shared.commit("main", config({}, { macros: { MAJOR: "304" } })));
  expect(tags(w.charts)).toEqual(["zoo-303.0.0", "zoo-303.1.0", "zoo-303.2.0", "zoo-304.2.0"]);
});

test("an organisation's `publish` starts at the current version, and a repository can refuse it", async () => {
  const w = await world({ ...config({}), ...chart("zoo", "0.9.0") });
  await mergeEdits(w, chart("zoo", "1.0.0"));
  await defaults(w, { publish: RELEASE_AND_INDEX });
  await mergeEdits(w, chart("zoo", "1.0.1"));
  await mergeEdits(w, { ...config({}, { publish: false }), ...chart("zoo", "1.0.2") });
  expect(tags(w.charts)).toEqual(["zoo-1.0.0", "zoo-1.0.1"]);
  expect(w.dashboard().body).not.toContain("chartwright.yml");
});

test("a config with a mistake did not turn publishing on", async () => {
  const w = await world({ ...config({}, { typo: 1 }), ...chart("zoo", "0.1.0") });
  await mergeEdits(w, chart("zoo", "1.0.0"));
  await mergeEdits(w, publishing());
  expect(tags(w.charts)).toEqual(["zoo-1.0.0"]);
});

test("a version is not refused for lacking what a later config names", async () => {
  const w = await world({ ...ZOO, "zoo/values.yaml": "a: 1\n" });
  await w.stop();
  await w.charts.commit("main", chart("zoo", "1.0.1"));
  const owl = { updates: [{ value: "zoo/values.yaml", path: "tag" }] };
  await w.charts.commit("main", {
    ...chart("zoo", "1.1.0"),
    "zoo/values.yaml": "tag: v1.0.0\n",
    ...config({ owl }, { publish: RELEASE_AND_INDEX }),
  });
  await w.start();
  expect(tags(w.charts)).toEqual(["zoo-1.0.0", "zoo-1.0.1", "zoo-1.1.0"]);
});

test.each([
  ["ignore", publishing(RELEASE_AND_INDEX, { ignore: ["elk"] })],
  ["publish.charts", publishing({ ...RELEASE_AND_INDEX, charts: "zoo" })],
])(
  "a chart that `%s` no longer leaves out goes out at its current version only",
  async (_, narrow) => {
    const w = await world({ ...ZOO, ...narrow, ...chart("elk", "0.1.0") });
    await mergeEdits(w, chart("elk", "1.0.0"));
    await mergeEdits(w, publishing());
    expect(tags(w.charts)).toEqual(["zoo-1.0.0", "elk-1.0.0"]);
  },
);

test("two folders with one name and version are refused until one is chosen", async () => {
  const w = await world({ ...ZOO, ...zooIn("examples") });
  expect(tags(w.charts)).toEqual([]);
  expect(w.dashboard().body).toContain("examples/zoo and zoo are both zoo 1.0.0");
  await mergeEdits(w, publishing({ ...RELEASE_AND_INDEX, charts: "zoo" }));
  expect(tags(w.charts)).toEqual(["zoo-1.0.0"]);
});

test("a chart that moves to another folder has not changed", async () => {
  const w = await world(ZOO);
  const gone = Object.keys(chart("zoo", "1.0.0")).map((path) => [path, null]);
  await mergeEdits(w, { ...Object.fromEntries(gone), ...zooIn("charts") });
  expect(w.dashboard().body).not.toContain("has changed");
  await mergeEdits(w, { "charts/zoo/values.yaml": "a: 1\n" });
  expect(w.dashboard().body).toContain("zoo has changed (values.yaml)");
});
