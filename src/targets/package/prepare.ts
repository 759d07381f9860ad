import { readChart } from "../../charts/chart.ts";
import {
  containedPackage,
  type Package,
  packageFile,
  packageSubcharts,
  readPackage,
} from "../../charts/package-file.ts";
import { buildScripts } from "../../charts/package-layout.ts";
import type { ChartBytes } from "../../charts/package-metadata.ts";
import { Refusal } from "../../model/finding.ts";
import { type FileTree, isWithin } from "../../model/tree.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { PreparedPackage, readChanges } from "./changes.ts";
import { mainChart, type ValidationText } from "./crd-chart.ts";
import { fetchPinned, readFolder } from "./fetch.ts";
import { type Original, originalOf, type PullSubchart } from "./original.ts";

/** What it takes to do `make prepare`. The trees must not change afterwards. */
export interface Preparing {
  tree: FileTree;
  /** Where `packages/…` is read: a package's patches are for those as they were, until it is refitted. */
  contained: FileTree;
  upstreamOf(found: Package): Promise<Upstream | undefined>;
  /** For a build, which needs every subchart, and the released text of the CRD validation. */
  validation?: ValidationText;
  /** The packages that are being prepared around this one. */
  around?: readonly string[];
}

export async function preparePackage(scope: Preparing, found: Package): Promise<PreparedPackage> {
  const changes = await readChanges(scope.tree, found);
  try {
    return new PreparedPackage(found, await pullOriginal(scope, found, changes.paths), changes);
  } catch (error) {
    // A held release that lacks its chart is not one that will be there later.
    if (!(error instanceof Refusal) || !/^(asset|release)-missing$/.test(error.rule)) throw error;
    const reason = `the chart that its patches are for cannot be had: ${error.reason}`;
    throw new Refusal("base-missing", reason, { file: found.file });
  }
}

/** The chart before it is patched, with the subcharts that matter to the `changed` paths. */
export async function pullOriginal(
  scope: Preparing,
  found: Package,
  changed: readonly string[],
): Promise<Original> {
  const scripts = await buildScripts(scope.tree);
  const subcharts = await packageSubcharts(scope.tree, found);
  const showsVersions =
    !scripts.isFirstGeneration && changed.some((path) => /^(Chart|requirements)\.yaml$/.test(path));
  const pull: PullSubchart = async (name, declared) => {
    const subchart = subcharts.get(name);
    if (scope.validation) return subchart ? requireChart(scope, subchart) : unlisted(found, name);
    const isNeeded =
      changed.some((path) => isWithin(path, `charts/${name}`)) ||
      (showsVersions && !(declared && subchart?.url.includes(declared)));
    return subchart && isNeeded ? pullChart(scope, subchart) : undefined;
  };
  const files = await requireChart(scope, found);
  return originalOf(found, files, { names: subcharts.keys(), pull }, scripts);
}

function unlisted({ changes, file }: Package, name: string): never {
  const reason = `its chart depends on ${name}, which has no dependency.yaml; add ${changes}/dependencies/${name}/dependency.yaml, as \`make prepare\` does.`;
  throw new Refusal("package-invalid", reason, { file });
}

export async function requireChart(scope: Preparing, found: Package): Promise<ChartBytes> {
  const files = await pullChart(scope, found);
  if (files) return files;
  const reason = `the mirror has nothing of ${found.url}; add that chart's releases there.`;
  throw new Refusal("base-missing", reason, { file: found.file });
}

/** What a `url` stands for. Nothing, where a mirror lacks it. */
async function pullChart(scope: Preparing, found: Package): Promise<ChartBytes | undefined> {
  if (found.isLocal) {
    await readChart(scope.tree, found.chart);
    return readFolder(scope.tree, found.chart);
  }
  const folder = containedPackage(found.url);
  if (!folder) {
    const upstream = await scope.upstreamOf(found);
    return upstream && fetchPinned(found, upstream);
  }
  const [tree, around] = [scope.contained, [...(scope.around ?? []), found.folder]];
  if (around.includes(folder) || !(await tree.read(packageFile(folder)))) {
    const cause = around.includes(folder) ? "contains this package in turn" : "is no package";
    const place = { file: found.file, line: found.root.get("url")?.line };
    throw new Refusal("package-invalid", `${found.url} ${cause}; correct the \`url\`.`, place);
  }
  const inner = await readPackage(tree, folder);
  const isFetched = !inner.isLocal && !containedPackage(inner.url);
  if (isFetched && !(await scope.upstreamOf(inner))) return undefined;
  const prepared = await preparePackage({ ...scope, tree, around }, inner);
  return mainChart(inner, prepared.shipped(), scope.validation);
}
