import { posix } from "node:path";
import { chartFile, chartFolders } from "../charts/chart.ts";
import { isPlaceholder } from "../charts/chart-version.ts";
import { fillKnownMacros } from "../charts/macros.ts";
import { CONFIG_PATHS, loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { Clone } from "../git/clone.ts";
import { type Finding, findingOf } from "../model/finding.ts";
import { memo } from "../model/memo.ts";
import { type FileTree, foldersAbove, readYaml, withoutPaths } from "../model/tree.ts";
import { nameMatcher } from "../text/glob.ts";
import type { ChartId } from "./destinations/destination.ts";
import { CHART_NAME } from "./metadata.ts";

/** With no commit that turned publishing on, history is read this far back. */
const MAX_COMMITS_WITHOUT_START = 100;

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
  isMainLine: boolean;
}

export interface History {
  /** Oldest first. */
  versions: CommittedVersion[];
  /** Whether the branch's own history shows when publishing was turned on. */
  hasStart: boolean;
  findings: Finding[];
}

/** The chart versions of a branch since publishing was turned on or, if given, since `done`. */
export async function versionsOf(line: ReleaseBranch, done?: string): Promise<History> {
  const { clone, tip, config } = line;
  const configAt = memo(async (commit) => loadConfig(await clone.tree(commit)).catch(() => null));
  const all = await clone.firstParents(tip, [":(glob)**/Chart.yaml", ...CONFIG_PATHS]);
  const edits = all.filter(({ paths }) => paths.some((path) => CONFIG_PATHS.includes(path)));
  let start: (typeof all)[number] | undefined;
  for (const commit of edits) {
    const own = await configAt(commit.id);
    // A config with a mistake turned publishing neither on nor off.
    if (own === null) continue;
    if (!own?.publish) break;
    start = commit;
  }
  const commits = all
    .slice(0, start ? all.indexOf(start) + 1 : MAX_COMMITS_WITHOUT_START)
    .reverse();
  const found = new Map<string, CommittedVersion>();
  const latest = new Map<string, CommittedVersion>();
  const faults = new Map<string, Finding>();
  /** Only today's settings give these their number, or select them. */
  const hindsight = new Set<CommittedVersion>();
  let own: Config | undefined;
  for (const [index, { id, parent, paths }] of commits.entries()) {
    const isWhole = index === 0 || paths.some((path) => CONFIG_PATHS.includes(path));
    if (isWhole) own = (await configAt(id)) ?? own;
    const macros = { ...config.macros, ...own?.macros };
    const whole = await clone.tree(id);
    const selectedThen = own?.publish && new Set(publishedFolders(whole, own));
    for (const folder of publishedFolders(whole, config)) {
      if (!isWhole && !paths.includes(chartFile(folder))) continue;
      faults.delete(folder);
      const written = await idOf(whole, folder, macros).catch(
        (error) => void faults.set(folder, findingOf(error)),
      );
      if (!written) continue;
      const version = fillKnownMacros(written.version, macros);
      if (isPlaceholder(version)) continue;
      const key = `${written.name} ${version}`;
      const first = found.get(key) ?? {
        name: written.name,
        version,
        folder,
        commit: id,
        macros,
        config: own,
        previous: latest.get(folder)?.commit ?? parent,
        predates: index === 0 && !paths.includes(chartFile(folder)),
        isCurrent: false,
      };
      if (first.commit === id && first.folder !== folder) first.twin = folder;
      const isBorrowed = version !== fillKnownMacros(written.version, own?.macros ?? {});
      if (isBorrowed || (selectedThen && !selectedThen.has(folder))) hindsight.add(first);
      else hindsight.delete(first);
      found.set(key, first);
      latest.set(folder, first);
    }
  }
  const current = new Set(publishedFolders(await clone.tree(tip), config));
  for (const folder of current) {
    const chart = latest.get(folder);
    if (chart) chart.isCurrent = true;
    if (chart && !current.has(chart.folder)) chart.movedTo = folder;
  }
  const isPast = new Set(
    done
      ? (await clone.firstParents(done, [":(glob)**/Chart.yaml", ...CONFIG_PATHS])).map(
          ({ id }) => id,
        )
      : [],
  );
  return {
    versions: [...found.values()]
      // Without `done` the settings may be new, and must not bring old commits out.
      .filter(
        (chart) => chart.isCurrent || !(done ? isPast.has(chart.commit) : hindsight.has(chart)),
      )
      .map((version) => ({ ...version, isSettled: isPast.has(version.commit) })),
    hasStart: !!start,
    findings: [...current].flatMap((folder) => faults.get(folder) ?? []),
  };
}

/** Not a subchart, which goes out inside its parent, nor a package, which charts-build-scripts builds. */
function publishedFolders(whole: FileTree, { publish, ignore }: Config): string[] {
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
async function idOf(tree: FileTree, folder: string, macros: Config["macros"]): Promise<ChartId> {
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
