import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { mergeText } from "../../src/text/merge/merge.ts";

/** `/` ends a line. */
const text = (lines: string) => `${lines.replaceAll("/", "\n")}\n`;
const merge = (path: string, ...[base = "", ours = "", theirs = ""]: string[]) =>
  mergeText(path, { base: text(base), ours: text(ours), theirs: text(theirs) });

// biome-ignore format: a table of base, ours, theirs and result
test.each([
  ["neighbouring keys", "a: 1/b: 1", "a: 2/b: 1", "a: 1/b: 2", "a: 2/b: 2"],
  ["a comment put between two changed values", "a: 1/b: 1", "a: 2/b: 2", "a: 1/# B/b: 1", "a: 2/# B/b: 2"],
  ["keys that both append", "m:/  a: 1", "m:/  a: 1/  mine: 1", "m:/  a: 1/  new: 1", "m:/  a: 1/  new: 1/  mine: 1"],
  ["a change that the upstream adopted", "a: 1/b: 1", "a: 2/b: 1", 'a: "2"/b: 2', 'a: "2"/b: 2'],
  ["a key that both add, far apart", "a: 1/b: 1/c: 1", "k: 1/a: 1/b: 1/c: 1", "a: 1/b: 1/c: 1/k: 1", "a: 1/b: 1/c: 1/k: 1"],
  ["a map that both fill", "r: {}", "r:/  cpu: 1", "r:/  ram: 1", "r:/  ram: 1/  cpu: 1"],
  ["a local comment on a changed value", "a: 1", "a: 1 # why", "a: 2", "a: 2 # why"],
  ["keys that the upstream reorders", "a: 1/b: 1/c: 1", "a: 2/b: 1/c: 1", "c: 1/b: 1/a: 1", "c: 1/b: 1/a: 2"],
  ["keys that we reordered", "a: 1/b: 1", "b: 1/a: 1", "a: 2/b: 2", "b: 2/a: 2"],
  ["our header, above keys that we reordered", "b: 1/c: 1", "#!Tag/c: 1/b: 1", "a: 1/b: 1/c: 1", "#!Tag/a: 1/c: 1/b: 1"],
  ["a list that the upstream indents", "l:/- name: a/  v: 1", "l:/- name: a/  v: 2", "l:/  - name: z/  - name: a/    v: 1", "l:/  - name: z/  - name: a/    v: 2"],
  ["our own indentation", "m:/  a: 1/  b: 1", "m:/    a: 2/    b: 1", "m:/  a: 1/  c: 1", "m:/    a: 2/    c: 1"],
  ["items that both add", "- a/- b", "- a/- mine/- b", "- a/- new/- b", "- a/- mine/- new/- b"],
  ["lines of a block of text", "s: |/  x 1/  y 1", "s: |/  x 2/  y 1", "s: |/  x 1/  y 2", "s: |/  x 2/  y 2"],
  ["a wrapper, and keys added at both ends", "b: 1", "{{- if .A }}/b: 1/{{- end }}", "a: 1/b: 1/c: 1", "{{- if .A }}/a: 1/b: 1/c: 1/{{- end }}"],
  ["a condition around one key", "m:/  a: 1", "m:/  {{- if .A }}/  a: 1/  {{- end }}", "m:/  a: 1/  b: 1", "m:/  {{- if .A }}/  a: 1/  {{- end }}/  b: 1"],
  ["the upstream's condition before our key", "a: 1/z: 1", "a: 1/k: 1/z: 1", "{{- if .A }}/a: 1/{{- end }}/z: 1", "{{- if .A }}/a: 1/{{- end }}/k: 1/z: 1"],
  ["documents that both add", "kind: A/x: 1", "kind: A/x: 1/---/kind: B", "kind: A/x: 1/---/kind: C", "kind: A/x: 1/---/kind: C/---/kind: B"],
])("merges cleanly: %s", (_name, base, ours, theirs, result) => {
  expect(merge("templates/a.yaml", base, ours, theirs)).toEqual({ text: text(result), dropped: [] });
});

