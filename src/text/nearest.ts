import { closest } from "fastest-levenshtein";

/** A sentence that suggests the known word nearest to a mistyped one. */
export function didYouMean(word: string, known: readonly string[]): string {
  return known.length === 0 ? "" : ` Did you mean ${closest(word.slice(0, 100), known)}?`;
}
