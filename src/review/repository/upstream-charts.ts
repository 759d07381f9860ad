import { posix } from "node:path";
import { readArchive } from "../../charts/archive.ts";
import { committedArchives } from "../../charts/subcharts.ts";
import { originId } from "../../model/origin.ts";
import { VersionRange } from "../../model/range.ts";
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
  const followed = new Map(
    [...base.followed.values()].map(({ upstream }) => [originId(upstream.origin), upstream]),
  );
  const remote = consumers.filter(({ origin }) => origin && followed.has(originId(origin)));
  const before = new Map(
    remote.length > 0
      ? (await chartConsumers(base.tree)).map((consumer) => [consumer.id, consumer])
      : [],
  );
  return remote.flatMap((consumer) => {
    const [old, upstream] = [
      before.get(consumer.id),
      consumer.origin && followed.get(originId(consumer.origin)),
    ];
    const [from, to] = [old?.version, consumer.version];
    if (!old || !upstream || !from || !to || from === to) return [];
    const load = async (): Promise<LoadedUnit> => {
      const [was, is] = [await old.overrides(), await consumer.overrides()];
      const [first, second] = await Promise.all([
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
      };
    };
    return { name: upstream.name, load };
  });
}

/** A range is taken as Helm takes it: at its newest release. */
async function chartAtPin(upstream: Upstream, pin: string): Promise<ChartFiles> {
  const range =
    upstream.readVersion(pin)?.numbers.length === 3 ? undefined : VersionRange.parse(pin);
  const newest =
    range && (await upstream.releases()).findLast(({ version }) => range.admits(version));
  const release = newest ?? (await upstream.require(pin));
  return readArchive(await upstream.requireChart(release), `${upstream.name} ${release.tag}`);
}
