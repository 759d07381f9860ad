import { linesWith, type Span } from "../../text/lines.ts";

// CRDs are most of the bytes of a repository of charts, and are not parsed in a search for images.

/** The only places in a schema that hold data, where that is a map or a list. */
const HOLDS_DATA = /(?:default|example)["']?: *(?:[\r\n#&]|[[{][^\]}])/;

export function holdsOnlyCrds(text: string): boolean {
  const kinds = text.match(/^kind: .*/gm) ?? [];
  return kinds.length > 0 && kinds.every((kind) => kind.includes("CustomResourceDefinition"));
}

/** The CRDs among other documents that can split no image over keys. */
export function plainCrds(text: string): Span[] {
  if (!text.includes("kind: CustomResourceDefinition")) return [];
  const marks = linesWith(text, /^---/gm);
  const starts = [text.startsWith("\uFEFF") ? 1 : 0, ...marks.map(({ end }) => end)];
  return starts
    .map((start, at) => ({ start, end: marks[at]?.start ?? text.length }))
    .filter(({ start, end }) => {
      const document = text.slice(start, end);
      return holdsOnlyCrds(document) && !HOLDS_DATA.test(document);
    });
}
