import { declaredDependencies } from "../charts/dependencies.ts";
import type { Destination } from "./destinations/destination.ts";
import { destinationsOf } from "./destinations/kinds.ts";
import { type CommittedVersion, type ReleaseBranch, versionsOf } from "./history.ts";
import { type LaterEdit, laterEditFinding, laterEdits } from "./later-edits.ts";
import { dependencyFetcher } from "./prepare.ts";
import { attemptAt, type Failures, publishVersion } from "./publish-version.ts";
import type { PublishReport, PublishResult } from "./result.ts";
import type { PublishServices } from "./services.ts";

/** Publishes each version of a branch that some destination lacks. One that fails holds up no other. */
export async function publishBranch(
  services: PublishServices,
  branch: ReleaseBranch,
  options: { dryRun?: boolean; done?: string } = {},
): Promise<PublishReport> {
  if (!branch.config.publish) return { results: [], findings: [], edits: [] };
  const registry = services.registry.to(options.dryRun ? "dry run" : "push");
  const destinations = destinationsOf({ ...services, registry }, branch.config.publish);
  const { versions, hasStart, findings } = await versionsOf(branch, options.done);
  const open = versions.filter(({ isSettled }) => !isSettled);
  const unread: Failures = new Map();
  const due =
    hasStart || options.done ? open : await sinceLastPublished(open, destinations, unread);
  const results: PublishResult[] = [];
  const today = { config: branch.config, tree: await branch.clone.tree(branch.tip) };
  const fetch = dependencyFetcher(services, today, (warning) => findings.push(warning));
  const run = { services, branch, destinations, unread, fetch, dryRun: options.dryRun };
  for (const chart of await inDependencyOrder(branch, due))
    results.push(await publishVersion(run, chart));
  const edits: LaterEdit[] = [];
  for (const chart of versions.filter(({ isCurrent }) => isCurrent))
    edits.push(...(await laterEdits(branch, chart)));
  return { results, findings: [...findings, ...edits.map(laterEditFinding)], edits };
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
