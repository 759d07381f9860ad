import { posix } from "node:path";
import { declaredDependencies } from "../charts/dependencies.ts";
import { ifReadable } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import { type FileTree, perTree, readText, readYaml } from "../model/tree.ts";
import { isSameVersion, parseVersion, type Version } from "../model/version.ts";
import { untaggedImage } from "../targets/image/references.ts";
import type { Discovery } from "../targets/target.ts";
import { isTemplatePath } from "../text/go-template.ts";
import { chartAround, inventory, isSample, type ListedChart, type Use } from "./image-inventory.ts";
import {
  imageUpstream,
  judgedImages,
  namesRegistry,
  providerReason,
  providersByImage,
  REGISTRY_UNSURE,
} from "./images.ts";

/** What an appVersion tracks. */
type Tracked = Pick<Discovery, "name" | "origin" | "skipReason">;

export async function discoverAppVersions(tree: FileTree): Promise<Discovery[]> {
  const { charts, uses } = await inventory(tree);
  const usesByChart = groupBy(uses, ({ chart }) => chart);
  const found: Discovery[] = [];
  for (const chart of charts.values()) {
    if (chart.isCopy || isSample(chart.file, undefined)) continue;
    const own = usesByChart.get(chart) ?? [];
    const version = parseVersion(chart.appVersion ?? "");
    if (chart.up) found.push(repackaged(chart, version));
    if (!version || isSameVersion(version, chart.up)) continue;
    const tracked = await ifReadable(
      async () =>
        (await defaultedImage(tree, chart)) ?? (await taggedImage(tree, chart, own, version)),
    );
    if (tracked) found.push({ ...tracked, update: { appVersion: chart.folder }, file: chart.file });
  }
  return withOneMajor(found, charts, uses);
}

/** One upstream raises all its targets to one version, so they must be of one major already. */
function withOneMajor(
  found: readonly Discovery[],
  charts: ReadonlyMap<string, ListedChart>,
  uses: readonly Use[],
): Discovery[] {
  const held = [
    ...uses
      .filter(({ ownership, reference }) => ownership === "own" && !reference.inComment)
      .map(({ reference, version }) => ({ repository: reference.repository, version })),
    ...found.map(({ origin, update }) => ({
      repository: origin?.repository,
      version: parseVersion(charts.get(update.appVersion ?? "")?.appVersion ?? ""),
    })),
  ];
  const mixed = new Set(
    [...groupBy(held, ({ repository }) => repository)]
      .filter(
        ([, all]) => new Set(all.flatMap(({ version }) => version?.numbers[0] ?? [])).size > 1,
      )
      .map(([repository]) => repository),
  );
  const skipReason =
    "the image that this appVersion tracks is held elsewhere at another major version.";
  return found.map((one) =>
    !one.skipReason && mixed.has(one.origin?.repository) ? { ...one, skipReason } : one,
  );
}

