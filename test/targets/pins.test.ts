import { expect, test } from "vitest";
import { rangeStart } from "../../src/charts/pin.ts";
import { bareVersion } from "../../src/model/version.ts";
import { imagePolicyLines } from "../../src/text/image-policy.ts";

test.each([
  ["8.3.*", "8.3.0"],
  ["~> v1.2", "1.2.0"],
  [">=1.2.0-0", "1.2.0"],
  ["^1.2.0-rc-2", "1.2.0-rc-2"],
  ["<2.0.0 >=1.2.0", "1.2.0"],
  ["1.x || 2.x", "2.0.0"],
  ["<2.0.0", undefined],
])("the range %s starts at %s", (range, start) => {
  const found = rangeStart(range);
  expect(found && bareVersion(found)).toBe(start);
});

test("only Flux's own marker, in a comment, hands a line to its image automation", () => {
  const lines = [
    'tag: 1.0.0 # {"$imagepolicy": "apps:owl:tag"}',
    "tag: 1.0.0 # no $imagepolicy here",
    'owl: { tag: 1.0.0, note: "$imagepolicy" }',
    'tag: 1.0.0 #{ "$imagepolicy" : "apps:fox:tag" }',
  ];
  expect([...imagePolicyLines(lines.join("\r\n"))]).toEqual([1, 4]);
});
