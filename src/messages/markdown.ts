/** Markdown that we made ourselves, and that a template may therefore insert as it is. */
export class Markdown {
  constructor(readonly source: string) {}

  toString(): string {
    return this.source;
  }
}

export const ZERO_WIDTH = "&#8203;";

/** One line of text that a forge shows as it is: no markup, no mention, no reference, no link. */
export function escapeMarkdown(text: string): string {
  return oneLine(text).replace(
    /[&<>]|[\\`*_[\]|~$]|[@#]|!(?=\d)|\bGH-|:\/\/|\bwww\.|^[-+=]|^\d+[.)](?= )/gi,
    (found) => {
      if ("&<>".includes(found)) return { "&": "&amp;", "<": "&lt;" }[found] ?? "&gt;";
      if (/^([@!]|GH-|www\.)$/i.test(found)) return found + ZERO_WIDTH;
      if (found === "#") return `\\#${ZERO_WIDTH}`;
      return found === "://" ? `:${ZERO_WIDTH}//` : `${found.slice(0, -1)}\\${found.slice(-1)}`;
    },
  );
}

export function oneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, " ");
}

export function codeSpan(text: string): string {
  const ticks = "`".repeat(longestRun(text) + 1);
  const pad = /^`|`$/.test(text) ? " " : "";
  return ticks + pad + oneLine(text).replaceAll("|", "\\|") + pad + ticks;
}

export function codeBlock(text: string, language = ""): string {
  const fence = "`".repeat(Math.max(longestRun(text) + 1, 3));
  // Shown the same, but no search of the raw body finds a marker in it.
  return `${fence}${language}\n${text.trimEnd().replace(/\r\n?/g, "\n").replaceAll("<!--", "<\u200B!--")}\n${fence}`;
}

/** Our own sentences put names of keys and commands in backticks; all else in them is text. */
export function sentence(text: string): string {
  return text
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 === 1 ? codeSpan(part) : escapeMarkdown(part)))
    .join("");
}

export function link(label: string, url: string | undefined): string {
  const target = URL.parse(url ?? "");
  if (target?.protocol !== "https:" && target?.protocol !== "http:") return label;
  return `[${label}](${target.href.replace(/[()|\\[\]`]/g, (character) => `%${character.charCodeAt(0).toString(16)}`)})`;
}

function longestRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** A reference to an issue or pull request of the same repository. */
export function issueLink(number: number): Markdown {
  return new Markdown(`#${number}`);
}

export function utcMinute(time: number): string {
  return `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
}
