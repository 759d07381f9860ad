import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { applyEdits } from "../../src/text/edits.ts";
import { YamlFile } from "../../src/text/yaml/file.ts";
import { addMissing } from "../../src/text/yaml/insert.ts";
import type { YamlNode } from "../../src/text/yaml/node.ts";
import { formatYamlPath, parseYamlPath, type YamlPath } from "../../src/text/yaml/path.ts";
import { setLiteralBlock, setScalar } from "../../src/text/yaml/splice.ts";

const SETTINGS = { seed: 20240607, numRuns: 300 };

/** Entries that a re-serialiser would change. */
const neighbours = (key: string): fc.Arbitrary<string> =>
  fc.constantFrom(
    "",
    "\n# tag: 1.2.0 é 🦉\n\n",
    `${key}:    1.2.0   # spaced\n`,
    `'${key}': 010\n`,
    `${key}: &${key} {tag: "1.2.0",   b: [1,2]}\n${key}Again: *${key}\n`,
    `${key}: |+\n    tag: 1.2.0  \n\n`,
    `${key}: >-\n  folded\n  text\n`,
    `${key}:\n- a\n-   tag: 1.2.0\n`,
  );

/** Where the chosen value stands, as `§`. */
const places = fc.constantFrom<[string, YamlPath]>(
  ["tag: §", ["tag"]],
  ["tag:   §   # why", ["tag"]],
  ["tag: &own §", ["tag"]],
  ["tag:\n  §", ["tag"]],
  ['a:\n     "b.c": §', ["a", "b.c"]],
  ["a:\n- x\n- tag: §\n  y: 1", ["a", 1, "tag"]],
  ["a: {x: 1, tag: §, y: 2}", ["a", "tag"]],
  ["a: [x,§]", ["a", 1]],
);

const layouts = fc.record({
  head: fc.constantFrom("", "\uFEFF", "---\n", "tag: 1.2.0\n...\n--- # second\n"),
  above: neighbours("above"),
  below: neighbours("below"),
  eol: fc.constantFrom("\n", "\r\n"),
  finished: fc.boolean(),
});
type Layout = typeof layouts extends fc.Arbitrary<infer Value> ? Value : never;

function layOut({ head, above, below, eol, finished }: Layout, entry: string): string {
  const text = `${head}${above}${entry}\n${below}`;
  return (finished ? text : text.replace(/\n$/, "")).replaceAll("\n", eol);
}

function nodeAt(text: string, path: YamlPath): YamlNode {
  const node = new YamlFile("values.yaml", text).documents.at(-1)?.get(...path);
  if (!node) throw new Error(`Nothing at ${path} in ${JSON.stringify(text)}`);
  return node;
}

/** Helm reads YAML 1.1, and most editors 1.2. */
function readings(text: string, path: YamlPath): unknown[] {
  return (["1.1", "1.2"] as const).map((version) => {
    const document = parseAllDocuments(text, { version }).at(-1);
    return document?.errors[0] ?? document?.getIn(path);
  });
}

const values = fc.oneof(
  fc.stringMatching(/^v?\d{1,3}(\.\d{1,2}){0,2}(-rc\.\d)?(\+up\d\.\d)?$/),
  fc.stringMatching(/^[0-9ex_:.+-]{1,7}$/),
  fc.constantFrom("0071234", "12e4567", "null", "~", "No", "0x1f", "1:20", "2024-01-15", "<<"),
  fc.string(),
);

describe("a splice", () => {
  it("changes the chosen value and no other byte, and keeps its quotes", () => {
    const olds = fc.constantFrom("1.2.0", "2.10", "~", '"1.2.0"', '""', "'it''s'");
    const property = fc.property(layouts, places, olds, values, (layout, place, old, value) => {
      const [entry, path] = place;
      const [before = "", after = ""] = layOut(layout, entry).split("§");
      const text = before + old + after;
      const result = applyEdits(text, [setScalar(nodeAt(text, path), value)], "values.yaml");
      const written = result.slice(before.length, result.length - after.length);
      expect(result).toBe(before + written + after);
      expect(parse(written)).toBe(value);
      expect(readings(result, path)).toEqual([value, value]);
      if (/^["']/.test(old)) expect(written[0]).toBe(old[0]);
    });
    fc.assert(property, SETTINGS);
  });

  it("fills an empty value, and removes nothing", () => {
    const empties = fc.constantFrom<[string, YamlPath]>(
      ["tag:", ["tag"]],
      ["tag:   ", ["tag"]],
      ["tag:  # why", ["tag"]],
      ["tag: &own", ["tag"]],
      ["a:\n  tag:\n  # why\n  b: 1", ["a", "tag"]],
      ["a: {tag: , b: 1}", ["a", "tag"]],
      ["a:\n-\n- x", ["a", 0]],
    );
    const property = fc.property(layouts, empties, values, (layout, [entry, path], value) => {
      const text = layOut(layout, entry);
      const edit = setScalar(nodeAt(text, path), value);
      expect(edit.end).toBe(edit.start);
      expect(readings(applyEdits(text, [edit], "values.yaml"), path)).toEqual([value, value]);
    });
    fc.assert(property, SETTINGS);
  });

  it("writes a literal block that reads back, in the file's line ends, and keeps the rest", () => {
    const olds = fc.constantFrom(" x", "", ' "x"', " |\n  x  \n\n  y", " >-\n      x");
    const lines = fc.array(fc.constantFrom("", "a: 1", "  b  ", "---", "# c", "\td", "- 🦉"));
    const property = fc.property(layouts, olds, lines, (layout, old, given) => {
      const content = [...given, "last"].join("\n");
      const [before = "", after = ""] = layOut(layout, "tag:§").split("§");
      const text = before + old.replaceAll("\n", layout.eol) + after;
      const edit = setLiteralBlock(nodeAt(text, ["tag"]), content, 2);
      const result = applyEdits(text, [edit], "values.yaml");
      expect([result.startsWith(before), result.endsWith(after)]).toEqual([true, true]);
      expect(String(readings(result, ["tag"])[0]).replace(/\n$/, "")).toBe(content);
      if (text.includes("\r\n")) expect(result).not.toMatch(/(?<!\r)\n/);
    });
    fc.assert(property, SETTINGS);
  });

  it("adds a missing field, and leaves every other as it read", () => {
    const property = fc.property(layouts, places, (layout, [entry]) => {
      const text = layOut(layout, entry.replace("§", "x"));
      const edits = addMissing(nodeAt(text, []), { added: { on: "2.10" } });
      const [old, next] = [text, applyEdits(text, edits, "values.yaml")].map((version) =>
        parseAllDocuments(version).at(-1)?.toJS(),
      );
      expect(edits.filter(({ start, end }) => start !== end)).toEqual([]);
      expect(next).toEqual({ ...old, added: { on: "2.10" } });
    });
    fc.assert(property, SETTINGS);
  });
});

describe("a YAML path", () => {
  it("reads back as it is shown", () => {
    const steps = fc.oneof(fc.nat(20), fc.stringMatching(/^[a-z0-9./[\]-]{1,6}$/));
    const property = fc.property(fc.array(steps, { minLength: 1 }), (path) => {
      expect(parseYamlPath(formatYamlPath(path))).toEqual(path);
    });
    fc.assert(property, SETTINGS);
  });

  it.each(["", ".a", "a..b", "a.", "a[", "a[b]", "a[0]b"])("is not %j", (text) => {
    expect(parseYamlPath(text)).toBeUndefined();
  });
});
