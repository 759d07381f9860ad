import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { escapeBraces, maskActions, unescapeBraces } from "../../src/text/go-template.ts";

const SETTINGS = { seed: 20240607, numRuns: 500 };
const prose = fc
  .array(fc.constantFrom("{{", "}}", "{", "`q`", '"{{"', '"', " ", "\n", ".name", "🦉"))
  .map((parts) => parts.join(""));

describe("template text", () => {
  it("reads back as the upstream wrote it, once its braces are escaped", () => {
    const property = fc.property(prose, (text) => {
      expect(unescapeBraces(escapeBraces(text))).toBe(text);
    });
    fc.assert(property, { ...SETTINGS, examples: [["{{`q`}}"]] });
  });

  it.each(['{{"{{"}} .name {{"}}"}}', "{{`{{ .name }}`}}"])("reads a person's %s", (text) => {
    expect(unescapeBraces(text)).toBe("{{ .name }}");
  });

  it("keeps its length when its actions are masked", () => {
    const property = fc.property(prose, (text) => {
      expect(maskActions(text)).toHaveLength(text.length);
    });
    fc.assert(property, SETTINGS);
  });
});
