import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { composeDocuments } from "../../src/text/yaml/compose.ts";
import { composedTable } from "../../src/text/yaml/composed-table.ts";
import { eventTable } from "../../src/text/yaml/event-table.ts";

/** All that a YamlNode can tell of a table. A block collection ends where its last child does. */
function outline(table, text) {
  const show = (node) => {
    const [kind, start] = [table.kind(node), table.start(node)];
    const written = /^(map|list)$/.test(kind) ? "" : text.slice(start, table.end(node)).trimEnd();
    const value = table.style(node) || kind === "alias" ? table.value(node) : "";
    return [kind, start, written, value, table.resolved(node), table.children(node).map(show)];
  };
  return table.roots.map(show);
}

function composed(text) {
  const fault = (message) => new Error(message);
  const documents = composeDocuments({ source: text, start: 0, fault }, { schema: "failsafe" });
  const [error] = documents.flatMap(({ errors }) => errors);
  return error?.message ?? outline(composedTable(documents, text), text);
}

const EVERYDAY = [
  "# head\n\na: 1 # one\nb:\n  # about c\n  c: 'it''s'\n  d: \"x\\ty\"\ne:\n",
  "a:\n- x\n- b: 1\n  c: 2\n-   - y\nd:   # nothing\ne: ~\n",
  "a: {}\nb: [ ]\nc: [x, 'y', {d: 1, \"e\": [2],}] # ]\nf: [\n  x, # ,]\n  y\n  ]\n",
  "a: |\n  x\n\n  # y\n\n# z\nb: >-\n  p\n  q\nc:\n  - |+ # keep\n    r\n\n",
  "a: &x\n  b: &y 1\nc:\n  <<: *x\n  d: *y\ne: &z [*y, *none]\n",
  '---\na: long\n  text\n---\n# empty\n---\n- b\n- "c\n  d"\n',
  `a:\n  - |\n    x\n${"    y: |\n\n      z\n".repeat(12)}\n  - &b 'c'\n${"#".repeat(201)}\nd: *b\n`,
  "- op: add\n  path: /a\n",
  '{\n  "a": [1, {"b": null}],\n  "c": "é😀"\n}\n',
  "a: \uE000\uE000\n\n\n\nb: http://x/#y\nb: -1\n",
];

describe("the fast reading of YAML", () => {
  const saved = (text) => [text, `\uFEFF${text}`, text.replaceAll("\n", "\r\n"), text.trimEnd()];

  it.each(EVERYDAY.flatMap(saved))("takes %j, and reads it as the full parser does", (text) => {
    expect(outline(eventTable(text), text)).toEqual(composed(text));
  });

  it("takes a block of any indentation", () => {
    const text = `a: |\n${`${" ".repeat(70_000)}x\n`.repeat(2)}b: 1\n`;
    expect(outline(eventTable(text), text)).toEqual(composed(text));
  });

  it("leaves a colon that is too far from its key's start to the full parser", () => {
    const text = `${"a".repeat(990)}${" ".repeat(100)}: b\n`;
    expect([eventTable(text), composed(text)]).toEqual([undefined, expect.stringMatching(/1024/)]);
  });

  it("gives the full parser's nodes or none, however the text is damaged", () => {
    const marks = [..." \n\t:-?#&*!|>'\"\\[]{},%@`+2x\uFEFF\u0085\u00A0\u2028", "", "\r\n"];
    const pieces = [...marks, ": ", "- ", "? ", "\n  ", "\n---\n", "--- ", "\n...\n", "&a ", "*a"];
    const edit = fc.tuple(fc.nat(500), fc.nat(3), fc.constantFrom(...pieces));
    const damaged = fc
      .tuple(fc.constantFrom(...EVERYDAY), fc.array(edit, { minLength: 1, maxLength: 5 }))
      .map(([whole, edits]) =>
        edits.reduce((text, [place, cut, piece]) => {
          const at = place % (text.length + 1);
          return text.slice(0, at) + piece + text.slice(at + (cut % 3));
        }, whole),
      )
      .filter((text) => !/\r(?!\n)/.test(text) && text.isWellFormed());
    let taken = 0;
    const agree = fc.property(damaged, (text) => {
      const table = eventTable(text);
      if (!table) return;
      taken += 1;
      expect(outline(table, text)).toEqual(composed(text));
    });
    fc.assert(agree, { seed: 1, numRuns: 10_000 });
    expect(taken).toBeGreaterThan(1000);
  });
});
