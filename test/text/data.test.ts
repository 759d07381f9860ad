import { describe, expect, test } from "vitest";
import { loadDocuments } from "../../src/text/yaml/data.ts";

const lines = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");
const nested = (depth) => `${"[".repeat(depth)}${"]".repeat(depth)}`;

test.each([
  ["a bracket under its key", "a:\n  b: [\n    1\n  ]\n", { a: { b: [1] } }],
  ["an unknown tag", "a: !secret owl\n", { a: "owl" }],
  ["a merge beside a tag", "a: &a { b: !x c }\nd: { <<: *a }\n", { a: { b: "c" }, d: { b: "c" } }],
])("%s is read", (_name, text, data) => {
  expect(loadDocuments(text, "a.yaml")).toEqual([data]);
});

// The second parser reads what the first refuses, so no limit or mistake may get past it.
describe.each([
  ["plain YAML", "first: 1\n"],
  ["YAML that only the second parser takes", "first: !x 1\n"],
])("in %s", (_name, head) => {
  const load = (text) => () => loadDocuments(head + text, "templates/a.yaml");

  test.each([
    ["deep nesting", `a: ${nested(101)}\n`, "100 levels"],
    ["deep nesting that looks like an action", `a: {{ b: ${nested(101)} }}\n`, "100 levels"],
    [
      "deep nesting through aliases",
      `a: &a ${nested(60)}\nb: ${nested(60).replace("[]", "[*a]")}\n`,
      "100 levels",
    ],
    ["an alias in its own anchor", "a: &a { b: *a }\n", "inside its own anchor"],
    [
      "growth through aliases",
      `a: &a ${"x".repeat(5000)}\nb: [${"*a,".repeat(500)}]\n`,
      "100 times",
    ],
    ["too many aliases", `a: &a x\nb: [${"*a,".repeat(10_001)}]\n`, "10,000 anchors and aliases"],
    [
      "too many merged keys",
      `a: &a\n${lines(50, (n) => `  k${n}: 1`)}${lines(201, (n) => `b${n}: { <<: *a }`)}`,
      "10,000 merged keys",
    ],
    ["too many values", `a: [${"1,".repeat(3_000_001)}]\n`, "3 million"],
  ])("%s is refused", (_limit, text, cause) => {
    expect(load(text)).toThrow(cause);
  });

  test.each([
    ["a key under a value", "a: b: c\n", "not valid YAML"],
    ["an alias with no anchor", "a: *b\n", "no anchor for the alias *b"],
    ["an action that was not rendered", "a: {{ b }}\n", "a key is a map"],
    ["a control character", "a: b\u0000\n", "control character"],
  ])("%s is refused at its line", (_mistake, text, cause) => {
    const fault = expect.objectContaining({ line: 2, message: expect.stringContaining(cause) });
    expect(load(text)).toThrow(fault);
  });
});

test("a lone directive is not taken for an empty file", () => {
  expect(() => loadDocuments("%NAME%: 1\n", "a.yaml")).toThrow("not valid YAML");
});
