import { buildTags } from "../../charts/build-tags.ts";
import type { Chart } from "../../charts/chart.ts";
import { isPlaceholder } from "../../charts/chart-version.ts";
import { finding } from "../../model/finding.ts";
import { toRegistryTag } from "../../model/image.ts";
import type { Edit } from "../../text/edits.ts";
import type { Check } from "./inspection.ts";

const PART = String.raw`(?:\d+|%%\w+%%)`;
const STAGE = String.raw`(?:-(?:alpha|beta|rc|pre|preview|dev)(?![a-z])(?:\.?\d+)*)?`;
// What follows, such as `-build%RELEASE%`, is the tag's own.
const VERSION = new RegExp(
  String.raw`^${PART}\.${PART}\.${PART}${STAGE}(?:[_+][\w.]+${STAGE})?(?=$|-)`,
);

export const buildTagMismatch: Check = (inspection) =>
  inspection.eachChart(async (chart) => {
    const { file } = chart.root;
    const [first] = buildTagMends(chart);
    if (!first) return undefined;
    const message = `a BuildTag names ${file.text.slice(first.start, first.end)}, but the chart is ${chart.version}, so OBS would publish it under the wrong tag; \`chartwright fix\` mends that.`;
    const place = { file: chart.file, line: file.lineAt(first.start) };
    return finding("buildtag-mismatch", "error", message, place);
  });

/** Gives the chart's version to each BuildTag that names another. */
export function buildTagMends({ root, version, appVersion }: Chart): Edit[] {
  if (isPlaceholder(version)) return [];
  const full = bare(version);
  const short = bare(version.replace(/\+.*/, ""));
  const right = [full, short, ...(appVersion ? [bare(appVersion)] : [])];
  const tags = buildTags(leadingComments(root.file.text)).flatMap(({ text, start }) => {
    const [named] = VERSION.exec(bare(text)) ?? [];
    return named
      ? { named, whole: bare(text), start: start + text.length - bare(text).length }
      : [];
  });
  const hasBuild = tags.some(({ named }) => named.includes("_"));
  return tags.flatMap(({ named, whole, start }) => {
    const holds = (it: string): boolean =>
      it.length >= named.length && `${whole}-`.startsWith(`${it}-`);
    // What a macro stands for is known only to the build.
    if (right.some(holds) || macrosOf(named) !== macrosOf(short)) return [];
    const text = hasBuild && !named.includes("_") ? short : full;
    return { start, end: start + named.length, text };
  });
}

function bare(version: string): string {
  return toRegistryTag(version).replace(/^v/, "");
}

function macrosOf(version: string): string {
  return version.match(/%%\w+%%/g)?.join() ?? "";
}

/** OBS reads no further. */
function leadingComments(text: string): string {
  const end = text.search(/^\uFEFF?[ \t]*[^#\s]/m);
  return end === -1 ? text : text.slice(0, end);
}
