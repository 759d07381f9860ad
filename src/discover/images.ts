import { posix } from "node:path";
import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import type { Origin } from "../model/origin.ts";
import { perTree } from "../model/tree.ts";
import { isSameVersion } from "../model/version.ts";
import { type Application, type Discovery, ENCRYPTED, isFollowed } from "../targets/target.ts";
import { asGlob } from "../text/glob.ts";
import { type ImageUse, imageInventory, isStated } from "./image-inventory.ts";
import { isAutomation } from "./left-alone.ts";
import { providerReason, providersByImage } from "./provider-inventory.ts";
import { seriesOf } from "./series.ts";

export const REGISTRY_UNSURE =
  "no registry stands beside this image's name, so a template may add another than docker.io; write an upstream with its `oci`";

const LISTED_ALONE =
  "Chart.yaml lists an image that the chart's values hold in a way that cannot be followed";

/** Each use of an image, before any is joined to an application. */
export const discoverImages = perTree(async (tree): Promise<Map<ImageUse, Discovery>> => {
  const { uses, broken } = await imageInventory(tree);
  const providers = await providersByImage(tree);
  const found = new Map<ImageUse, Discovery>();
  for (const [repository, all] of groupBy(uses, ({ reference }) => reference.repository)) {
    const name = lastPart(repository);
    const provider = providers.get(name);
    const stated = all.filter(isStated);
    const tags = new Set(stated.map(({ tag }) => tag));
    const isOnlyListed = stated.every(isCatalogueEntry);
    const stuck = new Set(
      stated.filter((use) => !isCatalogueEntry(use) && whySkipped(use)).map(({ chart }) => chart),
    );
    const isUnsure = stated.every(isRegistryUnsure);
    // With no `in`, a written target would move every use.
    const isWhole =
      new Set(stated.map(({ version }) => version && seriesOf(version))).size <= 1 &&
      all.every((use) => isAutomation(use.file) || (!use.ignoreReason && tags.has(use.tag))) &&
      !broken.some(({ fault, text }) => !isAutomation(fault.file ?? "") && text.includes(name));
    for (const use of all) {
      const { file, reference, tag, pattern, version } = use;
      const isAdvisory = !reference.isEvident || reference.inComment;
      if (isAdvisory && (use.ignoreReason || !tags.has(tag))) continue;
      found.set(use, {
        ...(repository ? imageUpstream(repository) : { name: "image" }),
        tag: pattern,
        update: isWhole ? { image: repository } : { image: repository, in: asGlob(file) },
        file,
        line: reference.line,
        held: tag,
        isAdvisory,
        ignoreReason: whyIgnored(use, isOnlyListed),
        skipReason:
          whySkipped(use) ??
          (provider && !isSameVersion(version, provider.version)
            ? providerReason(provider.file)
            : undefined) ??
          (isUnsure ? REGISTRY_UNSURE : undefined) ??
          (isCatalogueEntry(use) && stuck.has(use.chart) ? LISTED_ALONE : undefined),
      });
    }
  }
  return found;
});

export function imageUpstream(repository: string): { name: string; origin: Origin } {
  return { name: lastPart(repository), origin: { kind: "oci", repository } };
}

function isCatalogueEntry({ file }: ImageUse): boolean {
  return posix.basename(file) === "Chart.yaml";
}

function whyIgnored(use: ImageUse, isOnlyListed: boolean): string | undefined {
  const { tag, version, reference, ignoreReason } = use;
  if (ignoreReason) return ignoreReason;
  if (tag && !version && !/\d/.test(tag) && !reference.hasDigest && !reference.skipReason)
    return `the tag ${tag} floats, and names no version`;
  return isOnlyListed ? "Chart.yaml only lists it, for catalogues" : undefined;
}

function whySkipped({ tag, version, reference, isEncrypted }: ImageUse): string | undefined {
  if (reference.skipReason) return reference.skipReason;
  if (isEncrypted) return ENCRYPTED;
  if (!tag)
    return "a digest alone does not say which version it is; write its tag before the digest, or in a comment";
  if (!version)
    return `the tag ${tag} is no version; hold one that is, or write an upstream with a \`tag\` pattern`;
  return version.numbers.length === 0
    ? `the tag ${tag} names a commit, and commits have no order; hold a version`
    : undefined;
}

function isRegistryUnsure({ reference, chart, file }: ImageUse): boolean {
  const isChartValues = !!chart && file === posix.join(chart.folder, "values.yaml");
  return !!reference.lacksRegistry && isChartValues && namesRegistry(reference.text);
}

/** Whether values name, anywhere, a registry that a template could put before an image. */
export function namesRegistry(values: string): boolean {
  return /^ *(\w*registry|hub): *["']?(?!docker\.io)[\w-]+[.:]\w/im.test(values);
}

/** Images whose tag is one YAML node, as through an anchor, can only move together. */
export function joinSharedTags(images: ReadonlyMap<ImageUse, Discovery>): Discovery[] {
  const free = [...images].filter(([, found]) => isFollowed(found) && !found.movesWith);
  const joined = new Map<Discovery, Application>();
  for (const sharers of groupBy(
    free,
    ([{ file, reference }]) => `${file} ${reference.end}`,
  ).values()) {
    const origins = sharers.flatMap(([, { origin }]) => origin ?? []);
    const [first, second] = sharers;
    if (!first || !second) continue;
    const [{ version }, { name, origin, tag }] = first;
    const application = { name, origin, tag, version, images: origins };
    for (const [, found] of sharers) joined.set(found, application);
  }
  return [...images.values()].map((found) => ({
    ...found,
    movesWith: found.movesWith ?? joined.get(found),
  }));
}

/** References that were found together with uses of images, and what that makes of those uses. */
export interface JoinedReferences {
  found: Discovery[];
  images: Map<ImageUse, Partial<Discovery>>;
}
