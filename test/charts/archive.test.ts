import { gunzipSync, gzipSync } from "node:zlib";
import { Header, type HeaderData } from "tar/header";
import { expect, it } from "vitest";
import { packArchive, readArchive } from "../../src/charts/archive.ts";
import { helmignore } from "../../src/charts/helmignore.ts";

const MIB = 1024 * 1024;
const file = (text: string, executable = false) => ({ bytes: Buffer.from(text), executable });
const FILES = new Map([
  ["values.yaml", file("")],
  ["Chart.yaml", file("name: owl\n")],
  [`files/${"é".repeat(120)}.sh`, file("x".repeat(200_000), true)],
]);

function entry(fields: HeaderData): Buffer {
  const block = Buffer.alloc(512 + (fields.size ?? 0));
  new Header({ type: "File", size: 0, mode: 0o644, ...fields }).encode(block);
  return gzipSync(block);
}
const holding = (...entries: Buffer[]): Buffer =>
  Buffer.concat([entry({ path: "owl/Chart.yaml" }), ...entries]);

it("packs the same bytes in whatever order, and reads back every file", async () => {
  const archive = packArchive("owl", FILES);
  expect(packArchive("owl", new Map([...FILES].reverse()))).toEqual(archive);
  expect(await readArchive(archive, "owl.tgz")).toEqual(FILES);
});

it.for<[string, () => Buffer, string]>([
  ["a path upwards", () => holding(entry({ path: "owl/../x" })), "outside the chart"],
  ["backslashes upwards", () => holding(entry({ path: "owl\\..\\x" })), "outside the chart"],
  ["an absolute path", () => holding(entry({ path: "/owl/x" })), "outside the chart"],
  ["a second folder", () => holding(entry({ path: "other/x" })), "outside the chart"],
  ["a git folder", () => holding(entry({ path: "owl/.git/config" })), "outside the chart"],
  [
    "a link",
    () => holding(entry({ path: "owl/x", type: "SymbolicLink", linkpath: "y" })),
    "a link",
  ],
  ["a hard link", () => holding(entry({ path: "owl/x", type: "Link", linkpath: "y" })), "a link"],
  ["a large file", () => holding(entry({ path: "owl/x", size: 6 * MIB })), "more than 5 MiB"],
  [
    "too much",
    () => holding(...Array(21).fill(entry({ path: "owl/x", size: 5 * MIB }))),
    "100 MiB",
  ],
  ["two layers", () => gzipSync(holding()), "compressed twice"],
  ["no Chart.yaml", () => entry({ path: "owl/x" }), "no Chart.yaml"],
  ["a web page", () => Buffer.from("<html>"), "not a chart archive"],
  [
    "half a tar",
    () => gzipSync(gunzipSync(packArchive("owl", FILES)).subarray(0, 9000)),
    "not a chart",
  ],
])("refuses an archive with %s", async ([, make, cause]) => {
  await expect(readArchive(make(), "owl.tgz")).rejects.toThrow(cause);
});

it.for([
  ["*.bak\r", "a/b.bak", true],
  ["ci/", "a/ci/b", true],
  ["ci/", "ci", false],
  ["/b", "a/b", false],
  ["a/*", "a/b/c", true],
  ["# b", "templates/.swap", true],
  ["!b", "Chart.yaml", true],
] as const)("the .helmignore %j leaves out %s: %s", ([rule, path, isIgnored]) => {
  expect(helmignore(rule, ".helmignore")(path)).toBe(isIgnored);
});
