import type { Edit } from "../../text/edits.ts";
import { lineEnd, lineStart } from "../../text/lines.ts";
import { escapeRegExp } from "../../text/pattern.ts";
import type { ImageReference } from "./reference.ts";

/**
 * The tag as a comment names it: after the reference or, for a bare digest, on the line above.
 * A whole reference in a comment is not our own to edit, since it is a reference in itself.
 */
export function namingComment(
  use: Pick<ImageReference, "text" | "end" | "tag" | "repository" | "inComment" | "namedTag">,
  isVersion: (tag: string) => boolean,
): (Edit & { isOwn: boolean }) | undefined {
  const { text, end, tag, repository } = use;
  if (use.inComment) return undefined;
  const find = (
    from: number,
    to: number,
    form: RegExp,
    isOwn: boolean,
  ): (Edit & { isOwn: boolean }) | undefined => {
    const match = form.exec(text.slice(from, Math.min(to, from + 500)));
    const named = match?.[1];
    if (!named || !isVersion(named)) return undefined;
    const stop = from + match.index + match[0].length;
    return { start: stop - named.length, end: stop, text: named, isOwn };
  };
  const after = [end, lineEnd(text, end)] as const;
  const saying = (known: string): RegExp =>
    new RegExp(String.raw`\s#(?:.*?[\s=(])?(${escapeRegExp(known)})(?![\w@+-]|\.\w)`);
  if (tag) return find(...after, saying(tag), true);
  const start = lineStart(text, end);
  const above = [lineStart(text, Math.max(start - 1, 0)), start] as const;
  const bare = String.raw`#\s*(?:--\s*)?(?:(?:tag|version)\s*[:=]?\s*)?(v\d[\w.-]*|\d+\.[\w.-]*\w)`;
  const whole = new RegExp(
    String.raw`#.*\b${escapeRegExp(repository.split("/").at(-1) ?? "")}:(\w[\w.-]*\w)`,
  );
  return (
    find(...after, new RegExp(String.raw`\s${bare}`), true) ??
    find(...after, whole, false) ??
    find(...above, new RegExp(String.raw`^\s*${bare}(?=\s*$)`), true) ??
    find(...above, whole, false) ??
    (use.namedTag ? find(...above, saying(use.namedTag), true) : undefined)
  );
}
