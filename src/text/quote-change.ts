import { structuredPatch } from "diff";
import { shorten } from "./lines.ts";

const MAX_QUOTE = 4000;

/** The lines that differ between two texts, short enough to read in a finding. */
export function quoteChange(before: string, after: string): string {
  const patch = structuredPatch("", "", before, after, "", "", { context: 1, maxEditLength: 2000 });
  const hunks = patch?.hunks.map(({ newStart, lines }) =>
    [`@@ line ${newStart} @@`, ...lines].join("\n"),
  );
  return shorten(hunks?.join("\n") ?? "More than 2,000 lines differ.", MAX_QUOTE);
}
