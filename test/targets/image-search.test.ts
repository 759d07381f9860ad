import { describe, expect, it } from "vitest";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const repository = (name) => `ghcr.io/acme/${name}`;

function bump(files, names = ["owl"]) {
  const each = (make) => Object.fromEntries(names.map((name) => [name, make(name)]));
  const settings = config(each((name) => ({ updates: [{ image: repository(name) }] })));
  return new Workspace(
    { ...settings, ...files },
    each(() => ["1.3.0"]),
  ).run("bump");
}

/** All that should move is written 1.2.0; what should stay, 1.1.0. */
async function expectMoved(files, names) {
  const { changed } = await bump(files, names);
  for (const [path, text] of Object.entries(files))
    if (!path.endsWith("Chart.yaml")) expect(changed[path]).toBe(text.replaceAll("1.2.0", "1.3.0"));
}

describe("among many targets, whose files are indexed", () => {
  const others = Array.from({ length: 30 }, (_, index) => `owl-${index}`);
  const names = [...others, "owl"];
  const pods = Object.fromEntries(
    others.map((name) => [`${name}.yaml`, `image: ${repository(name)}:1.2.0\n`]),
  );

  it("each finds its image, in every form and in values that only give it a tag", async () => {
    const files = {
      "a/Chart.yaml": "apiVersion: v2\nname: a\nversion: 0.1.0\n",
      "a/values.yaml": "image: { registry: ghcr.io, repository: acme/owl, tag: 1.2.0 }\n",
      "a/values-live.yaml": "image:\n  tag: 1.2.0\n",
      "b.yaml": `a: ${repository("owl")}:1.2.0\nb: ${repository("owlet")}:1.1.0\n`,
    };
    await expectMoved({ ...pods, ...files }, names);
  });

  it("each finds its image in a file that is too large to index", async () => {
    const large = `# ${"x ".repeat(1_100_000)}\nimage: ${repository("owl")}:1.2.0\n`;
    await expectMoved({ ...pods, "large.yaml": large }, names);
  });

  it("a file in UTF-16 that names an image is refused, not overlooked", async () => {
    const line = `image: ${repository("owl-29")}:1.2.0\n`;
    const files = { ...pods, "wide.yaml": Buffer.from(`\uFEFF${line}`, "utf16le") };
    expectRefusal(await bump(files, others), /wide\.yaml.*UTF-8/);
  });
});

describe("in a file of CRDs and other resources", () => {
  const crd = (schema) =>
    `kind: CustomResourceDefinition\nspec:\n  properties:\n    agent:\n      ${schema}\n`;
  const split = `image: { repository: ${repository("owl")}, tag: 1.2.0 }`;
  const rest = `---\nkind: Agent\nspec:\n  ${split}\n`;

  it.each([
    ["no data", "type: string"],
    ["a whole image", `default: ${repository("owl")}:1.2.0`],
    ["a default over lines", `default:\n        # Ours\n\n        ${split}`],
    ["a line that starts with dashes", 'description: "Ours\n----- and theirs"\n      type: string'],
    ["a default that is a list", `default:\n      - ${split}`],
    ["an example in brackets", `items: { example: {\n        ${split} } }`],
  ])("the images move, where a schema has %s", async (_name, schema) => {
    const text = `${crd(schema)}${rest}---\n${crd("type: object")}${rest}`;
    await expectMoved({ "a.yaml": text, "b.yaml": `\uFEFF${text.replaceAll("\n", "\r\n")}` });
  });

  it("a default of millions of lines is refused by the limit", async () => {
    const text = `${crd(`default:${"\n".repeat(10_000_000)}`)}${rest}`;
    expectRefusal(await bump({ "a.yaml": text }), "over 3 million lines");
  });
});
