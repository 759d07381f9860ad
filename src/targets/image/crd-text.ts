import { lineEnd, linesWith, type Stretch } from "../../text/lines.ts";

// CRDs are most of the bytes of a repository of charts, and are not parsed in a search for images.

/** A key that holds data in a schema, first on its line. */
const DATA_KEY = /( *)(?:- +)?["']?(?:default|example)["']?:/y;
const NAMES_IMAGE = /image|repo|newName|newTag|digest/i;

export function holdsOnlyCrds(text: string): boolean {
  const kinds = text.match(/^kind: .*/gm) ?? [];
  return kinds.length > 0 && kinds.every((kind) => kind.includes("CustomResourceDefinition"));
}

/** The CRDs among other documents that can split no image over keys. */
export function plainCrds(text: string): Stretch[] {
  if (!text.includes("kind: CustomResourceDefinition")) return [];
  const marks = linesWith(text, /^---(?!\S)/gm);
  const starts = [text.startsWith("\uFEFF") ? 1 : 0, ...marks.map(({ end }) => end)];
  return starts
    .map((start, at) => ({ start, end: marks[at]?.start ?? text.length }))
    .filter(({ start, end }) => {
      const document = text.slice(start, end);
      return holdsOnlyCrds(document) && !mayHoldImage(document);
    });
}

function mayHoldImage(crd: string): boolean {
  let end = 0;
  for (const { start } of linesWith(crd, /(?:default|example)["']?:/g)) {
    if (start < end) continue;
    const data = dataAt(crd, start);
    // Further along a line, the key is in prose unless it is in brackets.
    if (data ? NAMES_IMAGE.test(data) : /[[{]/.test(crd.slice(start, lineEnd(crd, start))))
      return true;
    end = start + data.length;
  }
  return false;
}

/** The line that starts here with all that is under it, if its key holds data. */
function dataAt(crd: string, start: number): string {
  DATA_KEY.lastIndex = start;
  const [, margin] = DATA_KEY.exec(crd) ?? [];
  if (margin === undefined) return "";
  // A pattern that repeated for each line would run out of stack.
  const after = new RegExp(String.raw`\n(?! {${margin.length}}[ #-]| *(?:#.*)?\r?\n)`, "g");
  after.lastIndex = start;
  return crd.slice(start, after.exec(crd)?.index);
}
