import { posix } from "node:path";
import { type Chart, chartFolders, readChart } from "../charts/chart.ts";
import { upSuffix } from "../charts/chart-version.ts";
import { isForeignChart } from "../charts/foreign.ts";
import { type Finding, findingOf, ifReadable } from "../model/finding.ts";
import { fromRegistryTag } from "../model/image.ts";
import { type FileTree, foldersAbove, perTree, readText } from "../model/tree.ts";
import { isSameVersion, parseVersion, type Version } from "../model/version.ts";
import type { ImageReference } from "../targets/image/reference.ts";
import { imageReferences, mayNameImages } from "../targets/image/references.ts";
import { imagePolicyLines } from "../text/image-policy.ts";
import { isSopsEncrypted } from "../text/sops.ts";

/** What discovery knows of a repository's charts and images. */
export interface Inventory {
  charts: ReadonlyMap<string, ListedChart>;
  uses: Use[];
  /** The files that cannot be read as they are, with their text as far as it goes. */
  broken: { fault: Finding; text: string }[];
}

export interface ListedChart extends Chart {
  /** The upstream's version, where the chart's own ends in `+up`. */
  up: Version | undefined;
  /** An unpacked copy of a dependency from elsewhere, or part of one. */
  isCopy: boolean;
}

export interface Use {
  file: string;
  reference: ImageReference;
  version: Version | undefined;
  /** The nearest chart around it. */
  chart: ListedChart | undefined;
  /** `sample` is a test or an example; `upstream` is at the version of a `+up` chart around it. */
  ownership: "own" | "sample" | "foreign" | "upstream";
}

export const inventory = perTree(async (tree): Promise<Inventory> => {
  const charts = await listCharts(tree);
  const uses: Use[] = [];
  const broken: Inventory["broken"] = [];
  for (const file of tree.paths().filter(mayNameImages)) {
    try {
      for (const use of await usesIn(tree, file, charts)) uses.push(use);
    } catch (error) {
      const bytes = (await ifReadable(() => tree.read(file)))?.bytes;
      const text = bytes?.toString("latin1").replaceAll("\0", "") ?? "";
      broken.push({ fault: findingOf(error, { file }), text });
    }
  }
  return { charts, uses, broken };
});

async function listCharts(tree: FileTree): Promise<Map<string, ListedChart>> {
  const charts = new Map<string, ListedChart>();
  for (const folder of chartFolders(tree).sort((a, b) => a.length - b.length)) {
    await ifReadable(async () => {
      const chart = await readChart(tree, folder);
      const isCopy = await isForeignChart(
        tree,
        folder,
        (parent) => upVersion(parent) !== undefined,
      );
      charts.set(folder, { ...chart, up: upVersion(chart), isCopy });
    });
  }
  return charts;
}

function upVersion({ version }: Chart): Version | undefined {
  return parseVersion(upSuffix(version) ?? "");
}

export function chartAround(
  path: string,
  charts: ReadonlyMap<string, ListedChart>,
): ListedChart | undefined {
  return foldersAbove(path)
    .map((folder) => charts.get(folder))
    .find((chart) => chart !== undefined);
}

export function isSample(file: string, chart: Chart | undefined): boolean {
  const inChart = chart && /^(ci|tests|unittests)\//.test(posix.relative(chart.folder, file));
  return inChart || /(^|\/)(examples?|samples?|testdata|fixtures)\//.test(file);
}

async function usesIn(
  tree: FileTree,
  file: string,
  charts: ReadonlyMap<string, ListedChart>,
): Promise<Use[]> {
  const text = await readText(tree, file);
  if (isSopsEncrypted(text)) return [];
  const references = await imageReferences(tree, file);
  if (references.length === 0) return [];
  const chart = chartAround(file, charts);
  // A release's own manifests hold CRDs and RBAC that must move with its images.
  const isForeign = chart?.isCopy || /^#.*DO NOT EDIT|^kind: CustomResourceDefinition/m.test(text);
  const automated = imagePolicyLines(text);
  return references
    .filter(({ line }) => !automated.has(line))
    .map((reference): Use => {
      const version = parseVersion(fromRegistryTag(reference.tag ?? ""));
      const use = { file, reference, version, chart };
      if (isForeign) return { ...use, ownership: "foreign" };
      if (isSameVersion(version, chart?.up)) return { ...use, ownership: "upstream" };
      return { ...use, ownership: isSample(file, chart) ? "sample" : "own" };
    });
}
