import { HIGHLIGHT_KINDS, type HighlightKind } from "../../model/notes.ts";

const anyOf = (...forms: string[]): RegExp => new RegExp(forms.join("|"), "gi");

/** What announces each kind within a line. "Circuit breaking" and `securityContext` do not. */
const PHRASES: Record<HighlightKind, RegExp[]> = {
  breaking: [
    /\bBREAKING\b(?: CHANGES?)?/g,
    anyOf(
      String.raw`\bbreaking[ -](?:\w{1,20} )?(?:changes?|release|update|upgrade)\b`,
      String.raw`^\W{0,9}breaking\b(?! (?:out|up|down)\b)|[[(/]breaking[\])]|\bbreaking(?= ?[:!])|\b(?:is|are) breaking(?=[.,;]|$)`,
      String.raw`\b[a-z]{1,12}(?:\([^()]{1,40}\))?!:(?= )`,
      String.raw`\bbackwards?[ -]incompatib\w+|\bincompatible changes?\b`,
      String.raw`\b(?:not|no longer|breaks) backwards?[ -]compatib\w+`,
      String.raw`\baction[ -]required\b|\burgent upgrade notes\b`,
    ),
  ],
  security: [
    anyOf(
      String.raw`\bCVE-\d{4}-\d+|\bGHSA(?:-\w{4}){3}|\bvulnerabilit(?:y|ies)\b`,
      String.raw`\bsecurity (?:fix|update|issue|advisor|patch|release)\w*`,
      String.raw`^\W{0,9}security(?=\W{0,9}$| ?:)|[[(]security[\])]`,
    ),
  ],
  deprecation: [anyOf(String.raw`\bdeprecat(?:e[sd]?|ing|ions?)\b`)],
};

/** Only these may stand between a "no" and what it denies: "do not skip the breaking changes" denies nothing. */
const FILLER = String.raw`an?|any|known|major|new|other|further|significant|expected|intended|considered|be|to|have|expect|api|user-facing|(?:contain|includ|introduc|mak)\w{0,3}|(?:[\w-]{1,20},? ){1,3}n?or`;
const DENIED_BEFORE = new RegExp(
  String.raw`(?:\b(?:no|not|non|nothing|never|without|zero|avoids?)|n['’]t|^\[ \])[ -](?:(?:${FILLER}) ){0,4}$`,
  "i",
);
const NONE = `(?:there (?:are|were|is) )?(?:none|no|n/?a|nil|nothing|false|not applicable|no changes?)(?: (?:known|so far|yet|to report|(?:in|for) this (?:release|version)))?`;
const DENIED_AFTER = new RegExp(String.raw`^(?: changes?)?\W+${NONE}\W*$`, "i");
const SAYS_NONE = new RegExp(String.raw`^\W*(?:${NONE}\W*)?$`, "i");
/** A heading of these words alone says nothing until something stands below it. */
const TITLE_WORDS =
  /\b(?:breaking|changes?|security|fix(?:es)?|updates?|deprecat\w+|features?|notices?|notes?|urgent|upgrade|action|required|backwards?|incompatible|potentially|important|api|and|or)\b/gi;

/** A phrase is weighed by this many characters on each side, so that a long line stays cheap. */
const NEAR = 100;
/** As a heading, a bold line ranks below the six levels, and one that ends in a colon below that. */
const BOLD = 7;

interface Line {
  /** Without its bullet or hashes. */
  text: string;
  /** Of a heading. */
  level?: number;
  isCode?: boolean;
}

/** The lines of one version's notes that announce a breaking change, a security fix or a deprecation. */
export function highlightsOf(notes: string): { kind: HighlightKind; text: string }[] {
  const found: { kind: HighlightKind; text: string }[] = [];
  let sections: { level: number; kind: HighlightKind }[] = [];
  for (const { text, level, isCode } of linesOf(notes)) {
    const words = text.replace(/(?<=\])\([^()\s]*\)|(?<!\S):\w+:|[*_`]|circuit[ -]breaking/gi, "");
    const { announced, denied } = weigh(words);
    if (level) sections = sections.filter((open) => open.level < level);
    const inherited =
      isCode || saysNone(words)
        ? []
        : sections.map(({ kind }) => kind).filter((kind) => !denied.includes(kind));
    const kind = HIGHLIGHT_KINDS.find((one) => announced.includes(one) || inherited.includes(one));
    const [own] = announced;
    if (level && own) sections.push({ level, kind: own });
    const isTitle = level && (own ? !/\w/.test(words.replace(TITLE_WORDS, "")) : level < BOLD);
    if (kind && !isTitle) found.push({ kind, text });
  }
  return found;
}

function saysNone(words: string): boolean {
  return words.length < NEAR && SAYS_NONE.test(words.replace(/[\p{L}\p{N}]/gu, asWordCharacter));
}

/** `\W` would take notes in another script for punctuation. */
function asWordCharacter(letter: string): string {
  return /\w/.test(letter) ? letter : "x";
}

/** A kind is `denied` only by a line's first clause. A later one may be an aside on a real change. */
function weigh(words: string): { announced: HighlightKind[]; denied: HighlightKind[] } {
  const mentions = HIGHLIGHT_KINDS.flatMap((kind) =>
    PHRASES[kind]
      .flatMap((phrase) => [...words.matchAll(phrase)])
      .map(({ index, 0: phrase }) => {
        const [start, end] = [index + phrase.search(/\w/), index + phrase.length];
        const before = words.slice(Math.max(start - NEAR, 0), start);
        const isDenied =
          DENIED_BEFORE.test(before) || DENIED_AFTER.test(words.slice(end, end + NEAR));
        return { kind, isDenied, isAside: /[.,;] |\(/.test(before) };
      }),
  );
  return {
    announced: mentions.flatMap(({ kind, isDenied }) => (isDenied ? [] : kind)),
    denied: mentions.flatMap(({ kind, isDenied, isAside }) => (isDenied && !isAside ? kind : [])),
  };
}

/** By lines, since the Markdown parser is given only the start of long notes and all must be searched. */
function linesOf(notes: string): Line[] {
  const lines = notes
    .replace(/<!--[\s\S]*?(-->|$)/g, (comment, end) => (end ? "" : comment))
    .replace(/<h([1-6])>/g, (_, level) => `${"#".repeat(Number(level))} `)
    .replace(/<\/?(?:details|summary|h[1-6]|b|strong|p|ul|li|br)\b[^<>]{0,100}>/g, "")
    .split(/\r\n?|\n/)
    .map((line) => line.replace(/^[\s>]+/, "").trimEnd());
  let isCode = false;
  return lines.flatMap((line, at): Line | [] => {
    const isFence = /^(```|~~~)[^`]*$/.test(line);
    if (isFence) isCode = !isCode;
    if (isFence || line === "") return [];
    const text = line.replace(/^(?:#{1,6}|[-*+]|\d{1,9}[.)])\s+/, "");
    return isCode ? { text, isCode } : { text, level: levelOf(line, lines[at + 1] ?? "") };
  });
}

function levelOf(line: string, next: string): number | undefined {
  const [, hashes] = /^(#{1,6})\s/.exec(line) ?? [];
  if (hashes) return hashes.length;
  if (/^([-*+]|\d+[.)])\s/.test(line) || line.length > NEAR) return undefined;
  if (/^(={3,}|-{3,})$/.test(next)) return next.startsWith("=") ? 1 : 2;
  if (/^[^\w*]*\*\*[^*]+\*\*\W*$/.test(line)) return BOLD;
  return /^[\w ]{1,30}:$/.test(line) ? BOLD + 1 : undefined;
}
