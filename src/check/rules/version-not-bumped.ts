import { chartFile } from "../../charts/chart.ts";
import { type Finding, finding } from "../../model/finding.ts";
import { type ChangedChart, changedCharts } from "../changed-charts.ts";
import type { Check, CheckContext } from "../context.ts";
import { type PackageChange, packageChanges } from "../package-changes.ts";

export const versionNotBumped: Check = async (context) => {
  if (!context.base) return [];
  const isReported = ({ isUnbumped, chart }: ChangedChart): boolean =>
    isUnbumped && context.covers(chart.file);
  const charts = (await changedCharts(context, context.base))
    .filter(isReported)
    .filter(({ files, subcharts }) => files.length > 0 || !subcharts.some(isReported))
    .map(notBumped);
  const packages: Finding[] = [];
  for (const change of await packageChanges(context, context.base)) {
    if (!change.isUnbumped) continue;
    const found = await packageNotBumped(context, change);
    const isTold = charts.some(({ file }) => file === found.file);
    if (
      !isTold &&
      [change.found.file, chartFile(change.found.chart)].some((file) => context.covers(file))
    )
      packages.push(found);
  }
  return [...charts, ...packages];
};

async function packageNotBumped(
  context: CheckContext,
  { found, files, contains }: PackageChange,
): Promise<Finding> {
  const own = found.root.get("version") ?? found.root.get("packageVersion");
  const node = own ?? (found.isLocal ? (await context.chart(found.chart))?.versionNode : undefined);
  const [first = `${contains[0]}, which this package contains,`] = files;
  const what = files.length > 1 ? `${first} and ${files.length - 1} more` : first;
  const standing = node
    ? `\`${node.key?.text}\` ${node.text} does not exceed the base's; raise it`
    : "the package has no version of its own; add `packageVersion: 01`";
  const message = `${what} changed, but ${standing}, as \`chartwright fix --base\` does.`;
  const place = {
    file: node?.file.path ?? found.file,
    line: (node ?? found.root.get("url"))?.line,
  };
  return finding("version-not-bumped", "error", message, place);
}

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
