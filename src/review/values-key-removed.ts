import { keysOf, mapIn, type Part, readPart, templatesOf, textOf } from "../charts/contents.ts";
import { TextFault } from "../text/fault.ts";
import { actionsOf } from "../text/go-template.ts";
import { isRecord } from "../text/yaml-data.ts";
import { formatYamlPath } from "../text/yaml-path.ts";
import type { ChartFiles, Rule } from "./rule.ts";

const MAX_NAMED = 5;

export const valuesKeyRemoved: Rule = ({ before, after }) => {
  const keys = removedValuePaths(before.files, after.files).map(formatYamlPath).sort();
  if (keys.length === 0) return [];
  const isLong = keys.length > MAX_NAMED;
  const named =
    keys.slice(0, MAX_NAMED).join(", ") + (isLong ? ` and ${keys.length - MAX_NAMED} more` : "");
  const message =
    keys.length === 1
      ? `The value ${named} is gone; setting it no longer has any effect.`
      : `The values ${named} are gone; setting them no longer has any effect.`;
  const place = { file: "values.yaml", ...(isLong && { detail: keys.join("\n") }) };
  return [{ rule: "values-key-removed", severity: "warning", message, ...place }];
};

/** The topmost keys that left the values of a chart or its unpacked subcharts, and are not read. */
export function removedValuePaths(before: ChartFiles, after: ChartFiles): string[][] {
  if (!after.has("Chart.yaml")) return [];
  try {
    const paths = removedFrom(before, readPart(before), after, readPart(after));
    return [...new Map(paths.map((path) => [formatYamlPath(path), path])).values()];
  } catch (error) {
    // not-rendered names the file.
    if (error instanceof TextFault) return [];
    throw error;
  }
}

function removedFrom(before: ChartFiles, old: Part, after: ChartFiles, part: Part): string[][] {
  const valuesOf = (files: ChartFiles, { prefix }: Part): Record<string, unknown> =>
    mapIn(textOf(files, `${prefix}values.yaml`), `${prefix}values.yaml`);
  const gone = missingKeys(valuesOf(before, old), valuesOf(after, part));
  // Under these keys a chart only overrides what its dependencies read.
  const passedOn = new Set([
    ...part.dependencies.map(({ name, alias }) => alias ?? name),
    ...part.subcharts.flatMap((subchart) => keysOf(subchart, part)),
  ]);
  if (passedOn.size > 0) passedOn.add("global").add("tags");
  const uses = gone.length > 0 ? usesOf(after, part) : [];
  const own = gone.filter(
    (path) => !passedOn.has(path[0]) && !uses.some((use) => reads(use, path)),
  );
  const inner = part.subcharts.flatMap((subchart) => {
    const earlier = old.subcharts.find(({ name }) => name === subchart.name);
    const paths = earlier ? removedFrom(before, earlier, after, subchart) : [];
    return keysOf(subchart, part).flatMap((key) => paths.map((path) => [key, ...path]));
  });
  return [...own, ...inner];
}

function missingKeys(old: Record<string, unknown>, fresh: Record<string, unknown>): string[][] {
  return Object.entries(old).flatMap(([key, value]) => {
    if (!Object.hasOwn(fresh, key)) return [[key]];
    const now = fresh[key];
    // An empty map, as in `resources: {}`, takes any key.
    if (!isRecord(value) || !isRecord(now) || Object.keys(now).length === 0) return [];
    return missingKeys(value, now).map((path) => [key, ...path]);
  });
}

/** A template's mention of a value. With `isWhole`, all that is under the value is used too. */
interface Use {
  path: string[];
  isWhole: boolean;
}

const MENTION = /\.Values((?:\.\w+)*)((?:\s+"[^"]*")*)/g;

function usesOf(files: ChartFiles, part: Part): Use[] {
  return templatesOf(files, part).flatMap((file) =>
    actionsOf(textOf(files, file)).flatMap(({ code }, index, actions) => {
      const isDumped = (next: { code: string }): boolean =>
        /\btoYaml \.(?!\w)|^\. *\| *toYaml/.test(next.code);
      const isWhole =
        /\b(toYaml|toJson|range)\b|tplvalues/.test(code) ||
        (code.startsWith("with ") && actions.slice(index + 1, index + 3).some(isDumped));
      return [...code.matchAll(MENTION)].map(([, dotted = "", quoted = ""]) => {
        const keys = /\bindex\b/.test(code) ? [...quoted.matchAll(/"([^"]*)"/g)] : [];
        return {
          path: [...dotted.split(".").slice(1), ...keys.map(([, key = ""]) => key)],
          isWhole,
        };
      });
    }),
  );
}

function reads({ path, isWhole }: Use, key: readonly string[]): boolean {
  const agrees = path.every((step, at) => at >= key.length || step === key[at]);
  return path.length > 0 && agrees && (isWhole || path.length >= key.length);
}
