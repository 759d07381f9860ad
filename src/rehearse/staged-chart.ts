import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import {
  allChartNodes,
  type ChartNode,
  chartContents,
  type Files,
  isVendored,
  readChartNode,
} from "../charts/contents.ts";
import { fillMacros, type Macros } from "../charts/macros.ts";
import { Refusal } from "../model/finding.ts";
import { insidePath } from "../model/tree.ts";
import type { Sandbox } from "./sandbox.ts";

/** One version of a chart, written into the sandbox for helm. */
export interface StagedChart {
  /** Holds `chart/` and `values.yaml`. */
  folder: string;
  files: Files;
  node: ChartNode;
  version: string;
  /** The dependencies that are not vendored, and so are left out. */
  absent: string[];
}

/** Plain files only, so that helm has no link to follow. */
export async function stageChart(
  sandbox: Sandbox,
  given: Files,
  values: string,
  macros: Macros,
): Promise<StagedChart> {
  const files = await chartContents(given, macros);
  if (!files.has("Chart.yaml"))
    throw new Refusal("chart-invalid", "Chart.yaml is missing, or .helmignore leaves it out.");
  const node = readChartNode(files);
  const copy = new Map<string, Buffer | string>(
    [...files].map(([path, { bytes }]) => [path, bytes]),
  );
  const absent: string[] = [];
  for (const inner of allChartNodes(node)) {
    const dependencies = inner.dependencies.filter((dependency) => isVendored(dependency, inner));
    const lacking = inner.dependencies.filter((dependency) => !dependencies.includes(dependency));
    copy.delete(`${inner.prefix}.helmignore`);
    if (lacking.length === 0) continue;
    absent.push(...lacking.map(({ name }) => String(name)));
    copy.delete(`${inner.prefix}requirements.yaml`);
    copy.set(`${inner.prefix}Chart.yaml`, JSON.stringify({ ...inner.metadata, dependencies }));
  }
  sandbox.signal.throwIfAborted();
  const folder = mkdtempSync(join(sandbox.folder, "chart-"));
  for (const [path, content] of copy) {
    if (!insidePath(path)) throw new Refusal("path-unsafe", `${path} is no path in a chart.`);
    mkdirSync(dirname(join(folder, "chart", path)), { recursive: true });
    writeFileSync(join(folder, "chart", path), content);
  }
  writeFileSync(join(folder, "values.yaml"), fillMacros(values, macros));
  return { folder, files, node, version: String(node.metadata.version ?? ""), absent };
}

export function hasValuesSchema({ files }: StagedChart): boolean {
  return [...files.keys()].some((path) => posix.basename(path) === "values.schema.json");
}
