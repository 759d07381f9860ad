import { chartFile, chartFolders } from "../charts/chart.ts";
import { declaredDependencies, localFolder } from "../charts/dependencies.ts";
import { chartFiles } from "../charts/repack.ts";
import { checkTree } from "../check/check.ts";
import { type Config, onBranch } from "../config/schema.ts";
import { sameFile } from "../model/draft.ts";
import {
  type Finding,
  finding,
  findingOf,
  ifReadable,
  isError,
  isWaiting,
  messageOf,
  Refusal,
} from "../model/finding.ts";
import { describeOrigin, originId } from "../model/origin.ts";
import { RetryLater } from "../model/retry-later.ts";
import { type FileTree, withoutPaths } from "../model/tree.ts";
import { versioningOf } from "../model/versioning.ts";
import { FileError } from "../text/file-error.ts";
import { shellWord } from "../text/sops.ts";
import { Upstream } from "../upstreams/upstream.ts";
import type { Destination } from "./destinations/destination.ts";
import { destinationsOf } from "./destinations/kinds.ts";
import { type CommittedVersion, type ReleaseBranch, versionsOf } from "./history.ts";
import { firstDifference } from "./metadata.ts";
import { releaseNotes } from "./notes.ts";
import { type Packing, packageChart } from "./package.ts";
import type { PublishReport, PublishResult } from "./result.ts";
import type { PublishServices } from "./services.ts";

/** Publishes each version of a branch that some destination lacks. One that fails holds up no other. */
export async function publishBranch(
  services: PublishServices,
  branch: ReleaseBranch,
  options: { dryRun?: boolean; done?: string } = {},
): Promise<PublishReport> {
  if (!branch.config.publish) return { results: [], findings: [] };
  const registry = services.registry.to(options.dryRun ? "dry run" : "push");
  const destinations = destinationsOf({ ...services, registry }, branch.config.publish);
  const { versions, hasStart, findings } = await versionsOf(branch, options.done);
  const open = versions.filter(({ isSettled }) => !isSettled);
  const due = hasStart || options.done ? open : await sinceLastPublished(open, destinations);
  const results: PublishResult[] = [];
  const fetch = fetcher(services, branch, (warning) => findings.push(warning));
  for (const chart of await inDependencyOrder(branch, due)) {
    const result: PublishResult = {
      chart,
      state: "present",
      added: [],
      lacking: [],
      install: [],
      origins: destinations.flatMap((place) => place.origin(chart.name) ?? []),
      findings: [],
    };
    results.push(result);
    try {
      await publishVersion(
        { services, branch, destinations, fetch, dryRun: options.dryRun },
        result,
      );
    } catch (error) {
      if (error instanceof RetryLater) throw error;
      const isExpected = error instanceof Refusal || error instanceof FileError;
      const found = isExpected ? findingOf(error) : finding("failed", "error", messageOf(error));
      result.state =
        !isExpected || found.rule === "lookup-failed" || isWaiting(found) ? "failed" : "refused";
      result.findings.push(found);
    }
  }
  for (const chart of versions.filter(({ isCurrent }) => isCurrent))
    findings.push(...(await laterEdits(branch, chart)));
  return { results, findings };
}

/** Where history does not show when publishing began: what follows a chart's last published version. */
async function sinceLastPublished(
  versions: CommittedVersion[],
  destinations: Destination[],
): Promise<CommittedVersion[]> {
  const due = new Set<CommittedVersion>();
  for (const current of versions.filter(({ isCurrent }) => isCurrent)) {
    const earlier = versions
      .slice(0, versions.indexOf(current))
      .filter(({ name }) => name === current.name);
    due.add(current);
    for (const [index, chart] of [...earlier.entries()].reverse()) {
      if (!(await Promise.all(destinations.map((place) => place.has(chart)))).includes(true))
        continue;
      for (const later of earlier.slice(index)) due.add(later);
      break;
    }
  }
  return versions.filter((chart) => due.has(chart));
}

