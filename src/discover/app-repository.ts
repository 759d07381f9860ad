import { posix } from "node:path";
import type { Chart } from "../charts/chart.ts";
import { ifReadable } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import type { Origin } from "../model/origin.ts";
import { foldersAbove, perTree } from "../model/tree.ts";
import { crdsIn } from "../targets/crds/documents.ts";
import { type SourceUrl, sourceUrls } from "../targets/crds/trace.ts";
import { isYamlPath } from "../targets/image/references.ts";
import { type ListedChart, listedCharts } from "./charts.ts";
import { isSample } from "./left-alone.ts";

const LINK = /^https:\/\/(?:www\.)?github\.com\/([\w-]+\/[\w.-]+?)(?:\.git)?(?:[/#?]|$)/;
/** A repository of charts tags the charts' versions, not an application's. */
const OF_CHARTS = /[/._-](helm|helm-?charts?|charts?)$/i;

/** The GitHub repositories that a chart's `sources` and `home` name, the likeliest first. */
export function linkedRepositories({ root, name }: Chart): string[] {
  const links = [...(root.get("sources")?.items ?? []), root.get("home")];
  const all = [...new Set(links.flatMap((link) => LINK.exec(link?.text ?? "")?.[1] ?? []))];
  const rank = (repository: string): number => Number(lastPart(repository) !== name);
  return all.sort((a, b) => rank(a) - rank(b));
}

export function applicationLinks(chart: Chart): Origin[] {
  return linkedRepositories(chart)
    .filter((repository) => !OF_CHARTS.test(repository))
    .map((repository) => ({ kind: "github", repository }));
}

/** A folder of CRD copies, and the source that a URL at the head of one names. */
export interface CrdFolder {
  folder: string;
  named: SourceUrl[];
}

/** By the chart whose appVersion they go by: the nearest one that has one. */
export const crdFolders = perTree(async (tree): Promise<Map<ListedChart, CrdFolder[]>> => {
  const charts = await listedCharts(tree);
  const copies: { chart: ListedChart; folder: string; named: SourceUrl[] }[] = [];
  for (const file of tree.paths().filter(isYamlPath)) {
    const around = foldersAbove(file).flatMap((folder) => charts.get(folder) ?? []);
    const chart = around.find(({ appVersion }) => appVersion);
    if (!chart || around[0]?.isCopy) continue;
    const bytes = (await ifReadable(() => tree.read(file)))?.bytes;
    if (!bytes?.includes("CustomResourceDefinition")) continue;
    const text = bytes.toString();
    if (crdsIn(text) === 0 || isSample(file, around[0])) continue;
    copies.push({ chart, folder: posix.dirname(file), named: sourceUrls(text.slice(0, 2000)) });
  }
  return new Map(
    [...groupBy(copies, ({ chart }) => chart)].map(([chart, own]) => {
      const folders = new Set(own.map(({ folder }) => folder));
      // A target takes in the folders below its own.
      const outermost = ({ folder }: CrdFolder): string =>
        foldersAbove(folder).findLast((above) => folders.has(above)) ?? folder;
      return [
        chart,
        [...groupBy(own, outermost)].map(([folder, all]) => ({
          folder,
          named: all.flatMap(({ named }) => named),
        })),
      ];
    }),
  );
});
