import {
  allChartNodes,
  type ChartNode,
  isVendored,
  keysOf,
  mapIn,
  readChartNode,
  templatesOf,
  textOf,
} from "../../charts/contents.ts";
import { FileError } from "../../text/file-error.ts";
import { isRecord } from "../../text/yaml/data.ts";
import { formatYamlPath } from "../../text/yaml/path.ts";
import type { ChartFiles, Rule } from "../rule.ts";
import { reads, usesOf } from "../value-uses.ts";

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
    const paths = removedFrom(before, readChartNode(before), after, readChartNode(after));
    return [...new Map(paths.map((path) => [formatYamlPath(path), path])).values()];
  } catch (error) {
    // not-rendered names the file.
    if (error instanceof FileError) return [];
    throw error;
  }
}

function removedFrom(
  before: ChartFiles,
  old: ChartNode,
  after: ChartFiles,
  chartNode: ChartNode,
): string[][] {
  const valuesOf = (files: ChartFiles, { prefix }: ChartNode): Record<string, unknown> =>
    mapIn(textOf(files, `${prefix}values.yaml`), `${prefix}values.yaml`);
  // A dependency that gets another alias takes its values from another key.
  const formerKeys = old.dependencies
    .filter(({ name }) => chartNode.dependencies.some((other) => other.name === name))
    .map(({ name, alias }) => [String(alias ?? name)]);
  const gone = [...missingKeys(valuesOf(before, old), valuesOf(after, chartNode)), ...formerKeys];
  // Under these keys a chart only overrides what its dependencies read.
  const passedOn = new Set([
    ...chartNode.dependencies.map(({ name, alias }) => alias ?? name),
    ...chartNode.subcharts.flatMap((subchart) => keysOf(subchart, chartNode)),
  ]);
  if (passedOn.size > 0) passedOn.add("tags");
  const unclaimed = gone.filter(
    (path) =>
      !passedOn.has(path[0]) && !(path[0] === "global" && mayReachSubchart(after, chartNode, path)),
  );
  const uses = unclaimed.length > 0 ? usesOf(after, chartNode) : [];
  const own = unclaimed.filter((path) => !uses.some((use) => reads(use, path)));
  const inner = chartNode.subcharts.flatMap((subchart) => {
    const earlier = old.subcharts.find(({ name }) => name === subchart.name);
    const paths = earlier ? removedFrom(before, earlier, after, subchart) : [];
    return keysOf(subchart, chartNode).flatMap((key) => paths.map((path) => [key, ...path]));
  });
  return [...own, ...inner];
}

/** Libraries are handed `global` in many ways, so any mention of the key's name counts. */
function mayReachSubchart(
  files: ChartFiles,
  chartNode: ChartNode,
  [global = "", key = global]: string[],
): boolean {
  return allChartNodes(chartNode).some(
    (inner) =>
      inner.dependencies.some((dependency) => !isVendored(dependency, inner)) ||
      (inner !== chartNode &&
        templatesOf(files, inner).some((file) => files.get(file)?.bytes.includes(key))),
  );
}

function missingKeys(old: Record<string, unknown>, fresh: Record<string, unknown>): string[][] {
  return Object.entries(old).flatMap(([key, value]) => {
    if (!Object.hasOwn(fresh, key)) return [[key]];
    const now = fresh[key];
    // An empty map, as in `resources: {}`, takes any key.
    const isOpen = now === null || (isRecord(now) && Object.keys(now).length === 0);
    if (!isRecord(value) || isOpen) return [];
    return missingKeys(value, isRecord(now) ? now : {}).map((path) => [key, ...path]);
  });
}
