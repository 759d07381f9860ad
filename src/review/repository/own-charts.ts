import { posix } from "node:path";
import { chartFile, chartsAround } from "../../charts/chart.ts";
import { declaredDependencies, localFolder } from "../../charts/dependencies.ts";
import { chartFiles } from "../../charts/repack.ts";
import { committedArchives } from "../../charts/subcharts.ts";
import type { Finding } from "../../model/finding.ts";
import { type FileTree, isWithin, requireFile, type TreeFile } from "../../model/tree.ts";
import { nameMatcher } from "../../text/glob.ts";
import { escapeBraces, isTemplatePath } from "../../text/go-template.ts";
import { reviewCharts } from "../review.ts";
import type { ChartFiles, Review, ReviewOptions } from "../rule.ts";
import { droppedValues, orphanedOverrides } from "../rules/override-orphaned.ts";
import type { ChartConsumer } from "./chart-consumers.ts";
import type { Change, ReviewUnit } from "./unit.ts";

/** A subchart is reviewed as part of the chart around it; manifests outside any, all together. */
export async function ownCharts(
  { base, after, paths }: Change,
  consumers: ChartConsumer[],
  options: ReviewOptions,
): Promise<ReviewUnit[]> {
  const [outermost, touched, loose] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const path of paths) {
    const around = [...(await chartsAround(after, path)), ...(await chartsAround(base.tree, path))];
    const [top] = around.toSorted((a, b) => a.length - b.length);
    for (const folder of around) touched.add(folder);
    if (top) outermost.add(top);
    else if (/\.ya?ml$/.test(path) && !path.startsWith(".github/")) loose.add(path);
  }
  const units = [...outermost].sort().map((folder) => ({
    name: folder,
    file: chartFile(folder),
    async review(): Promise<Review> {
      const load = (tree: FileTree, at = folder): Promise<ChartFiles> =>
        loadChart(tree, at, options.valuesFiles);
      const { findings, images } = await reviewCharts(
        await load(base.tree),
        await load(after),
        options,
      );
      const placed: Finding[] = findings.map((found) => ({
        ...found,
        file: posix.join(folder, found.file ?? "Chart.yaml"),
      }));
      for (const consumer of consumers) {
        const used = [...touched].find(
          (own) => (own === folder || isWithin(own, folder)) && uses(consumer, own),
        );
        if (!used || !(await after.read(chartFile(used)))) continue;
        const removed = await droppedValues(await load(base.tree, used), await load(after, used));
        placed.push(...orphanedOverrides(used, removed, await consumer.overrides()));
      }
      return { findings: placed, images };
    },
  }));
  const [before, next] = [await looseChart(base.tree, loose), await looseChart(after, loose)];
  if (before.size + next.size === 2) return units;
  const review = async (): Promise<Review> => {
    const { findings, images } = await reviewCharts(before, next, options);
    return {
      images,
      findings: findings.map((found) => ({
        ...found,
        file: found.file?.replace(/^templates\//, ""),
      })),
    };
  };
  return [...units, { name: "manifests", review }];
}

function uses({ folder, origin, chart }: ChartConsumer, own: string): boolean {
  return folder ? folder === own : !origin && chart === posix.basename(own);
}

/** With its values files, which `.helmignore` often leaves out, and its `file://` dependencies. */
async function loadChart(
  tree: FileTree,
  folder: string,
  valuesFiles: readonly string[],
  depth = 0,
): Promise<ChartFiles> {
  if (!(await tree.read(chartFile(folder)))) return new Map();
  const files = await chartFiles(tree, folder);
  const isValues = valuesFiles.length > 0 ? nameMatcher(valuesFiles) : () => false;
  for (const path of tree.paths().filter((own) => isWithin(own, folder))) {
    const inside = posix.relative(folder, path);
    if (isValues(inside)) files.set(inside, await requireFile(tree, path));
  }
  for (const { name, repository } of (await declaredDependencies(tree, folder)).dependencies) {
    const local = localFolder(folder, repository);
    const isThere =
      files.has(`charts/${name}/Chart.yaml`) || committedArchives(tree, folder, name).length > 0;
    if (
      !local ||
      local.startsWith("..") ||
      isThere ||
      isWithin(local, posix.join(folder, "charts")) ||
      depth >= 5
    )
      continue;
    for (const [path, file] of await loadChart(tree, local, [], depth + 1))
      files.set(`charts/${name}/${path}`, file);
  }
  return files;
}

async function looseChart(tree: FileTree, paths: ReadonlySet<string>): Promise<ChartFiles> {
  const plain = (text: string): TreeFile => ({ bytes: Buffer.from(text), executable: false });
  const files = new Map([
    ["Chart.yaml", plain("apiVersion: v2\nname: manifests\nversion: 0.0.0\n")],
  ]);
  for (const path of paths) {
    const text = (await tree.read(path))?.bytes.toString() ?? "";
    const isManifest = /^kind:/m.test(text) && /^metadata:/m.test(text);
    if (isManifest && !isTemplatePath(path))
      files.set(`templates/${path}`, plain(escapeBraces(text)));
  }
  return files;
}
