import { lineEnd, lineStart } from "./lines.ts";

/** Words take some 30 times the memory of their text, so a file of data is left out. */
const MAX = { length: 2_000_000, words: 300_000 };

/** Tells which of many texts may hold a piece of a word, by searching only their distinct words. */
export class WordIndex {
  readonly #holders = new Map<string, number[]>();
  readonly #unindexed: number[] = [];
  #count = 0;
  #words: string | undefined;

  add(text: string): void {
    const hasRoom = text.length <= MAX.length && this.#holders.size <= MAX.words;
    if (!hasRoom) this.#unindexed.push(this.#count);
    for (const word of new Set(hasRoom ? text.match(/[\w.-]+/g) : []))
      if (!this.#holders.get(word)?.push(this.#count)) this.#holders.set(word, [this.#count]);
    this.#count += 1;
    this.#words = undefined;
  }

  /** The texts by the order in which they were added. `piece` has letters, digits and `._-`. */
  holding(piece: string): number[] {
    this.#words ??= [...this.#holders.keys()].join("\n");
    const words = this.#words;
    const found = new Set(this.#unindexed);
    for (let at = words.indexOf(piece); at !== -1; at = words.indexOf(piece, at + 1)) {
      const word = words.slice(lineStart(words, at), lineEnd(words, at));
      for (const text of this.#holders.get(word) ?? []) found.add(text);
      at = lineEnd(words, at);
    }
    return [...found].sort((a, b) => a - b);
  }
}
