import { posix } from "node:path";
import { fullRepository, isRepository } from "../../model/image.ts";
import type { Edit } from "../../text/edits.ts";
import { FileError } from "../../text/file-error.ts";
import { lineNumbers } from "../../text/lines.ts";
import { COMPUTED_TAG, type ImageReference, parseImage } from "./reference.ts";

/** Text as it stands in the file. */
interface Piece {
  start: number;
  text: string;
}

const INSTRUCTION = /^[ \t\uFEFF]*(ARG|FROM)[ \t]+(?:--\S+[ \t]+)*(.*)/dgim;
const VARIABLE = /\$(?:(\w+)|\{(\w+)(?::?-([^{}$]*))?\})/dg;

export function isDockerfile(path: string): boolean {
  return /(^|\.)(docker|container)file($|\.)/i.test(posix.basename(path));
}

/** The images of `FROM` lines that take a part from the default of an `ARG`. */
export function argumentReferences(text: string, path: string): ImageReference[] {
  const defaults = new Map<string, Piece[] | undefined>();
  const references: ImageReference[] = [];
  const lineAt = lineNumbers(text);
  let isGlobal = true;
  for (const match of text.matchAll(INSTRUCTION)) {
    const [, instruction = "", rest = ""] = match;
    const start = match.indices?.[2]?.[0] ?? 0;
    if (instruction.toUpperCase() === "FROM") {
      isGlobal = false;
      const [, quote = "", word = ""] = /^("?)([^\s"]*)/.exec(rest) ?? [];
      const pieces = word.includes("$")
        ? expand({ start: start + quote.length, text: word }, defaults)
        : undefined;
      const use = pieces && referenceOf(pieces, text, path, lineAt);
      if (use) references.push(use);
    } else if (isGlobal) {
      // Only the arguments before the first `FROM` reach a `FROM`.
      for (const given of rest.matchAll(/(?<!\S)(\w+)=["']?([^\s"']+)/dg)) {
        const value = { start: start + (given.indices?.[2]?.[0] ?? 0), text: given[2] ?? "" };
        defaults.set(given[1] ?? "", expand(value, defaults));
      }
    }
  }
  return references;
}

function expand(
  { start, text }: Piece,
  defaults: ReadonlyMap<string, Piece[] | undefined>,
): Piece[] | undefined {
  const pieces: Piece[] = [];
  let at = 0;
  for (const match of text.matchAll(VARIABLE)) {
    const [whole, bare, braced, fallback] = match;
    const own =
      fallback === undefined
        ? undefined
        : [{ start: start + (match.indices?.[3]?.[0] ?? 0), text: fallback }];
    const value = defaults.get(bare ?? braced ?? "") ?? own;
    // Arguments that repeat each other could grow without end.
    if (!value || pieces.length + value.length > 32) return undefined;
    pieces.push({ start: start + at, text: text.slice(at, match.index) }, ...value);
    at = match.index + whole.length;
  }
  return [...pieces, { start: start + at, text: text.slice(at) }].filter((piece) => piece.text);
}

/** The pieces, or parts of them, between two offsets of their joined text. */
function between(pieces: readonly Piece[], from: number, to: number): Piece[] {
  let at = 0;
  return pieces.flatMap(({ start, text }) => {
    const [first, last] = [Math.max(from - at, 0), Math.max(to - at, 0)];
    at += text.length;
    return text.slice(first, last) ? [{ start: start + first, text: text.slice(first, last) }] : [];
  });
}

function referenceOf(
  pieces: Piece[],
  text: string,
  path: string,
  lineAt: (offset: number) => number,
): ImageReference | undefined {
  const joined = (some: readonly Piece[]): string => some.map((piece) => piece.text).join("");
  const written = joined(pieces);
  const { name, tag = "", digest = "" } = parseImage(written);
  if (!isRepository(name)) return undefined;
  const inTag = between(pieces, name.length + 1, name.length + 1 + tag.length);
  const [digits] = between(pieces, written.length - Math.min(digest.length, 64), written.length);
  // The first piece with a number is the version, as in `v${OWL}-alpine${ALPINE}`.
  const index = Math.max(
    inTag.findIndex((piece) => /\d/.test(piece.text)),
    0,
  );
  const [version, before, after] = [
    inTag[index],
    joined(inTag.slice(0, index)),
    joined(inTag.slice(index + 1)),
  ];
  const placed = version ?? digits;
  if (!placed) return undefined;
  const span = (piece: Piece): { start: number; end: number } => ({
    start: piece.start,
    end: piece.start + piece.text.length,
  });
  const isScattered = /^\.?\d|^\./.test(after) || (digits && digits.text.length !== 64);
  return {
    repository: fullRepository(name),
    tag: tag || undefined,
    hasDigest: !!digits,
    end: span(placed).end,
    digestEnd: digits && span(digits).end,
    line: lineAt(placed.start),
    inComment: false,
    isEvident: true,
    skipReason: isScattered ? COMPUTED_TAG : undefined,
    // The match of a whole reference stops at the first variable.
    covers: pieces.map(span),
    text,
    edits(newTag, newDigest): Edit[] {
      if (version && !(newTag.startsWith(before) && newTag.endsWith(after))) {
        const reason = `cannot hold ${name}:${newTag}, since \`FROM\` spells the tag as ${before}…${after}; move it by hand.`;
        throw new FileError(reason, path, lineAt(version.start));
      }
      return [
        ...(version
          ? [{ ...span(version), text: newTag.slice(before.length, newTag.length - after.length) }]
          : []),
        ...(digits ? [{ ...span(digits), text: newDigest.slice(-64) }] : []),
      ];
    },
  };
}
