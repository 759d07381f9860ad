import { posix } from "node:path";
import { readArchive } from "../../charts/archive.ts";
import { committedArchives } from "../../charts/subcharts.ts";
import { ifReadable } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { originId } from "../../model/origin.ts";
import { VersionRange } from "../../model/range.ts";
import type { Release } from "../../model/release.ts";
import type { FileTree } from "../../model/tree.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import type { ChartFiles } from "../rule.ts";
import { droppedValues, orphanedOverrides } from "../rules/override-orphaned.ts";
import { type ChartConsumer, chartConsumers } from "./chart-consumers.ts";
import type { Change, LoadedUnit, PendingUnit } from "./unit.ts";

/** Only what the base's config follows is fetched, so a pull request cannot name a host for us to ask. */
export async function upstreamCharts(
  { base, after }: Change,
  consumers: readonly ChartConsumer[],
): Promise<PendingUnit[]> {
  const followed = groupBy([...base.followed.values()], ({ upstream }) =>
    originId(upstream.origin),
  );
  const remote = consumers.filter(({ origin }) => origin && followed.has(originId(origin)));
  const before = new Map(
    remote.length > 0
      ? (await chartConsumers(base.tree)).map((consumer) => [consumer.id, consumer])
      : [],
  );
  const units = remote.map(async (consumer): Promise<PendingUnit[]> => {
    const old = before.get(consumer.id);
    const [from, to] = [old?.version, consumer.version];
    if (!old || !consumer.origin || !from || !to || from === to) return [];
    const upstream = await whoseTargetMoved(
      followed.get(originId(consumer.origin)) ?? [],
      old,
      after,
    );
    if (!upstream) return [];
    const load = async (): Promise<LoadedUnit> => {
      const [was, is] = [await old.overrides(), await consumer.overrides()];
      const [{ files: first }, { files: second, release }] = await Promise.all([
        chartAtPin(upstream, from),
        chartAtPin(upstream, to),
      ]);
      const { name } = upstream;
      const orphans = orphanedOverrides(name, await droppedValues(first, second), is);
      // A committed archive is rendered with the chart that holds it.
      const archives = committedArchives(after, posix.dirname(is.file), consumer.chart ?? "");
      if (is.label.startsWith("Chart/") && archives.length > 0) return { orphans };
      const values = { before: JSON.stringify(was.values), after: JSON.stringify(is.values) };
      return {
        unit: { name, before: first, after: second, values, source: { kind: "upstream" } },
        orphans,
        // A move that only writes a version fetches no archive, so its plan cannot warn of one.
        warnings: base.archiveWarningsOf(name, release.version),
      };
    };
    return [{ name: upstream.name, chart: consumer.chart, load }];
  });
  return (await Promise.all(units)).flat();
}

/** Several upstreams may follow one chart, each in its own places. */
async function whoseTargetMoved(
  candidates: readonly FollowedUpstream[],
  consumer: ChartConsumer,
  after: FileTree,
): Promise<Upstream | undefined> {
  if (candidates.length < 2) return candidates[0]?.upstream;
  const scored = await Promise.all(
    candidates.map(async ({ tree, upstream, references }) => {
      // A reference whose line changed counts most, then one in the consumer's own file.
      const scores = ((await ifReadable(references)) ?? []).map(async ({ file, line }) => {
        const [was, is] = await Promise.all(
          [tree, after].map(
            async (own) => (await own.read(file))?.bytes.toString().split("\n")[line - 1],
          ),
        );
        const isHere = [file, posix.dirname(file)].some((place) =>
          consumer.id.startsWith(`${place} `),
        );
        const isHeld = !!consumer.version && !!was?.includes(consumer.version);
        return 4 * Number(was !== is) + 2 * Number(isHere) + Number(isHeld);
      });
      return { upstream, score: Math.max(0, ...(await Promise.all(scores))) };
    }),
  );
  return scored.sort((a, b) => b.score - a.score)[0]?.upstream;
}

/** A range is taken as Helm takes it: at its newest release. */
async function chartAtPin(
  upstream: Upstream,
  pin: string,
): Promise<{ files: ChartFiles; release: Release }> {
  const range =
    upstream.readVersion(pin)?.numbers.length === 3 ? undefined : VersionRange.parse(pin);
  const newest =
    range && (await upstream.releases()).findLast(({ version }) => range.admits(version));
  const release = newest ?? (await upstream.require(pin));
  const bytes = await upstream.requireChart(release);
  return { files: await readArchive(bytes, `${upstream.name} ${release.tag}`), release };
}
