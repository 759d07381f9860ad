import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { parseCommands } from "../../src/bot/commands/parse.ts";
import { PULL, SAID } from "../../src/bot/repo/markers.ts";
import { inertNotes } from "../../src/messages/release-notes.ts";

const piecesOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 14 }).map((picked) => picked.join(""));

test("any text goes through a marker unchanged, and cannot end its comment", () => {
  const text = piecesOf("-->", "--", "<!--", "\n", "\r", "\u2028", '"', "\\", "a", "\ud83d");
  const holds = fc.property(text, (id) => {
    const body = SAID.write({ id }, "Text");
    expect(SAID.read(body)).toEqual({ id });
    expect(body.split("--")).toHaveLength(3);
  });
  fc.assert(holds, { seed: 1 });
});

const marker = (json: string, version = 1) => `<!-- chartwright:pull v${version} ${json} -->`;

test.each([
  ["saved with CRLF", `${marker('{"hold":true}')}\r\nText`, true],
  ["below someone's text", `Note\n\n${marker('{"hold":true}')}\nText`, true],
  ["after the real one", `${marker("{}")}\n${marker('{"hold":true}')}`, undefined],
  ["quoted", `> ${marker('{"hold":true}')}`, undefined],
  ["garbled", marker('{"hold":tru'), undefined],
])("a marker counts only if it is the first and whole: %s", (_, body, hold) => {
  expect(PULL.read(body)?.hold).toBe(hold);
});

test("a later release's marker is known as such", () => {
  expect([1, 2].map((version) => PULL.isNewer(marker("{}", version)))).toEqual([false, true]);
});

test("a body that was cut through an emoji reads back as it was written", () => {
  const body = SAID.write({ id: "" }, inertNotes(`${"\n".repeat(99)}🚀`, 100).text.source);
  expect(Buffer.from(body).toString()).toBe(body);
});

test.each([
  ["## Fixes\n* **core:** faster", "> #### Fixes\n>\n> - **core:** faster"],
  ["[`abc123`](https://example.org/c)", "> [abc123](https://example.org/c)"],
  ["https://github.com/a/b/pull/7", "> [\\#&#8203;7](https://redirect.github.com/a/b/pull/7)"],
  ["1. Back up\n1. Upgrade", "> 1. Back up\n> 2. Upgrade"],
  ["[x](javascript:alert(1))", "> x"],
  ["<details><summary>More</summary>", "> More"],
])("the notes %j are quoted as %j", (notes, quoted) => {
  expect(inertNotes(notes, 1000).text.source).toBe(quoted);
});

test("no notes give a mention, a reference, HTML, a marker or a command", () => {
  const notes = piecesOf(
    ...["@name", "@", "#12", "#", "GH", "-", "12", "&#64;", "https:", "//github.com/a/b/issues/1"],
    ...["`", "``", "```", "`@name`", "`` ` ``", "*", "**", "_", "\\", "[", "](", ")", "|", "|-|"],
    ...[
      "<img>",
      "<!-- -->",
      "\n",
      "\n\n",
      " ",
      "> ",
      "- ",
      "1. ",
      "/chartwright merge",
      marker("{}"),
    ],
  );
  const holds = fc.property(notes, (text) => {
    const { source } = inertNotes(text, 1000).text;
    const shown = marked(source, { async: false })
      .replace(/<code.*?<\/code>/gs, " ")
      .replace(/href="https:\/\/redirect\.[^>]*/g, "");
    expect(shown).not.toMatch(/@\w|(?<!&)#\d|GH-\d|<img|<!--|href="https:\/\/github\.com\/a/);
    expect([PULL.isIn(source), parseCommands(source)]).toEqual([false, []]);
  });
  fc.assert(holds, { seed: 1, numRuns: 3000 });
});
