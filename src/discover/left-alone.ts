import { posix } from "node:path";
import type { Chart } from "../charts/chart.ts";
import { ifReadable } from "../model/finding.ts";
import { memo } from "../model/memo.ts";
import { type FileTree, foldersAbove, isForgeFile, pathWithin, perTree } from "../model/tree.ts";
import { isTemplatePath } from "../text/go-template.ts";
import { withoutBom } from "../text/lines.ts";
import { type ListedChart, listedCharts } from "./charts.ts";
import { whyNotPackagers } from "./package-files.ts";

const SAMPLES = /(^|\/)(examples?|samples?|testdata|fixtures|__snapshot__)\//;
const CHART_TESTS = /^(ci|tests|unittests)\//;
const DO_NOT_EDIT = /^(#|\/\/).*(DO NOT EDIT|[Aa]uto-?generated.*[Dd]o not edit)/m;
const HEADER = /^(?:(?:#.*|\/\/.*|---|[ \t]*)\r?\n)*/;
const GENERATED =
  /@generated|\b(file|manifests?) (is|are|was|were|has been) (auto\w*[- ]?)?generated|generated[\s\S]*do not (edit|modify)|do not (edit|modify)[\s\S]*generated/i;
/** What `helm template` writes above each resource. */
const RENDERED = /^# Source: \S+\/templates\//m;

/** Why nothing in a file is ours to move, if so. */
export function whyLeftAlone(tree: FileTree, file: string): Promise<string | undefined> {
  return reasonsIn(tree)(file);
}

const reasonsIn = perTree((tree) => memo((file) => reasonFor(tree, file)));

async function reasonFor(tree: FileTree, file: string): Promise<string | undefined> {
  if (isAutomation(file)) return "it is part of the repository's automation";
  const charts = await listedCharts(tree);
  const around = foldersAbove(file).flatMap((folder) => charts.get(folder) ?? []);
  const [nearest] = around;
  if (around.some(isReleased)) return "it is part of a released chart";
  if (isSample(file, nearest)) return "it is an example or a test";
  const inPackage = await whyNotPackagers(tree, file);
  if (inPackage) return inPackage;
  if (file.startsWith("vendor/") && (await ifReadable(() => tree.read("vendor/modules.txt"))))
    return "it is part of a vendored Go module";
  const bytes = (await ifReadable(() => tree.read(file)))?.bytes;
  const start = withoutBom(bytes?.toString("utf8", 0, 2000) ?? "");
  if (posix.basename(file) === "index.yaml" && /^entries:/m.test(start))
    return "it describes a released chart";
  return isGenerated(file, start) ? "its file is generated" : undefined;
}

function isGenerated(file: string, start: string): boolean {
  const [header = ""] = HEADER.exec(start) ?? [];
  // A template is often begun from another chart's output.
  const isRendered = RENDERED.test(header) && !isTemplatePath(file);
  return DO_NOT_EDIT.test(start) || GENERATED.test(header) || isRendered;
}

/** No target edits these files: the App may not write workflows. */
export function isAutomation(file: string): boolean {
  return isForgeFile(file);
}

export function isSample(file: string, chart: Chart | undefined): boolean {
  return SAMPLES.test(file) || (!!chart && CHART_TESTS.test(pathWithin(file, chart.folder)));
}

/** A folder that is named after its chart's version is that release, and must stay it. */
function isReleased({ folder, version }: ListedChart): boolean {
  return posix.basename(folder).replace(/^v/, "") === version.replace(/^v/, "");
}
