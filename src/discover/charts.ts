import { type Chart, chartFolders, readChart } from "../charts/chart.ts";
import { upSuffix } from "../charts/chart-version.ts";
import { isForeignChart } from "../charts/foreign.ts";
import { ifReadable } from "../model/finding.ts";
import { foldersAbove, perTree } from "../model/tree.ts";
import { parseVersion, type Version } from "../model/version.ts";

export interface ListedChart extends Chart {
  /** The upstream's version, where the chart's own ends in `+up`. */
  up: Version | undefined;
  /** An unpacked copy of a dependency from elsewhere, or part of one. */
  isCopy: boolean;
}

/** The charts that can be read, by folder. */
export const listedCharts = perTree(async (tree): Promise<ReadonlyMap<string, ListedChart>> => {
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
});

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
