import { expect, test } from "vitest";
import { notesView } from "../../src/messages/notes-view.ts";
import { NOTES_ROOM } from "../../src/model/notes.ts";
import { changesAsMarkdown } from "../../src/upstreams/notes/changes.ts";
import { highlightsOf } from "../../src/upstreams/notes/highlights.ts";

const found = (notes: string) => highlightsOf(notes).map(({ kind, text }) => `${kind} ${text}`);

test.each([
  "BREAKING: the flag is gone",
  "**Breaking:** the flag is gone",
  "⚠️ Breaking - the flag is gone",
  "[breaking] Drop the flag",
  "feat(chart)!: drop the flag",
  "This is a breaking API change.",
  "The new format is backwards-incompatible.",
  "The new format is not backward compatible.",
  "ACTION REQUIRED: move your data",
  "No new features, but one breaking change.",
  "No breaking changes in the API. BREAKING: the chart's labels change.",
  "Do not upgrade without reading the breaking changes.",
  "BREAKING: no more owls",
  "A `<!--` in a name is now refused, which is a breaking change.",
  "BREAKING: none of the old flags work",
])("%j announces a breaking change", (line) => {
  expect(found(`Intro\r\n\r\n* ${line}\r\n* Another`)).toEqual([`breaking ${line}`]);
});

test.each([
  "No breaking changes",
  "NO BREAKING CHANGES",
  "There are **no** known breaking changes in this release.",
  "This release doesn't contain any breaking changes.",
  "This is not a breaking change.",
  "A non-breaking change.",
  "Upgrades the client without introducing breaking changes",
  "No deprecations, new features or breaking changes.",
  "**Breaking changes:** none",
  "BREAKING CHANGES: N/A",
  "| Breaking change | No |",
  "- [ ] Breaking change",
  "## Breaking changes\n\nNone.\n\n## Fixes\n\n- One",
  "## ⚠️ Breaking Changes\n\n_No breaking changes in this release._",
  "## No breaking changes\n\n- One",
  "### Breaking changes\n<!-- List breaking changes here -->\n\n---\n### Fixes\n- One",
  "Add circuit breaking: it is off by default",
  "Fix the probe breaking on IPv6",
  "Set a securityContext, and a pod security policy",
  "No known vulnerabilities",
])("%j announces nothing", (notes) => {
  expect(found(notes)).toEqual([]);
});

test.each([
  ["## Breaking changes", "## Fixes"],
  ["### ⚠ BREAKING CHANGES", "# Fixes"],
  ["## :boom: Breaking", "## Fixes"],
  ["**Breaking changes**", "**Fixes**"],
  ["Breaking changes:", "Fixes:"],
  ["Breaking changes\n---", "Fixes\n---"],
  ["<h2>Breaking changes</h2>", "<h2>Fixes</h2>"],
])("all that stands between %j and %j is breaking", (heading, next) => {
  const notes = `${heading}\n\n- No more owls\n\`\`\`sh\n# migrate\n\`\`\`\n- 删除旧参数\n\n${next}\n\n- One`;
  expect(found(notes)).toEqual(["breaking No more owls", "breaking 删除旧参数"]);
});

test("an aside does not take back what its heading announces", () => {
  const lines = ["Drop the flag (non-breaking for Helm users)", "Circuit breaking: now off"];
  expect(found(`## Breaking changes\n- ${lines.join("\n- ")}`)).toEqual(
    lines.map((line) => `breaking ${line}`),
  );
});

test("security fixes and deprecations are told apart, however far down they stand", () => {
  const notes = `${"- One\n".repeat(9000)}- Fix CVE-2026-1234\n## Deprecations\n- \`old\`\n## Security\n- Check tokens\n## BREAKING: Go 2`;
  expect(found(notes)).toEqual([
    "security Fix CVE-2026-1234",
    "deprecation `old`",
    "security Check tokens",
    "breaking BREAKING: Go 2",
  ]);
});

test.each([
  ["- Adds owls\n- BREAKING: drops foxes\n", "- Adds owls\n- BREAKING: drops foxes"],
  [
    "- kind: security\n  description: >\n    Checks\n    tokens\n  links:\n    - name: Fix\n      url: https://acme.test/1\n",
    "- **Security:** Checks tokens ([Fix](https://acme.test/1))",
  ],
  ["- BREAKING: [no YAML", "- BREAKING: [no YAML"],
])("the annotation %j reads %j", (annotation, markdown) => {
  expect(changesAsMarkdown(annotation)).toBe(markdown);
});

test.each([1, 3, 40])("the notes of %i upstreams fit their room", (count) => {
  const url = "https://acme.test/owl/releases/tag/v1";
  const notes = {
    versions: Array(20).fill({ tag: "v1", url, text: "- @owl #1\n".repeat(1400) }),
    more: 5,
    highlights: Array(24).fill({ kind: "breaking", tag: "v1", text: "@".repeat(300) }),
    moreHighlights: 0,
    breaking: [],
    comparison: { range: "v0...v1", url },
  };
  const view = notesView(
    Array(count).fill({ move: { upstream: "owl", release: { tag: "v1" } }, notes }),
  );
  const texts = [...view.highlights, ...view.notes].map(({ text }) => text.source);
  expect(texts.join("").length).toBeLessThan(NOTES_ROOM);
  expect(view.highlights.length + view.moreHighlights).toBe(24 * count);
  expect(view.notes[0].text.source.match(/\[`v1`\]/g).length + view.notes[0].more).toBe(25);
});
