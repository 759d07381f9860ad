import { expect, it } from "vitest";
import { fileIn } from "../../src/model/tree.ts";
import { pathMatcher } from "../../src/text/glob.ts";

it.each([
  ["a", ["a/x"]],
  ["a*", ["a/x", "ab/x"]],
  ["{a,b}", ["a/x", "b/x"]],
  ["ab/x|b/x", ["ab/x", "b/x"]],
])("the glob %s matches %j", (glob, paths) => {
  expect(["a/x", "ab/x", "b/x"].filter(pathMatcher(glob))).toEqual(paths);
});

it.each(["a/b", "a/b/", "./a/b", "a//b", "a/c/../b"])("a file in %s has one spelling", (folder) => {
  expect(fileIn(folder, "Chart.yaml")).toBe("a/b/Chart.yaml");
});
