import { chartsAround } from "../charts/chart.ts";
import type { BumpReason } from "../charts/next-version.ts";
import type { Config } from "../config/schema.ts";
import { repeatedVersions } from "../discover/release-manifest.ts";
import type { Draft } from "../model/draft.ts";
import { ifReadable } from "../model/finding.ts";
import type { ChartChange } from "../model/plan.ts";
import type { FileTree } from "../model/tree.ts";
import {
  publishedVersion,
  type RepeatedVersion,
  staleRepeats,
} from "../targets/repeated-version.ts";

/**
 * Runs the plan's steps, and then moves what repeats the version of a chart that they have changed.
 * A repeat may stand in another chart, for which the steps run again.
 */
export async function withRepeatedVersions(
  draft: Draft,
  {
    config,
    released,
    reasons,
  }: { config: Config; released: FileTree; reasons: Map<string, BumpReason[]> },
  runSteps: () => Promise<ChartChange[]>,
): Promise<ChartChange[]> {
  const repeats = await repeatedVersions(draft.base, config);
  for (let round = 0; ; round += 1) {
    const charts = await runSteps();
    const edited = charts.length > 0 ? await moveRepeats(draft, released, repeats) : [];
    const around = await Promise.all(edited.map((file) => chartsAround(draft, file)));
    if (around.flat().length === 0 || round > repeats.length) return charts;
    for (const file of edited) reasons.set(file, [...(reasons.get(file) ?? []), { bump: "patch" }]);
  }
}

async function moveRepeats(
  draft: Draft,
  released: FileTree,
  repeats: readonly RepeatedVersion[],
): Promise<string[]> {
  const edited: string[] = [];
  for (const repeat of repeats) {
    const version = await publishedVersion(draft, repeat.chart);
    if (version === (await ifReadable(() => publishedVersion(released, repeat.chart)))) continue;
    const stale = await staleRepeats(draft, repeat, version);
    if (
      await draft.edit(
        repeat.file,
        stale.map(({ edit }) => edit),
      )
    )
      edited.push(repeat.file);
  }
  return edited;
}