/** A `+up` chart is another's work, whose templates would stay behind if only its versions moved. */
function repackaged(chart: ListedChart, appVersion: Version | undefined): Discovery {
  const links = [chart.root.get("home"), ...(chart.root.get("sources")?.items ?? [])];
  const form = /^https:\/\/github\.com\/([\w-]+\/[\w.-]+?)(?:\.git)?(?:[/#?]|$)/;
  const [repository, another] = new Set(
    links.flatMap((link) => form.exec(link?.text ?? "")?.[1] ?? []),
  );
  const isKnown = repository !== undefined && another === undefined;
  // The links name the application's repository, whose tags are the application's versions.
  const skipReason = !isKnown
    ? "`+up` marks a copy of an upstream's chart, but its `home` and `sources` do not name one GitHub repository."
    : "`+up` marks a copy of an upstream's chart, but is not its appVersion, so the chart may be released elsewhere.";
  return {
    name: isKnown ? lastPart(repository) : chart.name,
    origin: isKnown ? { kind: "github", repository } : undefined,
    update: { vendor: chart.folder, asset: `${chart.name}-{{version}}.tgz` },
    file: chart.file,
    skipReason: isKnown && isSameVersion(appVersion, chart.up) ? undefined : skipReason,
  };
}

/** The chart's main image, where its empty tag defaults to the appVersion. */
async function defaultedImage(tree: FileTree, chart: ListedChart): Promise<Tracked | undefined> {
  const file = posix.join(chart.folder, "values.yaml");
  const [values] = (await tree.read(file)) ? (await readYaml(tree, file)).documents : [];
  if (!values) return undefined;
  const untagged = [...values.walk()].flatMap(([node, path]) => {
    const image = path.at(-1) === "image" && node.isMap && untaggedImage(node, values);
    return image ? [{ ...image, isMain: path.length === 1, hasTagKey: !!node.get("tag") }] : [];
  });
  // Beside a main image, an untagged one is as likely to be a subchart's.
  const images = values.get("image")
    ? untagged.filter(({ isMain }) => isMain)
    : untagged.filter(({ hasTagKey }) => hasTagKey);
  const [image] = images;
  if (!image || !(await defaultsToAppVersion(tree, chart, values.file.text))) return undefined;
  const { repository } = image;
  const provider = (await providersByImage(tree)).get(lastPart(repository));
  const skipReasons = [
    provider && providerReason(provider.file),
    (await judgedImages(tree)).get(repository)?.[0]?.skipReason,
    image.lacksRegistry && namesRegistry(values.file.text) && REGISTRY_UNSURE,
    images.some((other) => other.repository !== repository) && SEVERAL,
    !image.isMain &&
      !letters(lastPart(repository)).includes(letters(chart.name)) &&
      "the appVersion may be the tag of this image, which is not named after the chart.",
  ];
  return {
    ...imageUpstream(repository),
    skipReason: skipReasons.find((skipReason) => skipReason) || undefined,
  };
}

function letters(name: string): string {
  return name.replace(/[-_.]/g, "");
}

const SEVERAL = "the appVersion could track any of several images; this is one of them.";

const templatesByChart = perTree(async (tree) => {
  const { charts } = await inventory(tree);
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

/** The image that the chart holds at its appVersion. */
async function taggedImage(
  tree: FileTree,
  chart: ListedChart,
  uses: readonly Use[],
  version: Version,
): Promise<Tracked | undefined> {
  const judged = await judgedImages(tree);
  const alike = uses
    .filter((use) => use.ownership === "own" && isSameVersion(use.version, version))
    .filter(({ reference }) => !reference.inComment && judged.has(reference.repository))
    .map(({ reference }) => reference.repository);
  const [repository, another] =
    [
      alike.filter((name) => lastPart(name) === chart.name),
      alike.filter((name) => lastPart(name) === `${chart.name}-server`),
      alike,
    ]
      .map((names) => [...new Set(names)])
      .find((names) => names.length > 0) ?? [];
  if (!repository) return undefined;
  return {
    ...imageUpstream(repository),
    skipReason: another ? SEVERAL : judged.get(repository)?.[0]?.skipReason,
  };
}

/** The appVersions that track no image, but a dependency that is among what was found. */
export async function wrapperAppVersions(
  tree: FileTree,
  found: readonly Discovery[],
): Promise<Discovery[]> {
  const { charts } = await inventory(tree);
  const tracked = new Set(found.map(({ update }) => update.appVersion));
  const wrappers: Discovery[] = [];
  for (const [folder, followed] of groupBy(found, ({ update }) => update.dependency ?? "")) {
    const chart = charts.get(folder);
    if (!chart || tracked.has(folder)) continue;
    const version = parseVersion(chart.appVersion ?? "");
    const [name, another] = new Set(
      (await declaredDependencies(tree, folder)).dependencies
        .filter((declared) => isSameVersion(parseVersion(declared.version), version))
        .map((declared) => declared.name),
    );
    const wrapped = another ? undefined : followed.find((dependency) => dependency.name === name);
    if (!wrapped) continue;
    const skipReason = chart.name.includes(wrapped.name)
      ? wrapped.skipReason
      : "the appVersion equals this dependency's version, perhaps by chance.";
    wrappers.push({ ...wrapped, update: { appVersion: folder }, file: chart.file, skipReason });
  }
  return wrappers;
}
