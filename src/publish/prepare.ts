import { chartFile, chartFolders } from "../charts/chart.ts";
import { declaredDependencies, localFolder } from "../charts/dependencies.ts";
import { checkTree } from "../check/check.ts";
import { type Config, onBranch } from "../config/schema.ts";
import { type Finding, finding, isError, Refusal } from "../model/finding.ts";
import { describeOrigin, originId } from "../model/origin.ts";
import { type FileTree, withoutPaths } from "../model/tree.ts";
import { versioningOf } from "../model/versioning.ts";
import { Upstream } from "../upstreams/upstream.ts";
import { withKeyrings } from "../upstreams/verified.ts";
import type { Readable } from "./destinations/destination.ts";
import type { CommittedVersion } from "./history.ts";
import { firstDifference } from "./metadata.ts";
import type { Packing } from "./package.ts";
import type { PublishServices } from "./services.ts";

/** Today's config may name what an older commit lacks, so the commit's own has a say too. */
export async function faultsOf(
  chart: Pick<CommittedVersion, "name" | "version" | "folder" | "twin" | "config">,
  whole: FileTree,
  config: Config,
): Promise<Finding[]> {
  const { name, version, folder, twin } = chart;
  if (twin) {
    const reason = `${folder} and ${twin} are both ${name} ${version}; choose one with \`publish.charts\`.`;
    return [finding("chart-invalid", "error", reason, { file: chartFile(twin) })];
  }
  const tree = withoutPaths(whole, config.ignore);
  const within = await packedFolders(tree, folder);
  const errors = async (rules: Config): Promise<Finding[]> =>
    (await checkTree(tree, { ...rules, ignore: config.ignore }, { within })).filter(isError);
  const today = await errors(config);
  return today.length > 0 && chart.config ? errors(onBranch(config, chart.config)) : today;
}

/** A chart's folder, and those that it takes in by `file://`. */
export async function packedFolders(tree: FileTree, folder: string): Promise<string[]> {
  const [folders, charts] = [new Set([folder]), new Set(chartFolders(tree))];
  for (const user of folders) {
    for (const { repository } of (await declaredDependencies(tree, user)).dependencies) {
      const local = localFolder(user, repository);
      if (local && charts.has(local)) folders.add(local);
    }
  }
  return [...folders];
}

export function dependencyFetcher(
  services: PublishServices,
  { config, tree }: { config: Config; tree: FileTree },
  warn: (warning: Finding) => void,
): Packing["fetch"] {
  const upstreamClient = withKeyrings(services.upstreamClient, config.upstreams.values(), tree);
  return async (origin, name, version) => {
    // A mirror knows a chart by the name that the config gives it.
    const [known = name] =
      [...config.upstreams].find(([, own]) => originId(own.origin) === originId(origin)) ?? [];
    const upstream = new Upstream(
      known,
      origin,
      undefined,
      upstreamClient,
      versioningOf(origin, true),
      warn,
    );
    const release = await upstream.find(version);
    if (release) return upstream.requireChart(release);
    throw new Refusal("asset-missing", `${describeOrigin(origin)} has no version ${version} yet.`);
  };
}

/** Once any destination has this version, those very bytes are what the others get. */
export async function agreedArchive(
  packed: Buffer,
  chart: Pick<CommittedVersion, "name" | "version" | "folder" | "predates">,
  destinations: Readable[],
): Promise<Buffer | undefined> {
  let agreed: Buffer | undefined;
  for (const place of destinations) {
    const held = await place.fetch(chart, agreed ?? packed);
    const path =
      held && (agreed || !chart.predates) && (await firstDifference(agreed ?? packed, held));
    if (path) {
      const reason = `${chart.name} ${chart.version} is already in ${place.label} with another ${path}, and a published version is never replaced; raise the version.`;
      throw new Refusal("version-taken", reason, { file: chartFile(chart.folder) });
    }
    agreed ??= held;
  }
  return agreed;
}
