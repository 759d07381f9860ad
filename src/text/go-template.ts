const ESCAPED_BRACES = '{{ "{{" }}';
/** Stands for a template action in masked text. It is in Unicode's private use area. */
export const ACTION = "\uE000";

export function isTemplatePath(path: string): boolean {
  return /(^|\/)templates\//.test(path);
}

/** Makes text render as it is written. */
export function escapeBraces(text: string): string {
  // In `{{{`, the brace that is left over follows our `}}` and so opens nothing.
  return text.replaceAll("{{", ESCAPED_BRACES);
}

export function unescapeBraces(text: string): string {
  // In one pass, so that braces which it brings back open nothing.
  return text.replace(
    /\{\{ ?(?:"(\{\{|\}\})"|`([^`]*)`) ?\}\}/g,
    (_action, braces?: string, raw?: string) => braces ?? raw ?? "",
  );
}

const COMMENT = String.raw`-?\s?/\*[^]*?\*/\s?-?`;
const BODY = String.raw`(?:"(?:[^"\\\n]|\\.)*"|\x60[^\x60]*\x60|[^"\x60{}]|\}(?!\}))*`;
const ONE_ACTION = String.raw`\{\{(?:${COMMENT}|${BODY})\}\}`;
const ACTIONS = new RegExp(String.raw`${ONE_ACTION}(?:[ \t]*${ONE_ACTION})*`, "g");

/**
 * Turns a template into YAML of the same length, so that offsets hold in both. Actions with a
 * line to themselves become blank lines, and the others become part of a scalar.
 */
export function maskActions(text: string, syntax: RegExp = ACTIONS): string {
  const rest = /[ \t]*(?:\r?\n|$)/y;
  return text.replace(syntax, (actions: string, start: number) => {
    let before = start - 1;
    while (text[before] === " " || text[before] === "\t") before -= 1;
    rest.lastIndex = start + actions.length;
    const startsLine = before < 0 || text[before] === "\n" || text[before] === "\uFEFF";
    const alone = startsLine && rest.test(text) && !/^\{\{ ?["`]/.test(actions);
    return (alone ? "\n" : ACTION).repeat(actions.length);
  });
}

/** Whether each `if`, `range` or `with` ends within this text, and nothing else ends there. */
export function isSelfContained(text: string): boolean {
  let depth = 0;
  for (const [, word] of text.matchAll(/\{\{-?\s*(if|range|with|define|block|else|end)\b/g)) {
    if (word !== "else" && word !== "end") depth += 1;
    else if (depth === 0) return false;
    else if (word === "end") depth -= 1;
  }
  return depth === 0;
}

/** Rewrites each action, braces included, and leaves the text between them. */
export function mapActions(text: string, rewrite: (action: string) => string): string {
  return text.replace(new RegExp(ONE_ACTION, "g"), (action) => rewrite(action));
}

/** Each action but the comments, without its braces. */
export function actionsOf(text: string): { code: string; offset: number }[] {
  return [...text.matchAll(new RegExp(ONE_ACTION, "g"))]
    .map((match) => ({
      code: match[0].replace(/^\{\{-?|-?\}\}$/g, "").trim(),
      offset: match.index,
    }))
    .filter(({ code }) => !code.startsWith("/*"));
}

/** Whether the text renders as it is written, escaped braces aside. */
export function isLiteral(text: string): boolean {
  return !text.replace(/\{\{ ?(?:"(?:\{\{|\}\})"|`[^`]*`) ?\}\}/g, "").includes("{{");
}
