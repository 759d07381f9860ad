import { chartFile } from "../charts/chart.ts";
import { declaredDependencies } from "../charts/dependencies.ts";
import { chartFiles } from "../charts/repack.ts";
import { sameFile } from "../model/draft.ts";
import { type Finding, finding, ifReadable, Refusal } from "../model/finding.ts";
import { describeOrigin, originId } from "../model/origin.ts";
import { versioningOf } from "../model/versioning.ts";
import { Upstream } from "../upstreams/upstream.ts";
import type { Destination } from "./destinations/destination.ts";
import { destinationsOf } from "./destinations/kinds.ts";
import { type CommittedVersion, type ReleaseBranch, versionsOf } from "./history.ts";
import type { Packing } from "./package.ts";
import { attemptAt, type Failures, publishVersion } from "./publish-version.ts";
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
  const unread: Failures = new Map();
  const due =
    hasStart || options.done ? open : await sinceLastPublished(open, destinations, unread);
  const results: PublishResult[] = [];
  const fetch = fetcher(services, branch, (warning) => findings.push(warning));
  const run = { services, branch, destinations, unread, fetch, dryRun: options.dryRun };
  for (const chart of await inDependencyOrder(branch, due))
    results.push(await publishVersion(run, chart));
  for (const chart of versions.filter(({ isCurrent }) => isCurrent))
    findings.push(...(await laterEdits(branch, chart)));
  return { results, findings };
}

/** Where history does not show when publishing began: what follows a chart's last published version. */
async function sinceLastPublished(
  versions: CommittedVersion[],
  destinations: Destination[],
  unread: Failures,
): Promise<CommittedVersion[]> {
  const due = new Set<CommittedVersion>();
  for (const current of versions.filter(({ isCurrent }) => isCurrent)) {
    const earlier = versions
      .slice(0, versions.indexOf(current))
      .filter(({ name }) => name === current.name);
    due.add(current);
    for (const [index, chart] of [...earlier.entries()].reverse()) {
      const asked = destinations.map((place) => attemptAt(place, unread, () => place.has(chart)));
      if (!(await Promise.all(asked)).includes(true)) continue;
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
