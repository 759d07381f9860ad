import { chartFile } from "../../charts/chart.ts";
import { repeatedVersions } from "../../discover/release-manifest.ts";
import { finding } from "../../model/finding.ts";
import {
  publishedVersion,
  type RepeatedVersion,
  type StaleRepeat,
  staleRepeats,
} from "../../targets/repeated-version.ts";
import type { Check, CheckContext } from "../context.ts";

export const chartVersionStale: Check = async (context) =>
  (await staleChartVersions(context)).map(
    ({ repeat: { chart, file }, stale: { line, held, edit } }) => {
      const message = `this is ${held}, but the chart ${chart} is ${edit.text.replace(/["']/g, "")}; \`chartwright fix\` mends that.`;
      return finding("chart-version-stale", "warning", message, { file, line });
    },
  );

export async function staleChartVersions(
  context: CheckContext,
): Promise<{ repeat: RepeatedVersion; stale: StaleRepeat }[]> {
  const { tree, config } = context;
  const all: { repeat: RepeatedVersion; stale: StaleRepeat }[] = [];
  for (const repeat of await repeatedVersions(tree, config)) {
    if (!context.covers(repeat.file) && !context.covers(chartFile(repeat.chart))) continue;
    const found = await context.attempt(repeat.file, async () =>
      staleRepeats(tree, repeat, await publishedVersion(tree, repeat.chart)),
    );
    all.push(...(found ?? []).map((stale) => ({ repeat, stale })));
  }
  return all;
}
