import { describe, expect, it } from "vitest";
import { applyEdits } from "../../src/text/edits.ts";
import { embeddedYaml } from "../../src/text/yaml/embedded.ts";
import { YamlFile } from "../../src/text/yaml/file.ts";
import { setScalar } from "../../src/text/yaml/splice.ts";

function tagIn(text: string) {
  const values = new YamlFile("a.yaml", text).root.get("values");
  return values && embeddedYaml(values)?.documents.at(-1)?.get("image", "tag");
}

describe("YAML inside a string", () => {
  it.each([
    ["values: |\n  image:\n    tag: @ # why\nb: c\n", '"2.10"', 3],
    ["values: |2- # c\r\n\r\n   image:\r\n       tag: @\r\n", '"2.10"', 4],
    ["values: |\n  a: b\n  ---\n  image: { tag: '@' }", "2.10", 4],
    [
      "values: |\n  {{- if .on }}\n  a: {{ .b }}-c\n  image: { tag: @ }\n  {{- end }}\n",
      '"2.10"',
      4,
    ],
    ["values: >\n  image:\n    tag: @\n", '"2.10"', 3],
    [String.raw`values: "image:\n  tag: @\n"`, String.raw`\"2.10\"`, 1],
    [String.raw`values: "image:\r\n  a: \"b\"\r\n  tag: \"@\""`, "2.10", 1],
    ["values: 'image: { tag: ''@'' }'", "2.10", 1],
    ["values: 'image: { tag: @ }'", '"2.10"', 1],
  ])("is edited in place in %j", (form, written, line) => {
    const text = form.replace("@", "2.9");
    const tag = tagIn(text);
    expect([tag?.text, tag?.line]).toEqual(["2.9", line]);
    const edited = applyEdits(text, tag ? [setScalar(tag, "2.10")] : [], "a.yaml");
    expect(edited).toBe(form.replace("@", written));
    expect(tagIn(edited)?.text).toBe("2.10");
  });

  it.each([
    "values: |\n  image: [\n",
    "values: >\n  a: b\n  image: { tag: 1 }\n",
    String.raw`values: "image:\n  tag: \x32.9"`,
    "values: |\n",
  ])("is not read from %j", (text) => {
    expect(tagIn(text)).toBeUndefined();
  });
});
