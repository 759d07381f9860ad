import { Lexer, type MarkedToken, type Token } from "marked";
import { codeBlock, codeSpan, escapeMarkdown, link, Markdown, ZERO_WIDTH } from "./markdown.ts";

/** The parser is not linear on every input, so it is given no more than this. */
const MAX_READ = 20_000;
const MAX_DEPTH = 8;

/**
 * An upstream's notes, written afresh from their parsed form as a quotation of at most `room`
 * characters. They notify nobody, make no backlink and hold no HTML.
 */
export function inertNotes(notes: string, room: number): { text: Markdown; isCut: boolean } {
  const read = notes.slice(0, Math.min(room, MAX_READ));
  let isCut = read.length < notes.length;
  const kept: string[] = [];
  let used = 0;
  for (const line of blocks(parse(read), 0).split("\n")) {
    used += line.length + 3;
    isCut ||= used > room;
    // The quotation's end also ends a code block that the cut leaves open.
    if (used <= room) kept.push(`> ${line}`.trimEnd());
  }
  return { text: new Markdown(kept.join("\n")), isCut };
}

/** One line of an upstream's notes, made as harmless. It must not start a line of ours. */
export function inertLine(line: string): Markdown {
  return new Markdown(inline(Lexer.lexInline(line)));
}

function parse(text: string): Token[] {
  try {
    return Lexer.lex(text);
  } catch {
    // Nesting deep enough to exhaust the parser's stack.
    return [{ type: "code", raw: text, text }];
  }
}

// No extension is in use, so every token is one of marked's own.
function known(tokens: Token[] | undefined): MarkedToken[] {
  return (tokens ?? []).filter((token): token is MarkedToken => typeof token.type === "string");
}

function blocks(tokens: Token[] | undefined, depth: number, gap = "\n\n"): string {
  return known(tokens)
    .map((token) => block(token, depth))
    .filter((text) => text.trim() !== "")
    .join(gap);
}

function block(token: MarkedToken, depth: number): string {
  if (depth > MAX_DEPTH) return escapeMarkdown(token.raw);
  switch (token.type) {
    case "heading":
      return `#### ${inline(token.tokens)}`;
    case "code":
      return codeBlock(token.text);
    case "blockquote":
      return blocks(token.tokens, depth + 1).replace(/^/gm, "> ");
    case "list":
      return token.items
        .map((item, index) => {
          const bullet = token.ordered ? `${index + 1}. ` : "- ";
          const text = blocks(item.tokens, depth + 1, "\n");
          return bullet + text.replaceAll("\n", `\n${" ".repeat(bullet.length)}`);
        })
        .join("\n");
    case "table":
      return [token.header, token.header.map(() => undefined), ...token.rows]
        .map((row) => `| ${row.map((cell) => (cell ? inline(cell.tokens) : "---")).join(" | ")} |`)
        .join("\n");
    case "html":
      return escapeMarkdown(token.text.replace(/<!--[\s\S]*?(-->|$)|<[^<>]*>/g, " ")).trim();
    case "paragraph":
    case "text":
      return token.tokens ? inline(token.tokens) : escapeMarkdown(token.text);
    default:
      return "";
  }
}

function inline(tokens: Token[] | undefined): string {
  const spans = known(tokens)
    .map(span)
    .filter((text) => text !== "");
  // With the markup between them gone, two pieces could join into a reference or a longer fence.
  const joins = (index: number): boolean =>
    /[\w`:/-]$/.test(spans[index - 1] ?? "") && /^[\w`:/\\.]/.test(spans[index] ?? "");
  return spans.map((text, index) => (joins(index) ? ZERO_WIDTH + text : text)).join("");
}

function span(token: MarkedToken): string {
  switch (token.type) {
    case "strong":
      return `**${inline(token.tokens)}**`;
    case "em":
    case "del":
      return inline(token.tokens);
    case "codespan":
      return codeSpan(token.text.replaceAll("<!--", "<\u200B!--"));
    case "link":
    case "image":
      return harmlessLink(wordsOf(token.tokens), token.href);
    case "html":
      return token.text.startsWith("<!--") ? "" : escapeMarkdown(token.text);
    case "br":
      return " ";
    default:
      return "text" in token ? escapeMarkdown(token.text) : "";
  }
}

function wordsOf(tokens: Token[] | undefined): string {
  return known(tokens)
    .map((token) =>
      "tokens" in token && token.tokens ? wordsOf(token.tokens) : "text" in token ? token.text : "",
    )
    .join("");
}

function harmlessLink(text: string, href: string): string {
  const url = URL.parse(href);
  const [, number] = /\/(?:pulls?|issues)\/(\d+)$/.exec(href) ?? [];
  const label = escapeMarkdown(
    text === href && number ? `#${number}` : text.replace(/^https?:\/\//, ""),
  );
  if (url && /^(www\.)?github\.com$/.test(url.hostname)) url.hostname = "redirect.github.com";
  // An Enterprise server has no redirecting host, and a link to one of its issues is a backlink.
  else if (/\/(pulls?|issues|discussions)\/\d/.test(href)) return label;
  return link(label, url?.href);
}
