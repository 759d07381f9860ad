import { posix } from "node:path";
import { chartFile, chartFolders } from "../../charts/chart.ts";
import { Draft } from "../../model/draft.ts";
import { ifReadable } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { memo } from "../../model/memo.ts";
import {
  type FileTree,
  fileIn,
  foldersAbove,
  insidePath,
  pathWithin,
  perTree,
  readText,
  readYaml,
} from "../../model/tree.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { scanManifests } from "../gitops/scan-manifests.ts";
import type { ValuesContext } from "./name.ts";
import { type ImageKeys, TAG_KEYS } from "./places.ts";
import { type ChartTemplates, readTemplates } from "./templates.ts";

/** A chart of this repository, and the files that stand between it and some values. */
interface Overridden {
  folder: string;
  /** Nearest first. */
  files: string[];
  /** The files that are laid over those values in turn, the last first. */
  later?: string[];
}

/** A move changes versions, not which file includes which, so that is read once for all drafts. */
export function unedited(tree: FileTree): FileTree {
  return tree instanceof Draft ? unedited(tree.base) : tree;
}

const chartsOf = perTree((tree) => new Set(chartFolders(tree)));

const templatesOf = perTree((tree) => {
  const byChart = groupBy(tree.paths().filter(isTemplatePath), (path) => chartOf(tree, path));
  return memo(async (folder) => {
    const texts: string[] = [];
    for (const path of byChart.get(folder) ?? []) {
      const bytes = (await ifReadable(() => tree.read(path)))?.bytes;
      const isOfCrds = bytes?.includes("kind: CustomResourceDefinition");
      if (bytes && !isOfCrds && (bytes.includes("mage") || bytes.includes("repo")))
        texts.push(bytes.toString());
    }
    return readTemplates(texts);
  });
});

/** How the templates of the chart in a folder spell the names of images. */
export function chartTemplates(tree: FileTree, folder: string): Promise<ChartTemplates> {
  return templatesOf(unedited(tree))(folder);
}

function chartOf(tree: FileTree, path: string): string | undefined {
  const charts = chartsOf(unedited(tree));
  return foldersAbove(path).find((folder) => charts.has(folder));
}

/** The chart whose `values-live.yaml`, `values/live.yaml` or the like this is. */
function ownChart(tree: FileTree, path: string): string | undefined {
  const folder = chartOf(tree, path);
  const form = /^(([^/]*[-_.])?values([-_.][^/]*)?|values\/.*)\.ya?ml$/;
  return folder && form.test(pathWithin(path, folder)) ? folder : undefined;
}

/** What an Argo CD source lays over a chart of this repository, in its own order. */
function sourceFiles(tree: FileTree, source: YamlNode | undefined): Overridden | undefined {
  const field = (map: YamlNode | undefined, name: string): YamlNode | undefined =>
    map?.values.findLast(({ key }) => key?.text === name);
  const folder = insidePath(field(source, "path")?.text || "..");
  if (!folder || field(source, "chart")?.text || !chartsOf(unedited(tree)).has(folder))
    return undefined;
  const files = (field(field(source, "helm"), "valueFiles")?.items ?? []).flatMap(
    ({ text = "" }) => {
      const fromRoot = /^(?:\$[\w-]+)?\/(.*)/.exec(text)?.[1];
      return insidePath(fromRoot ?? posix.join(folder, text)) ?? [];
    },
  );
  return { folder, files: files.reverse() };
}

const valueFilesOf = perTree(async (tree) => {
  const wanted = { group: /\bargoproj\.io\//, kinds: ["Application", "ApplicationSet"] };
  const { items } = await scanManifests(tree, wanted, (manifest) => {
    const spec = manifest.spec("template", "spec") ?? manifest.spec();
    return [spec?.get("source"), ...(spec?.get("sources")?.items ?? [])].flatMap((source) => {
      const { folder = "", files = [] } = sourceFiles(tree, source) ?? {};
      return files.map((file, index) => ({
        file,
        folder,
        files: files.slice(index + 1),
        later: files.slice(0, index),
      }));
    });
  });
  return groupBy(items, ({ file }) => file);
});

async function overriddenBy(tree: FileTree, path: string): Promise<Overridden[]> {
  const base = unedited(tree);
  const folder = ownChart(base, path);
  if (folder && fileIn(folder, "values.yaml") === path) return [{ folder, files: [] }];
  const given = chartsOf(base).size > 0 ? (await valueFilesOf(base)).get(path) : undefined;
  return given ?? (folder ? [{ folder, files: [] }] : []);
}

/** Whether a file may give a tag for an image that only another file names. */
export async function overridesValues(tree: FileTree, path: string): Promise<boolean> {
  const charts = await overriddenBy(tree, path);
  return charts.some(({ folder }) => fileIn(folder, "values.yaml") !== path);
}

/** One for each chart that is given these keys, or else an empty one. */
export async function valuesContexts(
  tree: FileTree,
  path: string,
  keys: ImageKeys,
): Promise<ValuesContext[]> {
  const inline = sourceFiles(tree, keys.source);
  const isOfFile = !keys.source && !keys.values.file.embedding && !keys.values.key;
  const charts = inline ? [inline] : isOfFile ? await overriddenBy(tree, path) : [];
  const contexts: ValuesContext[] = [];
  for (const { folder, files, later = [] } of charts) {
    const layers: YamlNode[] = [];
    for (const file of [...later, ...files, fileIn(folder, "values.yaml")]) {
      const yaml = file === path ? undefined : await ifReadable(() => readYaml(tree, file));
      const [root] = yaml?.documents ?? [];
      // A later file that gives a tag too names the image of that tag, not of this one.
      const hasOwnTag =
        later.includes(file) && TAG_KEYS.some((key) => root?.get(...keys.path, key));
      if (root && !hasOwnTag) layers.push(root);
    }
    const chartText = (await ifReadable(() => readText(tree, chartFile(folder)))) ?? "";
    contexts.push({ layers, chartText, templates: await chartTemplates(tree, folder) });
  }
  return contexts.length > 0 ? contexts : [{ layers: [] }];
}
