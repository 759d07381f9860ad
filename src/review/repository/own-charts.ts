import { posix } from "node:path";
import { chartFile, chartsAround } from "../../charts/chart.ts";
import { declaredDependencies, localFolder } from "../../charts/dependencies.ts";
import { isBuilt } from "../../charts/package-layout.ts";
import { chartFiles } from "../../charts/repack.ts";
import { committedArchives } from "../../charts/subcharts.ts";
import type { Finding } from "../../model/finding.ts";
import {
  type FileTree,
  isForgeFile,
  isWithin,
  requireFile,
  type TreeFile,
} from "../../model/tree.ts";
import { nameMatcher } from "../../text/glob.ts";
import { escapeBraces, isTemplatePath } from "../../text/go-template.ts";
import type { ChartFiles } from "../rule.ts";
import { droppedValues, orphanedOverrides } from "../rules/override-orphaned.ts";
import type { ChartConsumer } from "./chart-consumers.ts";
import type { Change, PendingUnit, ReviewUnit } from "./unit.ts";

/** A subchart is reviewed as part of the chart around it; manifests outside any, all together. */
export async function ownCharts(
  change: Change,
  consumers: readonly ChartConsumer[],
  valuesFiles: readonly string[],
): Promise<PendingUnit[]> {
  const { outermost, touched, loose } = await sortPaths(change);
  const versionsOf = async (folder: string): Promise<Versions> => ({
    before: await loadChart(change.base.tree, folder, valuesFiles),
    after: await loadChart(change.after, folder, valuesFiles),
  });
  const charts = [...outermost].sort().map((folder): PendingUnit => {
    const inside = [...touched].filter((own) => own === folder || isWithin(own, folder));
    return {
      name: folder,
      file: chartFile(folder),
      load: async () => ({
        unit: { name: folder, ...(await versionsOf(folder)), source: { kind: "folder", folder } },
        orphans: await orphansIn(inside, consumers, versionsOf),
      }),
    };
  });
  return [...charts, ...(await looseManifests(change, loose))];
}

type Versions = Pick<ReviewUnit, "before" | "after">;

/** The folders of the charts around the changed paths, and the YAML files that are in none. */
async function sortPaths({
  base,
  after,
  paths,
}: Change): Promise<Record<"outermost" | "touched" | "loose", Set<string>>> {
  const [outermost, touched, loose] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const path of paths) {
    // What `make charts` writes only repeats a package.
    if (isBuilt(after, path)) continue;
    const around = [...(await chartsAround(after, path)), ...(await chartsAround(base.tree, path))];
    const [top] = around.toSorted((a, b) => a.length - b.length);
    for (const folder of around) touched.add(folder);
    if (top) outermost.add(top);
    else if (/\.ya?ml$/.test(path) && !isForgeFile(path)) loose.add(path);
  }
  return { outermost, touched, loose };
}

async function orphansIn(
  folders: readonly string[],
  consumers: readonly ChartConsumer[],
  versionsOf: (folder: string) => Promise<Versions>,
): Promise<Finding[]> {
  const orphans: Finding[] = [];
  for (const consumer of consumers) {
    const used = folders.find((folder) => uses(consumer, folder));
    if (!used) continue;
    const { before, after } = await versionsOf(used);
    if (after.size === 0) continue;
    const dropped = await droppedValues(before, after);
    orphans.push(...orphanedOverrides(used, dropped, await consumer.overrides()));
  }
  return orphans;
}

async function looseManifests(change: Change, paths: ReadonlySet<string>): Promise<PendingUnit[]> {
  const before = await looseChart(change.base.tree, paths);
  const after = await looseChart(change.after, paths);
  // Each has a Chart.yaml of its own making.
  if (before.size === 1 && after.size === 1) return [];
  const unit: ReviewUnit = { name: "manifests", before, after, source: { kind: "manifests" } };
  return [{ name: unit.name, load: async () => ({ unit, orphans: [] }) }];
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
