import { readPackage } from "../charts/package-file.ts";
import { ifReadable } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import { type FileTree, readText } from "../model/tree.ts";
import { isSameVersion, parseVersion, type Version } from "../model/version.ts";
import { ANY_LINE, type Discovery, isFollowed } from "../targets/target.ts";
import { type ListedProvider, providerReason } from "./provider-inventory.ts";
import type { VersionPlace } from "./provider-resources.ts";
import { isTurtles } from "./turtles.ts";

/** Turtles' own chart has this value until v0.25, which moved providers to a chart of their own. */
const RKE2_VALUE = { path: "cluster-api-operator.cluster-api.rke2.version", below: 25 };
const ADDED_VERSION = /^(\+ +version: +["']?)(v[\w.+-]+)/;
const NAMED_WITHIN = 4;

/** The provider's version among the values that packages of charts-build-scripts patch, or could. */
export async function patchedVersions(
  tree: FileTree,
  name: string,
  version: Version | undefined,
  packaged: readonly Discovery[],
): Promise<(VersionPlace & Pick<Discovery, "isAdvisory">)[]> {
  const places: (VersionPlace & Pick<Discovery, "isAdvisory">)[] = [];
  for (const { update, origin, held = "" } of packaged) {
    if (!update.package || update.part) continue;
    const file = `${update.package}/generated-changes/patch/values.yaml.patch`;
    const lines = ((await ifReadable(() => readText(tree, file))) ?? "").split("\n");
    // A hunk does not show the keys above it, so the provider must be named nearby.
    const named = lines.flatMap((text, at) => {
      const [, before, tag = ""] = ADDED_VERSION.exec(text) ?? [];
      const near = before ? lines.slice(Math.max(0, at - NAMED_WITHIN), at).join() : "";
      return near.toLowerCase().includes(name)
        ? { update: { text: file, match: `${before}{{tag}}` }, file, line: at + 1, held: tag }
        : [];
    });
    places.push(...named.filter((place) => isSameVersion(parseVersion(place.held), version)));
    const [major, minor = 0] = parseVersion(held)?.numbers ?? [];
    if (
      named.length > 0 ||
      name !== "rke2" ||
      !isTurtles(origin) ||
      major !== 0 ||
      minor >= RKE2_VALUE.below
    )
      continue;
    const values = `${(await readPackage(tree, update.package)).chart}/values.yaml`;
    places.push({
      update: { value: values, path: RKE2_VALUE.path, fill: "unless-pinned" },
      file: values,
      line: ANY_LINE,
      held: "",
      isAdvisory: true,
    });
  }
  return places;
}

/** The images of a provider's components whose tags a patch sets. */
export function patchedOverrides(
  { file, images, version }: ListedProvider,
  asset: string,
  shared: Pick<Discovery, "skipReason" | "movesWith">,
  packaged: readonly Discovery[],
): Discovery[] {
  return packaged.flatMap((one): Discovery[] => {
    const { patchedImage = "" } = one.update;
    const image = images.find(({ repository }) => lastPart(repository) === lastPart(patchedImage));
    if (!image || !isFollowed(one)) return [];
    if (!isSameVersion(image.version, parseVersion(one.held ?? "")))
      return [{ ...one, skipReason: providerReason(file) }];
    const update = isSameVersion(image.version, version)
      ? one.update
      : { providerImage: patchedImage, asset, in: one.file };
    return [{ ...one, skipReason: shared.skipReason, movesWith: shared.movesWith, update }];
  });
}
