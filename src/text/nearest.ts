import { closest, distance } from "fastest-levenshtein";

const MAX_LISTED = 20;

/** A sentence that suggests the known word that a mistyped one is near to, if there is one. */
export function didYouMean(word: string, known: readonly string[]): string {
  const typed = word.slice(0, 100).toLowerCase();
  const near = known.filter((one) => isNear(typed, one.toLowerCase()));
  return near.length === 0 ? "" : ` Did you mean ${closest(typed, near)}?`;
}

/** The same or, where no word is near, a sentence that lists them: `The commands are …`. */
export function nearestOrAll(word: string, known: readonly string[], plural: string): string {
  const more = known.length > MAX_LISTED ? ` and ${known.length - MAX_LISTED} more` : "";
  const all = ` The ${plural} are ${known.slice(0, MAX_LISTED).join(", ")}${more}.`;
  return didYouMean(word, known) || (known.length > 0 ? all : "");
}

/** A slip in one letter of four, two letters swapped, or a word with its end missing or added. */
function isNear(typed: string, known: string): boolean {
  const [short, long] = typed.length < known.length ? [typed, known] : [known, typed];
  const edits = distance(typed, known);
  const letters = (word: string): string => [...word].sort().join("");
  return (
    edits <= Math.max(Math.round(long.length / 4), 1) ||
    (edits === 2 && letters(typed) === letters(known)) ||
    (short.length > 2 && long.startsWith(short))
  );
}
