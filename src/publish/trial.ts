import { chartFile } from "../charts/chart.ts";
import { isPlaceholder } from "../charts/chart-version.ts";
import { fillKnownMacros, type Macros } from "../charts/macros.ts";
import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { GitTree } from "../git/git-tree.ts";
import { type Finding, findingOf, ifReadable, Refusal } from "../model/finding.ts";
import { originId } from "../model/origin.ts";
import { RetryLater } from "../model/retry-later.ts";
import { type FileTree, foldersAbove } from "../model/tree.ts";
import type { ChartId, Destination } from "./destinations/destination.ts";
import { destinationsOf } from "./destinations/kinds.ts";
import { publishedFolders, writtenId } from "./history.ts";
import { type Packing, packageChart } from "./package.ts";
import { agreedArchive, dependencyFetcher, faultsOf, packedFolders } from "./prepare.ts";
import type { PublishServices } from "./services.ts";
import { keyFault } from "./signature.ts";

/** A change that is yet to be merged, as whole trees. */
export interface TrialChange {
  before: GitTree;
  after: GitTree;
  config: Config;
}

type TrialChart = ChartId & { folder: string; twin?: string };

/** What publishing would refuse of the charts that a change touches. Nothing is sent. */
export async function packOnTrial(
  services: PublishServices,
  change: TrialChange,
): Promise<Finding[]> {
  const { before, after, config } = change;
  if (!config.publish) return [];
  // Publishing goes by the macros of a version's own commit, which may bring a missing one.
  const own = await loadConfig(after).catch(() => undefined);
  const macros = { ...config.macros, ...own?.macros };
  const idIn = async (tree: FileTree, folder: string): Promise<TrialChart> => {
    const { name, version } = await writtenId(tree, folder, macros);
    return { name, version: fillKnownMacros(version, macros), folder };
  };
  const folders = publishedFolders(after, config);
  const touched = await touchedFolders(change, folders);
  const all: TrialChart[] = [];
  const findings: Finding[] = [];
  for (const folder of touched.length > 0 ? folders : []) {
    try {
      all.push(await idIn(after, folder));
    } catch (error) {
      if (touched.includes(folder)) findings.push(findingOf(error));
    }
  }
  const charts = all.filter(
    ({ folder, version }) => touched.includes(folder) && !isPlaceholder(version),
  );
  const registry = services.registry.to("dry run");
  const destinations = destinationsOf({ ...services, registry }, config.publish);
  const packing = {
    tree: after,
    links: after.links(),
    macros,
    fetch: fetcherBeside(charts, services, change, macros, (warning) => findings.push(warning)),
  };
  let hasNew = false;
  for (const chart of charts) {
    const old = await ifReadable(() => idIn(before, chart.folder));
    const isNew = !old || !isSameChart(old, chart);
    hasNew ||= isNew;
    const twin = all.find((other) => isNew && other !== chart && isSameChart(other, chart))?.folder;
    try {
      const faults = await faultsOf({ ...chart, twin, config: own }, after, config);
      findings.push(...faults);
      const packed = faults.length === 0 && (await packageChart(packing, chart.folder));
      if (packed && isNew) await refuseTaken(packed, chart, destinations);
    } catch (error) {
      const found = findingOf(error, { file: chartFile(chart.folder) });
      findings.push({
        ...found,
        message: `${chart.name} ${chart.version} cannot be published: ${found.message}`,
      });
    }
  }
  const isSigned = hasNew && (own?.publish?.sign ?? config.publish.sign);
  const fault = isSigned && (await keyFault(services.sign));
  return fault ? [...findings, fault.finding] : findings;
}

function isSameChart(a: ChartId, b: ChartId): boolean {
  return a.name === b.name && a.version === b.version;
}

async function touchedFolders(
  { before, after }: TrialChange,
  folders: string[],
): Promise<string[]> {
  const oldLinks = new Set(before.links());
  const paths = [
    ...after.differences(before),
    ...after.links().filter((path) => !oldLinks.has(path)),
  ];
  const around = new Set(paths.flatMap(foldersAbove));
  const touched: string[] = [];
  for (const folder of folders) {
    const packed = (await ifReadable(() => packedFolders(after, folder))) ?? [folder];
    if (packed.some((part) => around.has(part))) touched.push(folder);
  }
  return touched;
}

/** A dependency that the same merge publishes is not to be had from its repository yet. */
function fetcherBeside(
  charts: readonly TrialChart[],
  services: PublishServices,
  { before, after: tree, config }: TrialChange,
  macros: Macros,
  warn: (warning: Finding) => void,
): Packing["fetch"] {
  const fetch = dependencyFetcher(services, { config, tree: before }, warn);
  const own = config.publish ? destinationsOf(services, config.publish) : [];
  const entered = new Set<TrialChart>();
  const beside: Packing["fetch"] = async (origin, name, version) => {
    const isOwn = own
      .flatMap((place) => place.origin(name) ?? [])
      .some((at) => originId(at) === originId(origin));
    const chart = isOwn && charts.find((other) => isSameChart(other, { name, version }));
    if (!chart || entered.has(chart)) return fetch(origin, name, version);
    entered.add(chart);
    const packing = { tree, links: tree.links(), macros, fetch: beside };
    return packageChart(packing, chart.folder).finally(() => entered.delete(chart));
  };
  return beside;
}

/** A destination that does not answer is no fault of the change's, and publishing will try again. */
async function refuseTaken(
  packed: Buffer,
  chart: TrialChart,
  destinations: Destination[],
): Promise<void> {
  await agreedArchive(packed, { ...chart, predates: false }, destinations).catch((error) => {
    if (error instanceof RetryLater || (error instanceof Refusal && error.rule === "version-taken"))
      throw error;
  });
}
