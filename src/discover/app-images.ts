import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import { type FileTree, fileIn, perTree, readText, readYaml } from "../model/tree.ts";
import { isSameVersion, type Version } from "../model/version.ts";
import type { ImageReference } from "../targets/image/reference.ts";
import { untaggedImage } from "../targets/image/references.ts";
import type { ChartTemplates } from "../targets/image/templates.ts";
import { chartTemplates } from "../targets/image/value-files.ts";
import { isTemplatePath } from "../text/go-template.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { chartAround, type ListedChart, listedCharts } from "./charts.ts";
import { type ImageUse, isStated } from "./image-inventory.ts";
import { namesRegistry } from "./images.ts";

/** The images that a chart runs at its appVersion. */
export interface AppImages {
  /** The uses that spell that version out. */
  tagged: ImageUse[];
  /** In full, the likeliest to be the application's own first. */
  repositories: string[];
  /** Whether the first is certainly tagged as the appVersion. */
  isCertain: boolean;
  /** Whether a template uses the appVersion as a tag, though perhaps of no image that was found. */
  isTag: boolean;
  /** The `tag` pattern of the first's registry, where a template adds a variant. */
  tag?: string;
}

export async function appImages(
  tree: FileTree,
  chart: ListedChart,
  version: Version,
  uses: readonly ImageUse[],
): Promise<AppImages> {
  const file = fileIn(chart.folder, "values.yaml");
  const [values] = (await tree.read(file)) ? (await readYaml(tree, file)).documents : [];
  const isTag = await defaultsToAppVersion(tree, chart, values?.file.text ?? "");
  const defaulted =
    values && isTag ? untaggedImages(values, await chartTemplates(tree, chart.folder)) : [];
  const alike = uses.filter(
    (use) => !use.ignoreReason && !use.pattern && isSameVersion(use.version, version),
  );
  const stated = alike.filter(isStated).map(({ reference }) => reference.repository);
  const all = [...new Set([...defaulted.map(({ repository }) => repository), ...stated])];
  const main =
    defaulted.find(({ isMain }) => isMain)?.repository ??
    all.find((name) => lastPart(name) === chart.name) ??
    all.find((name) => lastPart(name) === `${chart.name}-server`);
  const [first = ""] = main ? [main] : all;
  // Another maker's image is at that version by chance.
  const related = all.filter((name) => makerOf(name) === makerOf(first));
  const isNamed = letters(lastPart(first)).includes(letters(chart.name));
  const own = defaulted.find(({ repository }) => repository === first);
  const isUnsure = !!own?.lacksRegistry && namesRegistry(values?.file.text ?? "");
  const isCertain = own
    ? !isUnsure && (own.isMain || (isNamed && defaulted.length === 1))
    : !!main || related.length === all.length;
  const { variant } = await chartTemplates(tree, chart.folder);
  return {
    tag: own && variant && stated.length === 0 ? `{{version}}${variant}` : undefined,
    tagged: alike.filter(
      ({ reference }) => (main || isCertain) && related.includes(reference.repository),
    ),
    repositories: isUnsure || !first ? [] : [...new Set([first, ...related])],
    isCertain: isCertain && !!first,
    isTag,
  };
}

function makerOf(repository: string): string {
  return repository.split("/", 2).join("/");
}

type Untagged = Pick<ImageReference, "repository" | "lacksRegistry"> & { isMain: boolean };

/** The images whose tag is left to a template. */
function untaggedImages(values: YamlNode, templates: ChartTemplates): Untagged[] {
  const images: Untagged[] = [];
  for (const [node, path] of values.walk()) {
    const image =
      /image$/i.test(`${path.at(-1)}`) &&
      node.isMap &&
      untaggedImage(node, values, { path, templates });
    const isMain = ["image", "global.image"].includes(path.join("."));
    // One with no `tag` key at all is as likely to be a subchart's.
    if (image && (isMain || node.get("tag"))) images.push({ ...image, isMain });
  }
  return images;
}

function letters(name: string): string {
  return name.replace(/[-_.]/g, "");
}

const templatesByChart = perTree(async (tree) => {
  const charts = await listedCharts(tree);
  return groupBy(tree.paths().filter(isTemplatePath), (path) => chartAround(path, charts));
});

async function defaultsToAppVersion(
  tree: FileTree,
  chart: ListedChart,
  values: string,
): Promise<boolean> {
  const says = (text: string): boolean =>
    text.split("\n").some((line) => /appVersion/i.test(line) && /tag\b|\bimage:/i.test(line));
  if (says(values) || /#.{0,200}appVersion.{0,200}\r?\n *tag:/i.test(values)) return true;
  for (const path of (await templatesByChart(tree)).get(chart) ?? []) {
    if (says(await readText(tree, path))) return true;
  }
  return false;
}
