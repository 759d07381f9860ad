import { Lexer } from "marked";

export interface Command {
  verb: string;
  args: string[];
}

const MAX_COMMANDS = 10;
/** The parser is not linear on every input, so a comment is read only this far. */
const MAX_READ = 10_000;
const LINE = /^ {0,3}([/@][\w-]+)(?:\[bot\])?[:,]?(?:[ \t]+(.*))?$/;
const CALLS = ["/chartwright", "/bump", "@chartwright"];

/** Whether a line starts with a mention, which may be of the App under the name that it was given. */
export function mayCallByName(comment: string): boolean {
  return /^ {0,3}@(?!chartwright(?![\w-]))/im.test(comment);
}

/** The commands of a comment: lines of its own paragraphs, never of a quote, list, code or HTML. */
export function parseCommands(comment: string, appLogin = "chartwright[bot]"): Command[] {
  const calls = [...CALLS, `@${appLogin.replace("[bot]", "").toLowerCase()}`];
  if (!calls.some((call) => comment.toLowerCase().includes(call))) return [];
  // Cut at the end of a line, so that no command is read in part.
  const read = comment.length > MAX_READ ? comment.slice(0, MAX_READ).replace(/.*$/, "") : comment;
  return paragraphs(read.replace(/<!--[\s\S]*?(-->|$)/g, "").replaceAll("\r\n", "\n"))
    .flatMap((text) => text.replace(/(`+)[^`][\s\S]*?\1/g, hideLines).split("\n"))
    .flatMap((line) => {
      const [, name = "", rest = ""] = LINE.exec(line.trimEnd()) ?? [];
      if (!calls.includes(name.toLowerCase())) return [];
      const words = rest.split(/\s+/).filter((word) => word !== "");
      const [verb = "help", ...args] = name.toLowerCase() === "/bump" ? ["bump", ...words] : words;
      return { verb: verb.toLowerCase(), args: args.map((arg) => arg.replaceAll("`", "")) };
    })
    .slice(0, MAX_COMMANDS);
}

function hideLines(codeSpan: string): string {
  return codeSpan.replaceAll("\n", " ");
}

function paragraphs(text: string): string[] {
  try {
    const tokens = new Lexer().blockTokens(text, []);
    return tokens.flatMap(({ type, raw }) => (type === "paragraph" ? [raw] : []));
  } catch {
    // Quotes nested deep enough to exhaust the parser's stack.
    return [];
  }
}
