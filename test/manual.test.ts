import { existsSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../src/config/load.ts";
import { RULE_TRAITS } from "../src/model/rule-names.ts";
import { readFolder } from "./support/read-folder.ts";

const within = (folder: string) =>
  Object.entries(readFolder(folder)).map(([path, text]) => ({ path: `${folder}/${path}`, text }));
const pages = [
  ...["README.md", "CONTRIBUTING.md"].map((path) => ({ path, text: readFileSync(path, "utf8") })),
  ...within("docs"),
];

// A YAML block that is no config says so after its language, as in "yaml workflow".
const examples = pages.flatMap(({ path, text }) =>
  Array.from(text.matchAll(/^( *)```yaml\n([\s\S]*?)^\1```/gm), ([, margin = "", block = ""]) => ({
    path,
    block: block.replace(new RegExp(`^${margin}`, "gm"), ""),
  })),
);

test("the manual has config examples to load", () => {
  expect(examples.length).toBeGreaterThan(10);
});

test.each(examples)("a config example in $path loads (%#)", ({ block }) => {
  const data = parse(block);
  // A list is an upstream's `updates`.
  const whole = Array.isArray(data)
    ? JSON.stringify({ upstreams: { owl: { github: "acme/owl", updates: data } } })
    : block;
  expect(() => parseConfig(whole)).not.toThrow();
});

test("every link in the manual leads to a page and a heading that exist", () => {
  const anchors = (path: string) =>
    Array.from(readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm), ([, title = ""]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(
      ([link, file, anchor]) => {
        const target = file ? posix.join(posix.dirname(path), file) : path;
        return existsSync(target) && (!anchor || anchors(target).includes(anchor))
          ? []
          : `${path}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
});

test("the page of rules has one row for each rule and for no other, with its traits", () => {
  const rows = Array.from(
    readFileSync("docs/rules.md", "utf8").matchAll(/^\| `([^`]+)` *\|([^|]*)\|/gm),
    ([, rule, traits]) => [rule, ...(traits.match(/\w[\w ]*\w/g) ?? []).sort()].join(", "),
  );
  const rules = Object.entries(RULE_TRAITS).map(([rule, traits]) =>
    [rule, ...Object.keys(traits).sort()].join(", ").replace("needsPerson", "needs a person"),
  );
  expect(rows.sort()).toEqual(rules.sort());
});
