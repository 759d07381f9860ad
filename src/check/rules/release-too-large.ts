import { posix } from "node:path";
import { gzipSync } from "node:zlib";
import { finding } from "../../model/finding.ts";
import { requireFile } from "../../model/tree.ts";
import type { Check, CheckContext } from "../context.ts";

const SECRET_BYTES = 1024 * 1024;
/** Helm loads no larger chart, so there is no use in weighing more. */
const CHART_BYTES = 100 * 1024 * 1024;
const BASE64 = 4 / 3;
const RENDERED = /^(charts\/[^/]+\/)*templates\/(.*\/)?[^_/][^/]*$/;

export const releaseTooLarge: Check = (context) => {
  const held = new Map<string, string[]>();
  for (const path of context.tree.paths()) {
    for (const folder of context.chartsAround(path)) {
      held.set(folder, held.get(folder) ?? []);
      held.get(folder)?.push(path);
    }
  }
  return context.eachChart(async ({ folder, file, root, versionNode }) => {
    const [parent] = context.chartsAround(folder);
    const isSubchart = parent && posix.dirname(folder) === posix.join(parent, "charts");
    if (isSubchart || root.textAt("type") === "library") return undefined;
    const stored = await storedParts(context, folder, held.get(folder) ?? []);
    const all = stored.flatMap(({ parts }) => parts);
    if (lengthOf(all) * BASE64 < SECRET_BYTES) return undefined;
    const size = gzipSync(Buffer.concat(all), { level: 9 }).length * BASE64;
    if (size <= SECRET_BYTES) return undefined;
    const [largest] = stored.toSorted((a, b) => lengthOf(b.parts) - lengthOf(a.parts));
    const message = `a release of this chart would take about ${(size / SECRET_BYTES).toFixed(2)} MiB, and Helm's Secret holds 1 MiB; split the chart, or leave files out with .helmignore. The largest is ${largest?.path}.`;
    return finding("release-too-large", "warning", message, { file, line: versionNode.line });
  });
};

/**
 * What Helm would store: the chart's own files in base64, and all that is rendered, for which
 * the templates' text stands in. Of a subchart only the latter is kept.
 */
async function storedParts(
  context: CheckContext,
  folder: string,
  paths: readonly string[],
): Promise<{ path: string; parts: Buffer[] }[]> {
  const stored: { path: string; parts: Buffer[] }[] = [];
  let total = 0;
  for (const path of paths) {
    if (total > CHART_BYTES) break;
    if (!(await context.isPackaged(path, folder))) continue;
    const inside = folder === "." ? path : path.slice(folder.length + 1);
    const { bytes } = await requireFile(context.tree, path);
    const isData = /^(Chart\.(yaml|lock)|values\.yaml)$/.test(inside);
    const own = inside.startsWith("charts/") ? "" : bytes.toString(isData ? "utf8" : "base64");
    const rendered = RENDERED.test(inside) ? JSON.stringify(`${bytes}`) : "";
    stored.push({ path, parts: [Buffer.from(own), Buffer.from(rendered)] });
    total += bytes.length;
  }
  return stored;
}

function lengthOf(parts: readonly Buffer[]): number {
  return parts.reduce((sum, { length }) => sum + length, 0);
}
