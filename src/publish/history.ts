import { posix } from "node:path";
import { chartFile, chartFolders } from "../charts/chart.ts";
import { isPlaceholder } from "../charts/chart-version.ts";
import { fillKnownMacros } from "../charts/macros.ts";
import { CONFIG_PATHS, loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { ChangedPaths, Clone } from "../git/clone.ts";
import { type Finding, findingOf } from "../model/finding.ts";
import { memo } from "../model/memo.ts";
import { type FileTree, foldersAbove, readYaml, withoutPaths } from "../model/tree.ts";
import { nameMatcher } from "../text/glob.ts";
import type { ChartId } from "./destinations/destination.ts";
import { CHART_NAME } from "./metadata.ts";

/** With no commit that turned publishing on, history is read this far back. */
const MAX_COMMITS_WITHOUT_START = 100;
const WATCHED = [":(glob)**/Chart.yaml", ...CONFIG_PATHS];

/** A chart version, at the first-parent commit that introduced it. */
export interface CommittedVersion extends ChartId {
  folder: string;
  commit: string;
  macros: Config["macros"];
  /** The config that the commit holds, if that can be read. */
  config: Config | undefined;
  /** Another folder in which the same commit introduced this version. */
  twin?: string;
  /** Where the branch holds it now, if that is not `folder`. */
  movedTo?: string;
  /** The commit that introduced the chart's version before it, or else the commit's parent. */
  previous: string | undefined;
  /** It is older than publishing, so another tool may have released it from another commit. */
  predates: boolean;
  /** The branch still holds it. */
  isCurrent: boolean;
  /** An earlier run has dealt with it. */
  isSettled?: boolean;
}

export interface ReleaseBranch {
  clone: Clone;
  tip: string;
  config: Config;
  /** Whether it is the default branch. */
  isDefaultBranch: boolean;
}

export interface History {
  /** Oldest first. */
  versions: CommittedVersion[];
  /** Whether the branch's own history shows when publishing was turned on. */
  hasStart: boolean;
  findings: Finding[];
}

/** `null` where the config has a mistake. */
type ConfigAt = (commit: string) => Promise<Config | undefined | null>;

interface VersionLog {
  /** By name and version. */
  found: Map<string, CommittedVersion>;
  /** By folder, as are `faults`. */
  latest: Map<string, CommittedVersion>;
  faults: Map<string, Finding>;
  /** Only today's settings give these their number, or select them. */
  hindsight: Set<CommittedVersion>;
}

/** The chart versions of a branch since publishing was turned on or, if given, since `done`. */
export async function versionsOf(branch: ReleaseBranch, done?: string): Promise<History> {
  const { clone, tip, config } = branch;
  const configAt = memo(async (commit) => loadConfig(await clone.tree(commit)).catch(() => null));
  const all = await clone.firstParents(tip, WATCHED);
  const start = await startOfPublishing(all, configAt);
  const commits = all
    .slice(0, start ? all.indexOf(start) + 1 : MAX_COMMITS_WITHOUT_START)
    .reverse();
  const log = await readVersions(branch, commits, configAt);
  const current = new Set(publishedFolders(await clone.tree(tip), config));
  markCurrent(log, current);
  const past = new Set((done ? await clone.firstParents(done, WATCHED) : []).map(({ id }) => id));
  return {
    versions: [...log.found.values()]
      // Without `done` the settings may be new, and must not bring old commits out.
      .filter(
        (chart) => chart.isCurrent || !(done ? past.has(chart.commit) : log.hindsight.has(chart)),
      )
      .map((version) => ({ ...version, isSettled: past.has(version.commit) })),
    hasStart: !!start,
    findings: [...current].flatMap((folder) => log.faults.get(folder) ?? []),
  };
}

function editsConfig({ paths }: ChangedPaths): boolean {
  return paths.some((path) => CONFIG_PATHS.includes(path));
}

/** The commit since which publishing has been on. `commits` are newest first. */
async function startOfPublishing(
  commits: ChangedPaths[],
  configAt: ConfigAt,
): Promise<ChangedPaths | undefined> {
  let start: ChangedPaths | undefined;
  for (const commit of commits.filter(editsConfig)) {
    const own = await configAt(commit.id);
    // A config with a mistake turned publishing neither on nor off.
    if (own === null) continue;
    if (!own?.publish) break;
    start = commit;
  }
  return start;
}

/** `commits` are oldest first. */
async function readVersions(
  { clone, config }: ReleaseBranch,
  commits: ChangedPaths[],
  configAt: ConfigAt,
): Promise<VersionLog> {
  const log: VersionLog = {
    found: new Map(),
    latest: new Map(),
    faults: new Map(),
    hindsight: new Set(),
  };
  let own: Config | undefined;
  for (const [index, commit] of commits.entries()) {
    const isWhole = index === 0 || editsConfig(commit);
    if (isWhole) own = (await configAt(commit.id)) ?? own;
    const macros = { ...config.macros, ...own?.macros };
    const tree = await clone.tree(commit.id);
    const selectedThen = own?.publish && new Set(publishedFolders(tree, own));
    for (const folder of publishedFolders(tree, config)) {
      const isChanged = commit.paths.includes(chartFile(folder));
      if (!isWhole && !isChanged) continue;
      log.faults.delete(folder);
      const written = await writtenId(tree, folder, macros).catch(
        (error) => void log.faults.set(folder, findingOf(error)),
      );
      if (!written) continue;
      const version = fillKnownMacros(written.version, macros);
      if (isPlaceholder(version)) continue;
      const first = record(log, {
        name: written.name,
        version,
        folder,
        commit: commit.id,
        macros,
        config: own,
        previous: log.latest.get(folder)?.commit ?? commit.parent,
        predates: index === 0 && !isChanged,
        isCurrent: false,
      });
      const isBorrowed = version !== fillKnownMacros(written.version, own?.macros ?? {});
      if (isBorrowed || (selectedThen && !selectedThen.has(folder))) log.hindsight.add(first);
      else log.hindsight.delete(first);
    }
  }
  return log;
}

/** Gives the first appearance of this version, which may be this one. */
function record({ found, latest }: VersionLog, chart: CommittedVersion): CommittedVersion {
  const key = `${chart.name} ${chart.version}`;
  const first = found.get(key) ?? chart;
  if (first.commit === chart.commit && first.folder !== chart.folder) first.twin = chart.folder;
  found.set(key, first);
  latest.set(chart.folder, first);
  return first;
}

function markCurrent({ latest }: VersionLog, folders: ReadonlySet<string>): void {
  for (const folder of folders) {
    const chart = latest.get(folder);
    if (chart) chart.isCurrent = true;
    if (chart && !folders.has(chart.folder)) chart.movedTo = folder;
  }
}

/** Not a subchart, which goes out inside its parent, nor a package, which charts-build-scripts builds. */
export function publishedFolders(whole: FileTree, { publish, ignore }: Config): string[] {
  const tree = withoutPaths(whole, ignore);
  const [folders, paths] = [new Set(chartFolders(tree)), new Set(tree.paths())];
  const isWanted = publish?.charts ? nameMatcher(publish.charts) : undefined;
  const isInside = (above: string): boolean =>
    folders.has(above) || paths.has(posix.join(above, "package.yaml"));
  return [...folders].filter(
    (folder) => isWanted?.(folder) ?? !foldersAbove(folder).some(isInside),
  );
}

/** The version is given as it is written. */
export async function writtenId(
  tree: FileTree,
  folder: string,
  macros: Config["macros"],
): Promise<ChartId> {
  const { root } = await readYaml(tree, chartFile(folder));
  const field = (key: string): string => {
    const text = root.textAt(key);
    if (text) return text;
    throw root.file.fault(`has no ${key}, so it cannot be published.`, 0);
  };
  const name = fillKnownMacros(field("name"), macros);
  // It becomes part of addresses that are asked before the chart is packed.
  if (CHART_NAME.test(name)) return { name, version: field("version") };
  throw root.file.fault(
    "has a name that is not letters, digits, `-`, `_` and `.`, so it cannot be published.",
    0,
  );
}
