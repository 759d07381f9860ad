import { posix } from "node:path";
import type * as z from "zod";
import { chartFile, chartFolders, readChart } from "../charts/chart.ts";
import { compareChartVersions } from "../charts/chart-version.ts";
import { toRegistryTag } from "../model/image.ts";
import { pattern, repositoryPath, section, yamlPath } from "../model/schema.ts";
import { type FileTree, readText, readYaml } from "../model/tree.ts";
import type { Edit } from "../text/edits.ts";
import { lineNumbers } from "../text/lines.ts";
import { findPattern } from "../text/pattern.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import { formatYamlPath } from "../text/yaml/path.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { ENCRYPTED, unmatched } from "./target.ts";
export const repeatedVersion = section({
  chart: repositoryPath,
  file: repositoryPath,
  path: yamlPath.optional(),
  match: pattern(["version"], "some").optional(),
}).refine(({ path, match }) => !path !== !match, "expected one of `path` and `match`.");

/** A place outside a chart's Chart.yaml that names that chart's own version. */
export type RepeatedVersion = z.infer<typeof repeatedVersion>;

const PART = String.raw`(?:\d+|%%\w+%%)`;
const IN_TEXT = String.raw`v?${PART}\.${PART}\.${PART}(?:[-+_][0-9A-Za-z]+(?:[.+_-](?!tgz\b)[0-9A-Za-z]+)*)?`;
const WHOLE = new RegExp(`^${IN_TEXT}$`);

/** A repeat that is not the chart's version, and the edit that makes it so. */
export interface StaleRepeat {
  line: number;
  held: string;
  edit: Edit;
}

export async function staleRepeats(
  tree: FileTree,
  { file, path, match = "" }: RepeatedVersion,
  version: string,
): Promise<StaleRepeat[]> {
  const text = await readText(tree, file);
  if (isSopsEncrypted(text)) throw unmatched(file, `repeats a chart's version, but ${ENCRYPTED}.`);
  if (path) {
    const [node, another] = (await readYaml(tree, file)).documents.flatMap(
      (root) => root.get(...path) ?? [],
    );
    const held = node?.text ?? "";
    if (!node || another || !WHOLE.test(held))
      throw unmatched(
        file,
        `has no one chart version at ${formatYamlPath(path)}; correct \`chartVersions\`.`,
      );
    const next = spelledLike(held, version);
    return next === held ? [] : [{ line: node.line, held, edit: setScalar(node, next) }];
  }
  const found = findPattern(text, match, { version: IN_TEXT });
  if (found.length === 0)
    throw unmatched(
      file,
      `has no text that matches ${JSON.stringify(match)}; correct \`chartVersions\`.`,
    );
  const lineAt = lineNumbers(text);
  return found.flatMap(({ text: held, start }) => {
    const edit = {
      start,
      end: start + held.length,
      text: spelledLike(held, version, /:\{\{/.test(match)),
    };
    return edit.text === held ? [] : { line: lineAt(start), held, edit };
  });
}

/** The place keeps its `v`, its macros or their values, and a registry's `_` for `+`. */
function spelledLike(held: string, version: string, isTag = false): string {
  const olds = held.replace(/^v/, "").split(".");
  const parts = version
    .replace(/^v/, "")
    .split(".")
    .map((part, at) => {
      const old = olds[at] ?? part;
      return at < 2 && (part.includes("%%") || old.includes("%%")) ? old : part;
    });
  const next = (held.startsWith("v") ? "v" : "") + parts.join(".");
  const bare = held.replace(/%%\w+%%/g, "");
  return bare.includes("_") || (isTag && !bare.includes("+")) ? toRegistryTag(next) : next;
}

/** A chart's version or, for the folder `charts/NAME` of built charts, its newest. */
export async function publishedVersion(tree: FileTree, folder: string): Promise<string> {
  if (await tree.read(chartFile(folder))) return (await readChart(tree, folder)).version;
  const newest = chartFolders(tree)
    .filter((own) => posix.dirname(own) === folder)
    .map((own) => posix.basename(own))
    .filter((name) => WHOLE.test(name))
    .sort(compareChartVersions)
    .at(-1);
  if (newest) return newest;
  throw unmatched(
    chartFile(folder),
    "there is no such chart, nor a folder of its released versions; correct `chartVersions`.",
  );
}
