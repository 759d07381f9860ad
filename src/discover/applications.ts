import type { Chart } from "../charts/chart.ts";
import { ifReadable } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import { isOnForge, type Origin, originId } from "../model/origin.ts";
import { readTag } from "../model/read-tag.ts";
import type { FileTree } from "../model/tree.ts";
import { formatVersion, isSameVersion, parseVersion, type Version } from "../model/version.ts";
import { type Application, type Discovery, isFollowed } from "../targets/target.ts";
import { type AppImages, appImages } from "./app-images.ts";
import {
  applicationLinks,
  type CrdFolder,
  crdFolders,
  linkedRepositories,
} from "./app-repository.ts";
import { type ListedChart, listedCharts } from "./charts.ts";
import { type ImageUse, imageInventory, isStated } from "./image-inventory.ts";
import { discoverImages, imageUpstream, type JoinedReferences } from "./images.ts";
import { whyLeftAlone } from "./left-alone.ts";
import { providerReason, providersByImage } from "./provider-inventory.ts";

const NO_VERSION =
  "this appVersion is no version that can be ordered; hold one that is, or write an upstream with a `tag` pattern";
const NOTHING_FOLLOWS =
  "no image, CRD or dependency of the chart is at this version, so its source cannot be told; write an upstream with an `appVersion` target";

/** What discovery has found by itself, and a chart's appVersion may be the version of. */
interface Neighbours {
  uses: readonly ImageUse[];
  dependencies: readonly Discovery[];
  comments: readonly Discovery[];
}

/** Each chart's appVersion, with the images, CRD copies or wrapped chart that move with it. */
export async function discoverApplications(
  tree: FileTree,
  others: readonly Discovery[],
): Promise<JoinedReferences> {
  const uses = groupBy((await imageInventory(tree)).uses, ({ chart }) => chart);
  const dependencies = groupBy(others, ({ update }) => update.dependency);
  const comments = groupBy(others, ({ update, file }) => update.renovate && file);
  const all: JoinedReferences = { found: [], images: new Map() };
  for (const chart of (await listedCharts(tree)).values()) {
    if (chart.isCopy || (await whyLeftAlone(tree, chart.file))) continue;
    const version = parseVersion(chart.appVersion ?? "");
    if (chart.up) all.found.push(repackaged(chart, version));
    if (!version?.numbers.length && /\d/.test(chart.appVersion ?? ""))
      all.found.push({ ...appVersionOf(chart), skipReason: NO_VERSION });
    if (!version?.numbers.length || isSameVersion(version, chart.up)) continue;
    const { found, images } = await applicationOf(tree, chart, version, {
      uses: uses.get(chart) ?? [],
      dependencies: dependencies.get(chart.folder) ?? [],
      comments: comments.get(chart.file) ?? [],
    });
    all.found.push(...found);
    for (const [use, change] of images) all.images.set(use, change);
  }
  return all;
}

function appVersionOf({ name, folder, file, root, appVersion }: ListedChart): Discovery {
  const line = root.get("appVersion")?.line ?? 1;
  return { name, update: { appVersion: folder }, file, line, held: appVersion };
}

