import { posix } from "node:path";
import type { Chart } from "../charts/chart.ts";
import { ifReadable } from "../model/finding.ts";
import { type FileTree, foldersAbove } from "../model/tree.ts";
import { type ListedChart, listedCharts } from "./charts.ts";
import { whyNotPackagers } from "./package-files.ts";

const SAMPLES = /(^|\/)(examples?|samples?|testdata|fixtures|__snapshot__)\//;
const CHART_TESTS = /^(ci|tests|unittests)\//;
const GENERATED = /^(#|\/\/).*(DO NOT EDIT|[Aa]uto-?generated.*[Dd]o not edit)/m;

/** Why nothing in a file is ours to move, if so. */
export async function whyLeftAlone(tree: FileTree, file: string): Promise<string | undefined> {
  if (isAutomation(file)) return "it is part of the repository's automation";
  const charts = await listedCharts(tree);
  const around = foldersAbove(file).flatMap((folder) => charts.get(folder) ?? []);
  const [nearest] = around;
  if (around.some(isReleased)) return "it is part of a released chart";
  if (isSample(file, nearest)) return "it is an example or a test";
  const inPackage = await whyNotPackagers(tree, file);
  if (inPackage) return inPackage;
  const head = (await ifReadable(() => tree.read(file)))?.bytes.toString("latin1", 0, 2000);
  return GENERATED.test(head ?? "") ? "its file is generated" : undefined;
}

/** No target edits these files: the App may not write workflows. */
export function isAutomation(file: string): boolean {
  return file.startsWith(".github/");
}

export function isSample(file: string, chart: Chart | undefined): boolean {
  return SAMPLES.test(file) || (!!chart && CHART_TESTS.test(posix.relative(chart.folder, file)));
}

/** A folder that is named after its chart's version is that release, and must stay it. */
function isReleased({ folder, version }: ListedChart): boolean {
  return posix.basename(folder).replace(/^v/, "") === version.replace(/^v/, "");
}
