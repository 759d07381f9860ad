import { posix } from "node:path";
import {
  additionalCharts,
  containedPackage,
  type Package,
  packageSubcharts,
  readPackage,
  unsupported,
} from "../charts/package-file.ts";
import { builtChartFiles, packageFolders } from "../charts/package-layout.ts";
import { COMMIT_ID, packageAddress, sharesRelease } from "../charts/package-url.ts";
import { type Finding, findingOf, ifReadable, Refusal } from "../model/finding.ts";
import { fromRegistryTag, lastPart } from "../model/image.ts";
import { describeOrigin } from "../model/origin.ts";
import { readTag } from "../model/read-tag.ts";
import { type FileTree, foldersAbove, readText } from "../model/tree.ts";
import { mayPatchImages, patchImages } from "../targets/package/patch-images.ts";
import type { Discovery } from "../targets/target.ts";
import { lineNumbers } from "../text/lines.ts";
import { imageUpstream } from "./images.ts";

/** What the packages of charts-build-scripts follow: their charts, and the images that patches set. */
export async function discoverPackages(
  tree: FileTree,
): Promise<{ found: Discovery[]; unread: Finding[] }> {
  const [found, faults]: [Discovery[], Finding[]] = [[], []];
  const folders = await packageFolders(tree);
  const attempt = async (work: () => Promise<Discovery[]>): Promise<void> => {
    await work().then(
      (own) => found.push(...own),
      (error) => faults.push(findingOf(error)),
    );
  };
  for (const folder of folders) await attempt(() => chartsOf(tree, folder, faults));
  for (const file of folders.size > 0 ? tree.paths().filter(mayPatchImages) : []) {
    if (foldersAbove(file).some((folder) => folders.has(folder)))
      await attempt(() => imagesOf(tree, file));
  }
  return { found, unread: faults.map((fault) => ({ ...fault, severity: "warning" })) };
}

async function chartsOf(tree: FileTree, folder: string, faults: Finding[]): Promise<Discovery[]> {
  const main = await readPackage(tree, folder);
  const withMain = (chart: Package): string | undefined =>
    sharesRelease(chart, main) ? "it moves with the package's own chart" : undefined;
  const charts = new Map<Package, string | undefined>([[main, undefined]]);
  for (const chart of additionalCharts(main)) charts.set(chart, withMain(chart));
  for (const chart of [...charts.keys()]) {
    const isOwn = chart === main && main.isLocal;
    for (const subchart of (await packageSubcharts(tree, chart)).values())
      charts.set(subchart, isOwn ? undefined : "it moves with the chart that depends on it");
  }
  return [...charts]
    .filter(([{ isLocal, url }]) => !isLocal && !containedPackage(url))
    .map(([chart, ignoreReason]) => ({
      ...pinOf(chart, ignoreReason ? [] : faults),
      ignoreReason,
    }));
}

function pinOf(chart: Package, faults: Finding[]): Discovery {
  const { folder, part, file, root } = chart;
  const update = { package: folder, ...(part && { part }) };
  const place = { name: part ?? posix.basename(folder), update, file };
  try {
    const { origins, held, tag, node } = packageAddress(chart);
    const [origin] = origins;
    const name = lastPart(describeOrigin(origin));
    const version = held ? readTag(held).version : undefined;
    if (!version && !COMMIT_ID.test(node.text ?? "")) {
      const reason = `${held} is no version; hold a release, or write an upstream with a \`tag\` pattern.`;
      throw unsupported(chart, node.key?.text ?? "url", reason);
    }
    const found = { ...place, name, tag, line: node.line, held: held ?? node.text };
    if (origins.length === 1) return { ...found, origin };
    return { ...found, movesWith: { name, version, origin, guesses: origins } };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    faults.push(error.finding);
    return { ...place, line: root.get("url")?.line ?? 1, skipReason: error.reason };
  }
}

async function imagesOf(tree: FileTree, file: string): Promise<Discovery[]> {
  return patchImages(await readText(tree, file), file).map(
    ({ repository, tag = "", line, skipReason }) => {
      const { version, pattern } = readTag(fromRegistryTag(tag));
      const isOrdered = !!version?.numbers.length;
      return {
        ...(repository ? imageUpstream(repository) : { name: "image" }),
        tag: pattern,
        update: { patchedImage: repository, in: file },
        file,
        line,
        held: tag,
        ignoreReason:
          tag && !/\d/.test(tag) ? `the tag ${tag} floats, and names no version` : undefined,
        skipReason:
          skipReason ?? (isOrdered ? undefined : "this tag is no version; hold one that is"),
      };
    },
  );
}

/** One entry stands for all that a released chart holds. They are most of a repository, so none is parsed. */
export async function releasedCharts(tree: FileTree): Promise<Discovery[]> {
  const found: Discovery[] = [];
  for (const file of builtChartFiles(tree)) {
    const folder = posix.dirname(file);
    const text = `${(await ifReadable(() => tree.read(file)))?.bytes}`;
    found.push({
      name: posix.basename(posix.dirname(folder)),
      update: { vendor: folder },
      file,
      line: lineNumbers(text)(Math.max(text.search(/^version:/m), 0)),
      held: posix.basename(folder),
      ignoreReason: "it is a released chart, which is frozen with all that it holds",
    });
  }
  return found;
}
