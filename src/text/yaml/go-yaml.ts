import { isRecord } from "./data.ts";

const WIDTH = 80;
const NOT_A_STRING = [
  /^(|~|null|Null|NULL|[yYnN]|[Yy]es|YES|No|no|NO|[Tt]rue|TRUE|[Ff]alse|FALSE|[Oo]n|ON|[Oo]ff|OFF)$/,
  /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/,
  /^[-+]?(0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|\.(inf|Inf|INF|nan|NaN|NAN))$/,
  /^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$/,
  /^\d{4}-\d\d?-\d\d?([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?$/,
];
const NOT_PLAIN = /^[ #,[\]{}&*!|>'"%@`]|^[-?:]( |$)|^(---|\.\.\.)|: | #|[: ]$/;
const UNPRINTABLE = /[^\n -~\u00A0-\uD7FF\uE000-\uFEFE\uFF00-\uFFFD]/u;
const ESCAPES: Record<string, string> = { "\n": "n", "\t": "t", "\r": "r", '"': '"', "\\": "\\" };

/** A map as Helm's YAML library writes it. Patches are made against these very bytes. */
export function writeGoYaml(map: Record<string, unknown>, indent = 0): string {
  const margin = " ".repeat(indent);
  const entry = (key: string): string => {
    const value = map[key];
    const head = `${margin}${scalar(key, Number.NEGATIVE_INFINITY, 0)}:`;
    if (isRecord(value) && Object.keys(value).length > 0)
      return `${head}\n${writeGoYaml(value, indent + 2)}`;
    if (Array.isArray(value) && value.length > 0)
      return `${head}\n${value.map((item) => listItem(item, indent)).join("")}`;
    return `${head} ${scalar(value, head.length + 1, indent + 2)}\n`;
  };
  return Object.keys(map).sort(compareKeys).map(entry).join("");
}

function listItem(item: unknown, indent: number): string {
  const body = isRecord(item)
    ? writeGoYaml(item, indent + 2).slice(indent + 2) || "{}\n"
    : `${scalar(item, indent + 2, indent + 2)}\n`;
  return `${" ".repeat(indent)}- ${body}`;
}

/** Numbers count by their value, and letters come after all else. */
function compareKeys(a: string, b: string): number {
  const rank = (key: string): string =>
    key.replace(/(\d+)|(\p{L})|./gsu, (part, digits, letter) =>
      digits ? `1${part.padStart(20, "0")}` : `${letter ? 2 : 0}${part}`,
    );
  return rank(a) < rank(b) ? -1 : 1;
}

function scalar(value: unknown, column: number, indent: number): string {
  if (typeof value !== "string") return JSON.stringify(value);
  const margin = " ".repeat(indent);
  const hasLines = value.includes("\n");
  if (
    UNPRINTABLE.test(value) ||
    (hasLines ? / \n| $/.test(value) : NOT_A_STRING.some((form) => form.test(value)))
  )
    return fold(`"${[...value].map(escaped).join("")}"`, column, margin);
  if (!hasLines)
    return fold(NOT_PLAIN.test(value) ? `'${value.replaceAll("'", "''")}'` : value, column, margin);
  const chomping = /(^|\n)\n$/.test(value) ? "+" : value.endsWith("\n") ? "" : "-";
  const lines = value.replace(/\n$/, "").split("\n");
  const header = `|${/^[ \n]/.test(value) ? 2 : ""}${chomping}`;
  return [header, ...lines.map((line) => line && margin + line)].join("\n");
}

function escaped(character: string): string {
  if (ESCAPES[character]) return `\\${ESCAPES[character]}`;
  if (!UNPRINTABLE.test(character)) return character;
  const code = character.codePointAt(0) ?? 0;
  const [letter, digits] = code > 0xffff ? ["U", 8] : code > 0xff ? ["u", 4] : ["x", 2];
  return `\\${letter}${code.toString(16).toUpperCase().padStart(digits, "0")}`;
}

/** A line ends at the first lone space past the width; within double quotes, at any space. */
function fold(text: string, column: number, margin: string): string {
  const spaces = text.startsWith('"') ? /(?<!^"| ) (?!"$)/ : /(?<!^'| ) (?! |'$)/;
  let end = column;
  return text
    .split(spaces)
    .map((word, index) => {
      const breaks = index > 0 && end > WIDTH;
      const gap = breaks ? margin + (word.startsWith(" ") ? "\\" : "") : index > 0 ? " " : "";
      end = (breaks ? 0 : end) + gap.length + word.length;
      return (breaks ? "\n" : "") + gap + word;
    })
    .join("");
}
