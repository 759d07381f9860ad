import { buildTags } from "../../charts/build-tags.ts";
import { type Chart, readChart } from "../../charts/chart.ts";
import { isPlaceholder } from "../../charts/chart-version.ts";
import { finding, ifReadable } from "../../model/finding.ts";
import { toRegistryTag } from "../../model/image.ts";
import type { Edit } from "../../text/edits.ts";
import type { Check, CheckContext } from "../context.ts";

const PART = String.raw`(?:\d+|%%\w+%%)`;
const STAGE = String.raw`(?:-(?:alpha|beta|rc|pre|preview|dev)(?![a-z])(?:\.?\d+)*)?`;
// What follows, such as `-build%RELEASE%`, is the tag's own.
const VERSION = new RegExp(
  String.raw`^${PART}\.${PART}\.${PART}${STAGE}(?:[_+][\w.]+${STAGE})?(?=$|-)`,
);

/** A BuildTag's version that is not the chart's, and what it should be if that can be told. */
interface Stale {
  start: number;
  end: number;
  text: string | undefined;
}

export const buildTagMismatch: Check = (context) =>
  context.eachChart(async (chart) => {
    const { file } = chart.root;
    const [first] = await staleTags(context, chart);
    if (!first) return undefined;
    const advice = first.text ? "`chartwright fix` mends that" : "correct or remove it";
    const message = `a BuildTag names ${file.text.slice(first.start, first.end)}, but the chart is ${chart.version}, so OBS would publish it under the wrong tag; ${advice}.`;
    const place = { file: chart.file, line: file.lineAt(first.start) };
    return finding("buildtag-mismatch", "error", message, place);
  });

export async function buildTagMends(context: CheckContext, chart: Chart): Promise<Edit[]> {
  const stale = await staleTags(context, chart);
  return stale.flatMap(({ start, end, text }) => (text ? { start, end, text } : []));
}

/** A tag may follow the version or the appVersion. The base, if there is one, tells which. */
async function staleTags({ base }: CheckContext, chart: Chart): Promise<Stale[]> {
  const { root, version, appVersion } = chart;
  if (isPlaceholder(version)) return [];
  const [full, short] = [bare(version), bare(version.replace(/\+.*/, ""))];
  const written = buildTags(leadingComments(root.file.text));
  if (written.length === 0) return [];
  const released = base && (await ifReadable(() => readChart(base, chart.folder)));
  const counts = new Map<string, number>();
  const tags = written.flatMap(({ name, text, start }) => {
    const [named] = VERSION.exec(bare(text)) ?? [];
    if (!named) return [];
    const skip = text.length - bare(text).length;
    const holds = (it = ""): boolean =>
      bare(it).length >= named.length && `${bare(text)}-`.startsWith(`${bare(it)}-`);
    const followsApp =
      ![full, short, released?.version].some(holds) &&
      [appVersion, released?.appVersion].some(holds);
    // Two tags of one shape would be mended into the same tag.
    const shape = [
      name,
      skip,
      named.includes("_"),
      text.slice(skip + named.length),
      followsApp,
    ].join();
    counts.set(shape, (counts.get(shape) ?? 0) + 1);
    return { named, holds, followsApp, shape, start: start + skip };
  });
  const hasBuild = tags.some(({ named }) => named.includes("_"));
  return tags.flatMap(({ named, holds, followsApp, shape, start }) => {
    // What a macro stands for is known only to the build.
    if (holds(full) || holds(short) || macrosOf(named) !== macrosOf(short)) return [];
    const hasTwin = counts.get(shape) !== 1;
    if (holds(appVersion) && (followsApp || hasTwin)) return [];
    const own = hasBuild && !named.includes("_") ? short : full;
    const text = followsApp ? appVersion && bare(appVersion) : own;
    return { start, end: start + named.length, text: hasTwin ? undefined : text };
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