// biome-ignore format: a table of base, ours, theirs, result and what is quoted
test.each([
  ["one value", "a: 1/b: 1", "a: 2/b: 2", "a: 3/b: 1", "a: 3/b: 2", "@@ a @@/-a: 1/+a: 2"],
  ["a changed key that is gone", "m:/  a: 1/b: 1", "m:/  a: 2/b: 2", "b: 1", "b: 2", "@@ m @@/-  a: 1/+  a: 2"],
  ["a removed key that has changed", "a: 1/b: 1", "b: 1", "a: 2/b: 1", "a: 2/b: 1", "@@ a @@/-a: 1"],
  ["one argument", "- --v=1/- x", "- --v=2/- x", "- --v=3/- x", "- --v=3/- x", "-- --v=1/+- --v=2"],
  ["a removed key that has moved", "a: 1/b: 1/c: 1", "b: 1/c: 1", "b: 1/c: 1/a: 1", "b: 1/c: 1/a: 1", "-a: 1"],
  ["a key added twice", "a: 1/b: 1/c: 1", "k: 1/a: 1/b: 1/c: 1", "a: 1/b: 1/c: 1/k: 2", "a: 1/b: 1/c: 1/k: 2", "@@ k @@/+k: 1"],
  ["a verb of a rule that gave way to another", "- resources: [pods]/  verbs:/  - get", "- resources: [pods]/  verbs:/  - get/  - delete", "- resources: [secrets]/  verbs:/  - list", "- resources: [secrets]/  verbs:/  - list", "+  - delete"],
  ["an alias whose anchor is gone", "a: &x 1/b: 1/c: 1", "a: &x 1/b: 1/c: *x", "a: 1/b: 1/c: 1", "a: 1/b: 1/c: 1", "-c: 1/+c: *x"],
])("the upstream wins, and ours is quoted: %s", (_name, base, ours, theirs, result, lost) => {
  expect(merge("a.yaml", base, ours, theirs)).toEqual({ text: text(result), dropped: [lost.replaceAll("/", "\n")] });
});

test("in other text, changes that touch both apply and those that overlap do not", () => {
  expect(merge("a.md", "one a/two a", "one b/two b", "one a/new/two a").text).toBe(
    text("one b/new/two b"),
  );
  expect(merge("a.md", "x/y", "mine/y", "other/y")).toEqual({
    text: text("other/y"),
    dropped: ["-x\n+mine"],
  });
});

test("a copy saved with CRLF and a BOM keeps both", () => {
  const sides = {
    base: "a: 1\nb: 1\n",
    ours: "\uFEFFa: 2\r\nb: 1\r\n",
    theirs: "a: 1\nb: 1\nc: 1\n",
  };
  expect(mergeText("a.yml", sides).text).toBe("\uFEFFa: 2\r\nb: 1\r\nc: 1\r\n");
});

test("thousands of upstream changes do not hide one of ours", () => {
  const file = (value: (index: number) => number) =>
    Array.from({ length: 5000 }, (_, index) => `k${index}:\n  v: ${value(index)}\n`).join("");
  const [base, ours, theirs] = [
    file(() => 0),
    file((i) => +(i === 7)),
    file((i) => (i % 2 ? 0 : 2)),
  ];
  const result = file((i) => (i === 7 ? 1 : i % 2 ? 0 : 2));
  for (const path of ["a.yaml", "a.txt"])
    expect(mergeText(path, { base, ours, theirs })).toEqual({ text: result, dropped: [] });
});