async function applicationOf(
  tree: FileTree,
  chart: ListedChart,
  version: Version,
  near: Neighbours,
): Promise<JoinedReferences> {
  const place = appVersionOf(chart);
  const alone = (rest: Partial<Discovery>): JoinedReferences => ({
    found: [{ ...place, ...rest }],
    images: new Map(),
  });
  const images = await ifReadable(() => appImages(tree, chart, version, near.uses));
  if (!images) return alone({ skipReason: "the chart's values or templates cannot be read" });
  const providers = await providersByImage(tree);
  const provider = providers.get(lastPart(images.repositories[0] ?? ""));
  if (provider) return alone({ skipReason: providerReason(provider.file) });

  const byUse = await discoverImages(tree);
  const stuck = images.tagged.find((use) => isStated(use) && byUse.get(use)?.skipReason);
  if (stuck)
    return alone({
      skipReason: `the image ${stuck.reference.repository} is at this version and is not followed, so it would stay behind`,
    });

  const crds = (await crdFolders(tree)).get(chart) ?? [];
  const comment = near.comments.find((found) => found.line === place.line && isFollowed(found));
  if (!comment && !images.isTag && images.repositories.length + crds.length === 0)
    return alone(wrapped(chart, version, near.dependencies) ?? { skipReason: NOTHING_FOLLOWS });

  const movesWith = applicationFrom(chart, version, { images, crds, comment });
  const copies = crds.map(({ folder }) => ({
    ...place,
    update: { crds: folder },
    isAdvisory: true,
  }));
  return {
    found: [place, ...copies].map((found) => ({ ...found, movesWith })),
    images: new Map(images.tagged.map((use) => [use, { movesWith, ignoreReason: undefined }])),
  };
}

interface Signs {
  images: AppImages;
  crds: readonly CrdFolder[];
  /** A `# renovate:` comment on the appVersion. */
  comment: Discovery | undefined;
}

/** One image is its own best source. Only a repository has CRDs, and speaks for several images. */
function applicationFrom(
  chart: ListedChart,
  version: Version,
  { images, crds, comment }: Signs,
): Application {
  const all = images.repositories.map((repository) => imageUpstream(repository).origin);
  const [main] = all;
  const headed = crds
    .flatMap(({ named }) => named)
    .filter(({ tag }) => isSameVersion(readTag(tag).version, version))
    .map(({ repository }): Origin => ({ kind: "github", repository }));
  const isImageEnough = images.isCertain && crds.length === 0 && all.length === 1;
  const said = comment?.origin ? [comment.origin] : [];
  const guesses = [
    ...headed,
    ...said.filter((origin) => isOnForge(origin) || crds.length === 0),
    ...(isImageEnough ? [] : applicationLinks(chart)),
    ...said,
    ...(main && !images.isCertain ? [main] : []),
  ];
  return {
    name: main && images.isCertain ? lastPart(main.repository) : chart.name,
    version,
    origin: images.isCertain ? main : undefined,
    tag: images.tag,
    guesses: [...new Map(guesses.map((guess) => [originId(guess), guess])).values()],
    images: all,
  };
}

/** A wrapper's appVersion is the version of the one dependency that it is named after. */
function wrapped(
  chart: Chart,
  version: Version,
  dependencies: readonly Discovery[],
): Partial<Discovery> | undefined {
  const alike = dependencies.filter(({ held = "" }) => isSameVersion(parseVersion(held), version));
  const [first] = alike;
  if (!first || alike.some(({ name }) => name !== first.name)) return undefined;
  const skipReason = chart.name.includes(first.name)
    ? first.skipReason
    : `it equals the version of the dependency ${first.name}, perhaps by chance; write an upstream with both`;
  return { name: first.name, origin: first.origin, skipReason };
}

/** A `+up` chart is another's work, whose templates would stay behind if only its versions moved. */
function repackaged(chart: ListedChart, appVersion: Version | undefined): Discovery {
  const [repository, another] = linkedRepositories(chart);
  const isKnown = repository !== undefined && another === undefined;
  // The links name the application's repository, whose tags are the application's versions.
  const cause = isKnown
    ? "is not its appVersion, so the chart may be released elsewhere"
    : "its `home` and `sources` do not name one GitHub repository";
  return {
    name: isKnown ? lastPart(repository) : chart.name,
    origin: isKnown ? { kind: "github", repository } : undefined,
    update: { vendor: chart.folder, asset: `${chart.name}-{{version}}.tgz` },
    file: chart.file,
    line: chart.versionNode.line,
    held: chart.up && formatVersion(chart.up),
    skipReason:
      isKnown && isSameVersion(appVersion, chart.up)
        ? undefined
        : `\`+up\` marks a copy of an upstream's chart, but ${cause}; write an upstream with a \`vendor\` target`,
  };
}
