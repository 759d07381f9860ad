import { type ChartNode, templatesOf, textOf } from "../charts/contents.ts";
import { actionsOf } from "../text/go-template.ts";
import type { ChartFiles } from "./rule.ts";

/** A template's mention of a value. With `isWhole`, all that is under the value is used too. */
interface Use {
  path: string[];
  isWhole: boolean;
}

const MENTION = /\.Values((?:\.\w+)*)((?:\s+"[^"]*")*)/g;
/** A variable or the dot, with the fields that are taken from it. */
const RELATIVE = /(?<![\w).$"])(?:(\$\w+)|(?=\.))((?:\.\w+)+|\.)?/g;
/** Bounds on what a name stands for, which nesting would else multiply. */
const [MAX_MEANINGS, MAX_LENGTH] = [4, 200];

export function usesOf(files: ChartFiles, chartNode: ChartNode): Use[] {
  return templatesOf(files, chartNode)
    .flatMap((file) => spelledOut(textOf(files, file)))
    .flatMap((code) => {
      const isWhole = /\b(toYaml|toJson|range)\b|tplvalues/.test(code);
      return [...code.matchAll(MENTION)].map(([, dotted = "", quoted = ""]) => {
        const keys = /\bindex\b/.test(code) ? [...quoted.matchAll(/"([^"]*)"/g)] : [];
        return {
          path: [...dotted.split(".").slice(1), ...keys.map(([, key = ""]) => key)],
          isWhole,
        };
      });
    });
}

export function reads({ path, isWhole }: Use, key: readonly string[]): boolean {
  const agrees = path.every((step, at) => at >= key.length || step === key[at]);
  return path.length > 0 && agrees && (isWhole || path.length >= key.length);
}

/** A template's actions, with `.Values…` in place of each variable and each dot inside `with`. */
function spelledOut(template: string): string[] {
  const variables = new Map<string, string[]>();
  const dots: string[][] = [];
  return actionsOf(template).map(({ code: written }) => {
    const [, isElse, block] =
      /^(else\b\s*)?(?:(if|with|range|define|block|end)\b)?/.exec(written) ?? [];
    if (isElse || block === "end") dots.pop();
    const dot = dots.at(-1) ?? [];
    const [head = "", variable] = /^(?:\w+\s+)?(\$\w+)\s*:?=/.exec(written) ?? [];
    const code = written.slice(head.length).replace(RELATIVE, (whole, name, fields = "") => {
      const meanings = name ? (variables.get(name) ?? []) : dot;
      if (meanings.length === 0 || fields.startsWith(".Values")) return whole;
      return meanings.map((meaning) => meaning + fields.replace(/^\.$/, "")).join(" ");
    });
    const named = (code.match(/\.Values(?:\.\w+)*/g) ?? [])
      .filter(({ length }) => length <= MAX_LENGTH)
      .slice(0, MAX_MEANINGS);
    if (variable) variables.set(variable, named);
    if (block === "with") dots.push(named);
    else if (block === "if" || (isElse && !block)) dots.push(dot);
    else if (block && block !== "end") dots.push([]);
    return head + code;
  });
}
