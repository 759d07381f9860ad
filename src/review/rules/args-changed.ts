import { isDeepStrictEqual } from "node:util";
import { shorten } from "../../text/lines.ts";
import { containerPairs } from "../containers.ts";
import { resourceFinding } from "../resource-finding.ts";
import type { Rule } from "../rule.ts";

const MAX_LINE = 200;

export const argsChanged: Rule = ({ pairs }) =>
  containerPairs(pairs).flatMap(({ resource, which, before, after }) => {
    if (!before || !after) return [];
    const [old, fresh] = [itemsOf(before.words), itemsOf(after.words)];
    const [lost, gained] = [without(old, fresh), without(fresh, old)];
    const operands = (items: string[]): string[] => items.filter((item) => !item.startsWith("-"));
    const isSame = lost.length + gained.length === 0;
    if (isSame && isDeepStrictEqual(operands(old), operands(fresh))) return [];
    const change = isSame ? "has its command in another order" : describe(lost, gained);
    const lines = [...lost.map((item) => `- ${item}`), ...gained.map((item) => `+ ${item}`)];
    const more = change.length > MAX_LINE ? { detail: shorten(lines.join("\n"), 4000) } : {};
    return {
      ...resourceFinding(resource, "args-changed", "note", `${which}${shorten(change, MAX_LINE)}.`),
      ...more,
    };
  });

/** Each flag with its value, however that is joined to it, and each line of a script. */
function itemsOf(words: readonly string[]): string[] {
  const items: string[] = [];
  for (const word of words) {
    const last = items.at(-1) ?? "";
    // What follows a short flag such as `-c` may be a script.
    const isValue = /^--[\w.-]+$/.test(last)
      ? !word.includes("\n")
      : /^-[a-z][\w.-]* \S*$/i.test(`${last} ${word}`);
    if (isValue && !word.startsWith("-")) {
      items[items.length - 1] = `${last}=${word}`;
    } else
      items.push(
        ...word
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean),
      );
  }
  // A list such as `--feature-gates=a=true,b=false` is compared by its entries.
  return items.flatMap((item) => {
    const [, flag, list] =
      /^(--[\w.-]+=)((?:[^\s,=]+=[^\s,]*,)+[^\s,=]+=[^\s,]*)$/.exec(item) ?? [];
    return list ? list.split(",").map((entry) => flag + entry) : item;
  });
}

function without(items: readonly string[], others: readonly string[]): string[] {
  const known = new Set(others);
  return items.filter((item) => !known.has(item));
}

function describe(lost: readonly string[], gained: readonly string[]): string {
  const parts = [
    gained.length > 0 && `gains ${gained.join(" ")}`,
    lost.length > 0 && `loses ${lost.join(" ")}`,
  ];
  return parts.filter(Boolean).join(" and ");
}