/** Oldest first, but each after those of its commit that it depends on. */
async function inDependencyOrder(
  { clone }: ReleaseBranch,
  versions: CommittedVersion[],
): Promise<CommittedVersion[]> {
  const ordered: CommittedVersion[] = [];
  const entered = new Set<CommittedVersion>();
  const add = async (chart: CommittedVersion): Promise<void> => {
    if (entered.has(chart)) return;
    entered.add(chart);
    const beside = versions.filter((other) => other !== chart && other.commit === chart.commit);
    // A list of dependencies that cannot be read is refused when the chart is packed.
    const declared =
      beside.length > 0
        ? await declaredDependencies(await clone.tree(chart.commit), chart.folder).catch(
            () => undefined,
          )
        : undefined;
    for (const other of beside)
      if (declared?.dependencies.some(({ name }) => name === other.name)) await add(other);
    ordered.push(chart);
  };
  for (const chart of versions) await add(chart);
  return ordered;
}

interface Run {
  services: PublishServices;
  branch: ReleaseBranch;
  destinations: Destination[];
  fetch: Packing["fetch"];
  dryRun: boolean | undefined;
}

async function publishVersion(
  { services, branch, destinations, fetch, dryRun }: Run,
  result: PublishResult,
): Promise<void> {
  const { chart } = result;
  const missing: Destination[] = [];
  for (const place of destinations) if (!(await place.has(chart))) missing.push(place);
  // An old version that is everywhere is not packed again only to be compared.
  if (missing.length > 0 || (chart.isCurrent && !chart.predates)) {
    // What `ignore` hides is not checked, but is still part of the chart.
    const whole = await branch.clone.tree(chart.commit);
    const faults = missing.length > 0 ? await faultsOf(chart, whole, branch.config) : [];
    if (faults.length > 0)
      return void Object.assign(result, { state: "refused", findings: faults });
    const packed = await packageChart(
      { tree: whole, links: whole.links(), macros: chart.macros, fetch },
      chart.folder,
    );
    const archive = await agreedArchive(packed, chart, destinations);
    const artifact = {
      ...chart,
      archive,
      isDefaultBranch: branch.isDefaultBranch,
      notes: () => releaseNotes(services, branch, chart),
    };
    for (const place of missing) {
      if (missing.length < destinations.length || result.added.length > 0)
        result.lacking = missing.slice(result.added.length).map(({ label }) => label);
      if (!dryRun) await place.put(artifact);
      result.added.push(place.label);
      result.state = dryRun ? "due" : "published";
    }
    result.lacking = [];
  }
  for (const place of destinations.toReversed()) {
    const words = await place.installArguments(chart);
    if (words) result.install.push(["helm", "install", chart.name, ...words].map(quoted).join(" "));
  }
}

/** Today's config may name what an older commit lacks, so the commit's own has a say too. */
async function faultsOf(
  chart: CommittedVersion,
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

function quoted(word: string): string {
  return /^[\w%+:./-]+$/.test(word) ? word : shellWord(word);
}

/** A chart's folder, and those that it takes in by `file://`. */
async function packedFolders(tree: FileTree, folder: string): Promise<string[]> {
  const [folders, charts] = [new Set([folder]), new Set(chartFolders(tree))];
  for (const user of folders) {
    for (const { repository } of (await declaredDependencies(tree, user)).dependencies) {
      const local = localFolder(user, repository);
      if (local && charts.has(local)) folders.add(local);
    }
  }
  return [...folders];
}

/** Once any destination has this version, those very bytes are what the others get. */
async function agreedArchive(
  packed: Buffer,
  chart: CommittedVersion,
  destinations: Destination[],
): Promise<Buffer> {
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
  return agreed ?? packed;
}

function fetcher(
  { upstreamClient }: PublishServices,
  { config }: ReleaseBranch,
  warn: (warning: Finding) => void,
): Packing["fetch"] {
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

async function laterEdits(
  { clone, tip }: ReleaseBranch,
  { name, version, folder, commit, movedTo = folder }: CommittedVersion,
): Promise<Finding[]> {
  const [then, now] = [await clone.tree(commit), await clone.tree(tip)];
  if (!now.differences(then).some((path) => folder === "." || path.startsWith(`${folder}/`)))
    return [];
  const [before, after] = await Promise.all(
    [chartFiles(then, folder), chartFiles(now, movedTo)].map((files) => ifReadable(() => files)),
  );
  const edited =
    before &&
    after &&
    [...before.keys(), ...after.keys()].find(
      (path) => !sameFile(before.get(path), after.get(path)),
    );
  if (!edited) return [];
  const message = `${name} has changed (${edited}) since ${commit.slice(0, 7)} made it ${version}, and that is not published; raise the version.`;
  return [finding("version-not-bumped", "warning", message, { file: chartFile(movedTo) })];
}
