import { ACTION, mapActions } from "../../text/go-template.ts";

/** A piece of a name between slashes: as it is written, or from the first value that is set. */
export type NamePart = string | ValuePath[];

/** `.Values.image.name` is absolute; `.name` and `$image.name` are of a map that is handed in. */
export interface ValuePath {
  keys: string[];
  isAbsolute: boolean;
}

/** What a chart's templates do with its values, as far as the names of images go. */
export interface ChartTemplates {
  /** Whatever they join with slashes. */
  joined: NamePart[][];
  /** The absolute paths that they read, and as `.key` the last key of the others. */
  read: ReadonlySet<string>;
  /** Whether `image.tag` defaults to the appVersion, just as that is spelled. */
  tagsByAppVersion: boolean;
  /** The `-alpine` that they put after the appVersion, wherever that is an image's tag. */
  variant: string | undefined;
}

type Variables = Map<string, ValuePath[]>;

const VALUE = /(?<![\w)])(\$\w*)?((?:\.\w+)*)/g;
const CONTROL = /^(if|else|end|with|range|define|\/\*)/;
const APP_VERSION_TAG =
  /(?<!v\{\{-? ?|v%s".{0,80})(?:\.Values\.image\.tag *\| *default +\$?\.Chart\.AppVersion|default +\$?\.Chart\.AppVersion +\$?\.Values\.image\.tag)(?![ )-]*\}\}-)/;
const AFTER_APP_VERSION =
  /\bimage:.{0,300}\.Chart\.AppVersion[^{}\n]{0,80}\}\}(-[a-z][\w.-]*(?=["'\s]|$))?/gm;
/** Stands for the action of that number. */
const SLOT = /^\uE000(\d+)\uE000$/;

export function readTemplates(texts: readonly string[]): ChartTemplates {
  const joined = new Map<string, NamePart[]>();
  const read = new Set<string>();
  for (const text of texts) {
    const variables: Variables = new Map();
    const slots: ValuePath[][] = [];
    const slot = (code: string): string =>
      `${ACTION}${slots.push(valuesIn(code, variables)) - 1}${ACTION}`;
    const formats: string[] = [];
    const flat = mapActions(text, (action) => {
      const code = action.replace(/^\{\{-?|-?\}\}$/g, "").trim();
      for (const { keys, isAbsolute } of valuesIn(code, variables))
        read.add(isAbsolute ? keys.join(".") : `.${keys.at(-1)}`);
      if (CONTROL.test(code)) return code.startsWith("else") ? " " : "";
      const [, format, rest = ""] = /\bprintf +"([^"]*)"(.*)/s.exec(code) ?? [];
      const given = format ? argumentsOf(rest) : [];
      if (format) formats.push(format.replace(/%[sv]/g, () => slot(given.shift() ?? "")));
      const [, listed] = (code.includes('join "/"') && /\blist +(.*)/s.exec(code)) || [];
      if (listed) formats.push(argumentsOf(listed).map(slot).join("/"));
      const [, variable, value = ""] = /^(\$\w+) *:?= *(.*)/s.exec(code) ?? [];
      if (!variable) return slot(format ? "" : code);
      // A later `=` is mostly under an `if`, and so overrides the first where it is set.
      const earlier = code.includes(":=") ? [] : (variables.get(variable) ?? []);
      variables.set(
        variable,
        [...(format ? [] : valuesIn(value, variables)), ...earlier].slice(0, 8),
      );
      return "";
    });
    for (const word of [flat, ...formats].join(" ").split(/[\s"'=:@]+/)) {
      if (!word.includes("/") || !word.includes(ACTION)) continue;
      // In `%s/%s%s`, the last brings its own `:` or `@`.
      const pieces = word.replace(/(?<=\d\uE000)\uE000\d+\uE000$/, "").split("/");
      const parts = pieces.map(
        (piece) => slots[Number(SLOT.exec(piece)?.[1])] ?? (piece.includes(ACTION) ? [] : piece),
      );
      joined.set(JSON.stringify(parts), parts);
    }
  }
  const [variant, another] = new Set(
    texts.flatMap((text) =>
      Array.from(text.matchAll(AFTER_APP_VERSION), ([, after = ""]) => after),
    ),
  );
  return {
    joined: [...joined.values()],
    variant: another === undefined ? variant || undefined : undefined,
    read,
    tagsByAppVersion: texts.some((text) => APP_VERSION_TAG.test(text)),
  };
}

/** The values that an expression reads, the one that wins first. */
function valuesIn(code: string, variables: Variables): ValuePath[] {
  const inOrder = /^\(?\s*default /.test(code)
    ? argumentsOf(code.replace(/^\(?\s*default /, ""))
        .reverse()
        .concat(code)
        .join(" ")
    : code;
  return [...inOrder.replace(/"[^"]*"/g, "").matchAll(VALUE)].flatMap(
    ([, variable = "", dotted = ""]) => {
      const keys = dotted.split(".").slice(1);
      const root = keys.indexOf("Values");
      if (root !== -1) return [{ keys: keys.slice(root + 1), isAbsolute: true }];
      if (keys.length === 0) return variables.get(variable) ?? [];
      const [only, other] = variables.get(variable) ?? [];
      if (only && !other) return [{ ...only, keys: [...only.keys, ...keys] }];
      return [{ keys, isAbsolute: keys[0] === "global" }];
    },
  );
}

/** A call's arguments, up to the end of the call. */
function argumentsOf(code: string): string[] {
  const found: string[] = [];
  let depth = 0;
  for (const [token] of code.matchAll(/"[^"]*"|[()|]|[^\s()|"]+/g)) {
    if (depth === 0 && (token === ")" || token === "|")) break;
    found.push(depth === 0 ? token : `${found.pop()} ${token}`);
    depth += token === "(" ? 1 : token === ")" ? -1 : 0;
  }
  return found;
}
