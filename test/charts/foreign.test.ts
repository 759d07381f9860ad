import { expect, test } from "vitest";
import { isForeignChart } from "../../src/charts/foreign.ts";
import { memoryTree } from "../../src/model/tree.ts";

const chart = (name, rest = "") => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${rest}`;
const DEPENDENCIES = `dependencies:
  - { name: fox, version: 1.0.0, repository: "https://charts.example.com" }
  - { name: hen, version: 1.0.0, repository: "file://charts/hen" }
`;
const CHARTS = {
  owl: chart("owl", DEPENDENCIES),
  "owl/charts/fox": chart("fox"),
  "owl/charts/fox/charts/broken": "name: [",
  "owl/charts/fox/charts/broken/charts/cub": chart("cub"),
  "owl/charts/fox-1.0.0": chart("fox"),
  "owl/charts/hen": chart("hen"),
  "owl/examples/fox": chart("fox"),
};
const tree = memoryTree(
  new Map(
    Object.entries(CHARTS).map(([folder, text]) => [
      `${folder}/Chart.yaml`,
      { bytes: Buffer.from(text), executable: false },
    ]),
  ),
);

test.each([
  ["a chart with none around it is ours", "owl", false],
  ["an unpacked dependency is foreign", "owl/charts/fox", true],
  ["it is known by its name in any folder of charts/", "owl/charts/fox-1.0.0", true],
  [
    "all within it is foreign, past a broken chart",
    "owl/charts/fox/charts/broken/charts/cub",
    true,
  ],
  ["a local dependency is ours", "owl/charts/hen", false],
  ["a dependency's namesake outside charts/ is ours", "owl/examples/fox", false],
])("%s", async (_name, folder, isForeign) => {
  expect(await isForeignChart(tree, folder)).toBe(isForeign);
});

test("what lies within a vendored chart is foreign, but not that chart itself", async () => {
  const isVendored = ({ name }) => name === "owl";
  expect(await isForeignChart(tree, "owl/charts/hen", isVendored)).toBe(true);
  expect(await isForeignChart(tree, "owl", isVendored)).toBe(false);
});