describe("for any values file and any edits to it", () => {
  type Tree = { [key: string]: Tree | string };
  const edit = fc.record({
    path: fc.array(fc.constantFrom(..."abcde"), { minLength: 1, maxLength: 3 }),
    value: fc.option(fc.constantFrom("p", "q", "r"), { nil: undefined, freq: 4 }),
  });
  type Edits = { path: string[]; value: string | undefined }[];
  /** A key spells its whole path, so that no two lines are alike and every diff agrees. */
  function edited(start: Tree, edits: Edits): Tree {
    const put = (tree: Tree, keys: string[], value?: string): Tree => {
      const [key = "", ...rest] = keys;
      const old = tree[key];
      const next = rest.length > 0 ? put(typeof old === "object" ? old : {}, rest, value) : value;
      const entries = Object.entries({ ...tree, [key]: next });
      return Object.fromEntries(
        entries.filter(([, inner]) => inner && Object.keys(inner).length > 0),
      ) as Tree;
    };
    return edits.reduce(
      (tree, { path, value }) =>
        put(
          tree,
          path.map((_, depth) => `k${path.slice(0, depth + 1).join("")}`),
          value,
        ),
      start,
    );
  }
  const some = fc.array(edit, { maxLength: 4 });
  const trees = fc
    .tuple(fc.array(edit, { minLength: 8, maxLength: 30 }), some, some)
    .map(([first, mine, other]) => {
      const base = edited({}, first);
      const [ours, theirs] = [edited(base, mine), edited(base, other)];
      return {
        base: { ...base, z: "z" },
        ours: { ...ours, z: "z" },
        theirs: { ...theirs, z: "z" },
      };
    });
  const files = trees.map(({ base, ours, theirs }) => ({
    base: stringify(base),
    ours: stringify(ours),
    theirs: stringify(theirs),
  }));
  const leaves = (tree: Tree): string[] =>
    Object.entries(tree).flatMap(([key, inner]) =>
      typeof inner === "string" ? `${key}: ${inner}` : leaves(inner ?? {}),
    );
  const check = (
    holds: (sides: { base: string; ours: string; theirs: string }) => void,
    numRuns = 1000,
  ) =>
    fc.assert(fc.property(files, holds), {
      seed: 5,
      numRuns: Number(process.env.MERGE_RUNS ?? numRuns),
    });

  test("with no local change the result is the upstream's, and with no upstream change ours", () =>
    check(({ base, ours, theirs }) => {
      expect(mergeText("a.yaml", { base, ours: base, theirs }).text).toBe(theirs);
      expect(mergeText("a.yaml", { base, ours, theirs: base }).text).toBe(ours);
    }, 100));

  test("the result is valid, has the upstream's changes, and loses none of ours unquoted", () =>
    check((sides) => {
      const { text: merged, dropped } = mergeText("a.yaml", sides);
      const [base = [], ours = [], theirs = [], result = []] = [
        ...Object.values(sides),
        merged,
      ].map((file) => leaves(parse(file)));
      expect(theirs.filter((leaf) => !base.includes(leaf) && !result.includes(leaf))).toEqual([]);
      const isQuoted = (leaf: string) => dropped.join().includes(leaf);
      expect(
        ours.filter((leaf) => !base.includes(leaf) && !result.includes(leaf) && !isQuoted(leaf)),
      ).toEqual([]);
      expect(
        base.filter((leaf) => !ours.includes(leaf) && result.includes(leaf) && !isQuoted(leaf)),
      ).toEqual([]);
    }));

  test("where git's merge is clean and sound, ours is the same", () => {
    const cwd = mkdtempSync(join(tmpdir(), "merge-"));
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    let compared = 0;
    check((sides) => {
      for (const [name, content] of Object.entries(sides)) writeFileSync(join(cwd, name), content);
      const { status, stdout } = spawnSync("git", ["merge-file", "-p", "ours", "base", "theirs"], {
        cwd,
        encoding: "utf8",
      });
      try {
        if (status !== 0 || !parse(stdout)) return;
      } catch {
        return;
      }
      compared += 1;
      expect(mergeText("a.yaml", sides).text).toBe(stdout);
    }, 200);
    expect(compared).toBeGreaterThan(50);
  });
});
