import { posix } from "node:path";
import { readArchive } from "../../charts/archive.ts";
import { committedArchives } from "../../charts/subcharts.ts";
import { originId } from "../../model/origin.ts";
import { VersionRange } from "../../model/range.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { reviewCharts } from "../review.ts";
import type { ChartFiles, Review, ReviewOptions } from "../rule.ts";
import { droppedValues, orphanedOverrides } from "../rules/override-orphaned.ts";
import { type ChartConsumer, chartConsumers } from "./chart-consumers.ts";
import type { Change, ReviewUnit } from "./unit.ts";

/** Only what the base's config follows is fetched, so a pull request cannot name a host for us to ask. */
export async function upstreamCharts(
  { base, after }: Change,
  consumers: ChartConsumer[],
  options: ReviewOptions,
): Promise<ReviewUnit[]> {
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
    const review = async (): Promise<Review> => {
      const [was, is] = [await old.overrides(), await consumer.overrides()];
      const [first, second] = await Promise.all([
        fetchChart(upstream, from),
        fetchChart(upstream, to),
      ]);
      const orphans = orphanedOverrides(upstream.name, await droppedValues(first, second), is);
      // A committed archive has been rendered with the chart that holds it.
      const parent = posix.dirname(is.file);
      if (
        is.label.startsWith("Chart/") &&
        committedArchives(after, parent, consumer.chart ?? "").length > 0
      )
        return { findings: orphans, images: [] };
      const values = { before: JSON.stringify(was.values), after: JSON.stringify(is.values) };
      const { findings, images } = await reviewCharts(first, second, { ...options, values });
      return {
        images,
        findings: [
          ...orphans,
          ...findings.map((found) => ({ ...found, file: undefined, line: undefined })),
        ],
      };
    };
    return { name: upstream.name, review };
  });
}

/** A range is taken as Helm takes it: at its newest release. */
async function fetchChart(upstream: Upstream, pin: string): Promise<ChartFiles> {
  const range =
    upstream.readVersion(pin)?.numbers.length === 3 ? undefined : VersionRange.parse(pin);
  const newest =
    range && (await upstream.releases()).findLast(({ version }) => range.admits(version));
  const release = newest ?? (await upstream.require(pin));
  return readArchive(await upstream.requireChart(release), `${upstream.name} ${release.tag}`);
}
