import { expect, it } from "vitest";
import { WordIndex } from "../../src/text/word-index.ts";

it("keeps no words of a large text, or past its limit, and says that those texts may hold any", () => {
  const index = new WordIndex();
  const many = (letter) => Array.from({ length: 160_000 }, (_, at) => letter + at).join(" ");
  for (const text of ["owlet", "x ".repeat(1_100_000), "elk", many("a"), many("b"), "fox"])
    index.add(text);
  expect(index.holding("owl")).toEqual([0, 1, 5]);
});
