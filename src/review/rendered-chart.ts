import {
  allChartNodes,
  type ChartNode,
  chartContents,
  isVendored,
  mapIn,
  readChartNode,
  textOf,
} from "../charts/contents.ts";
import type { Macros } from "../charts/macros.ts";
import { leavesToChance, type RenderOptions, render } from "../charts/render.ts";
import { findingOf } from "../model/finding.ts";
import { FileError } from "../text/file-error.ts";
import { identityOf } from "./pairs.ts";
import { type Parsed, type ResourceSet, readResources } from "./resources.ts";
import type { ChartFiles, Resource } from "./rule.ts";

/** One version of a chart. It has no `chart` if it does not exist, or `failure` says why not. */
export interface Loaded {
  files: ChartFiles;
  chart?: ChartNode;
  failure?: string;
}

/** One version, rendered with one set of values as far as it could be. */
export interface RenderedChart extends Loaded, ResourceSet {
  values: string;
  /** The files that needed helm, if it is missing or failed. */
  unread: string[];
  /** The folders of the dependencies that are not vendored. */
  absent: string[];
}

export async function load(given: ChartFiles, macros: Macros): Promise<Loaded> {
  if (given.size === 0) return { files: given };
  try {
    const files = await chartContents(given, macros);
    if (files.has("Chart.yaml")) return { files, chart: readChartNode(files) };
    return { files: new Map(), failure: "Chart.yaml is missing, or .helmignore leaves it out" };
  } catch (error) {
    return { files: new Map(), failure: findingOf(error).message };
  }
}

export async function renderChart(
  loaded: Loaded,
  how: RenderOptions,
  parsed: Parsed,
): Promise<RenderedChart> {
  const { files, chart } = loaded;
  const { values } = how;
  if (!chart)
    return { ...loaded, values, resources: [], providers: [], faults: [], unread: [], absent: [] };
  const { manifests, unread, failure, isByHelm } = await render(files, chart, how);
  const { resources, providers, faults } = readResources(manifests, parsed);
  if (isByHelm) await markChance(resources, files, chart, how, parsed);
  else faults.push(...valuesFaults(files, chart));
  const absent = allChartNodes(chart).flatMap((node) =>
    node.dependencies
      .filter((dependency) => !isVendored(dependency, node))
      .map(({ name }) => `${node.prefix}charts/${name}/`),
  );
  return { files, chart, values, resources, providers, faults, unread, failure, absent };
}

/** Helm would refuse the chart for these, though no template reads them. */
function valuesFaults(files: ChartFiles, chart: ChartNode): ResourceSet["faults"] {
  return allChartNodes(chart).flatMap(({ prefix }) => {
    const file = `${prefix}values.yaml`;
    try {
      mapIn(textOf(files, file), file);
      return [];
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      return [{ file, reason: error.message }];
    }
  });
}

async function markChance(
  resources: Resource[],
  files: ChartFiles,
  chart: ChartNode,
  how: RenderOptions,
  parsed: Parsed,
): Promise<void> {
  const frozen = resources.filter(
    ({ kind, data }) => kind === "Job" || kind === "Pod" || data.immutable === true,
  );
  if (frozen.length === 0 || !leavesToChance(files, how.values)) return;
  const { manifests, isByHelm } = await render(files, chart, { ...how, seed: 2 });
  if (!isByHelm) return;
  const again = new Map(
    readResources(manifests, parsed).resources.map((one) => [identityOf(one), one]),
  );
  for (const resource of frozen) {
    resource.nextTime = again.get(identityOf(resource));
    resource.isNamedAfresh = !resource.nextTime;
  }
}

/** Tells whether a resource that a version does not show could be in what was not read of it. */
export function mayHide(version: RenderedChart): (resource: Resource) => boolean {
  if (!version.chart) return () => version.failure !== undefined;
  const files = new Set([...version.unread, ...version.faults.map(({ file }) => file)]);
  const kinds = new Set(
    [...files].flatMap((file) =>
      [...textOf(version.files, file).matchAll(/^kind: *["']?(\w+)/gm)].map(([, kind]) => kind),
    ),
  );
  return ({ file, kind, provider }) =>
    files.has(file) ||
    kinds.has(provider ? "ConfigMap" : kind) ||
    version.absent.some((folder) => file.startsWith(folder));
}
