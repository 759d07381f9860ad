import { type Finding, finding } from "../../model/finding.ts";
import { type ChangedChart, changedCharts } from "../changed-charts.ts";
import type { Check } from "../context.ts";

export const versionNotBumped: Check = async (context) => {
  if (!context.base) return [];
  const isReported = ({ isUnbumped, chart }: ChangedChart): boolean =>
    isUnbumped && context.covers(chart.file);
  return (await changedCharts(context, context.base))
    .filter(isReported)
    .filter(({ files, subcharts }) => files.length > 0 || !subcharts.some(isReported))
    .map(notBumped);
};

function notBumped({ chart, released, files, subcharts }: ChangedChart): Finding {
  const [first = subcharts[0]?.chart.folder] = files;
  const what = files.length > 1 ? `${first} and ${files.length - 1} more` : first;
  const standing =
    chart.version === released?.version
      ? `is still ${chart.version}`
      : `${chart.version} does not exceed the base's ${released?.version}`;
  const message = `${what} changed, but the chart's version ${standing}; raise it, as \`chartwright fix --base\` does.`;
  const place = { file: chart.file, line: chart.versionNode.line };
  return finding("version-not-bumped", "error", message, place);
}
