import { posix } from "node:path";
import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import { type FileTree, perTree } from "../model/tree.ts";
import { formatVersion, isSameVersion, type Version } from "../model/version.ts";
import type { Discovery } from "../targets/target.ts";
import { type Inventory, inventory, type Use } from "./image-inventory.ts";
import { listProviders } from "./provider-inventory.ts";

export async function discoverImages(tree: FileTree): Promise<Discovery[]> {
  return [...(await judgedImages(tree)).values()].flat();
}

/** What to do about each image that the repository holds at a version, by its full name. */
export const judgedImages = perTree(async (tree): Promise<Map<string, Discovery[]>> => {
  const { uses, broken } = await inventory(tree);
  const providers = await providersByImage(tree);
  const judged = new Map<string, Discovery[]>();
  for (const [repository, all] of groupBy(uses, ({ reference }) => reference.repository)) {
    const provider = providers.get(lastPart(repository));
    const held = all.filter(({ ownership, reference, version }) => {
      const isStated = ownership === "own" && reference.isEvident && !reference.inComment;
      // At the provider's version, it moves with the provider.
      const isFree = !isSameVersion(version, provider?.version);
      return isStated && isFree && (version || reference.tag === undefined);
    });
    // A Chart.yaml only lists images, for catalogues.
    const first = held.find(({ file }) => posix.basename(file) !== "Chart.yaml");
    if (!first) continue;
    const skipReason = provider ? providerReason(provider.file) : skipReasonOf(held);
    const places = skipReason ? undefined : placesOf(repository, all, held, broken);
    const updates = places?.map((file) => ({ image: repository, in: file })) ?? [
      { image: repository },
    ];
    judged.set(
      repository,
      updates.map((update) => ({
        ...imageUpstream(repository),
        update,
        file: first.file,
        skipReason,
      })),
    );
  }
  return judged;
});

export function imageUpstream(repository: string): Pick<Discovery, "name" | "origin"> {
  return { name: lastPart(repository), origin: { kind: "oci", repository } };
}

/** By the last part of the name, which a copy in another registry keeps. */
export const providersByImage = perTree(
  async (tree): Promise<Map<string, { file: string; version: Version | undefined }>> =>
    new Map(
      (await listProviders(tree)).flatMap((provider) =>
        provider.images.map(({ repository, version }) => [
          lastPart(repository),
          {
            file: provider.file,
            version: isSameVersion(version, provider.version) ? version : undefined,
          },
        ]),
      ),
    ),
);

export function providerReason(file: string): string {
  return `this image belongs to the provider in ${file}, and must not move apart from it.`;
}

export const REGISTRY_UNSURE =
  "no registry stands beside this image's name, so a template may add another than docker.io.";

function skipReasonOf(held: readonly Use[]): string | undefined {
  const versions = held.flatMap(({ version }) => version ?? []);
  if (versions.length === 0) return "this image is pinned by its digest alone.";
  const floating = versions.find(({ numbers }) => numbers.length < 2);
  if (floating)
    return `the tag ${formatVersion(floating)} names a series or a commit, not a release.`;
  const majors = new Set(versions.map(({ numbers }) => numbers[0]));
  if (majors.size > 1) {
    return `this image is held at the major versions ${[...majors].join(" and ")}; give each an upstream with \`versions\` and \`in\`.`;
  }
  return held.every(isRegistryUnsure) ? REGISTRY_UNSURE : undefined;
}

function isRegistryUnsure({ reference, chart, file }: Use): boolean {
  const isChartValues = chart && file === posix.join(chart.folder, "values.yaml");
  return !!reference.lacksRegistry && (!isChartValues || namesRegistry(reference.text));
}

/** Whether values name, anywhere, a registry that a template could put before an image. */
export function namesRegistry(values: string): boolean {
  return /^ *(\w*registry|hub): *["']?(?!docker\.io)[\w-]+[.:]\w/im.test(values);
}

/** The files to keep to, if the image also stands where it should not move. */
function placesOf(
  repository: string,
  all: readonly Use[],
  held: readonly Use[],
  broken: Inventory["broken"],
): string[] | undefined {
  const files = new Set(held.map(({ file }) => file));
  const tags = new Set(held.map(({ reference }) => reference.tag));
  const isApart = ({ file, ownership, reference, version }: Use): boolean =>
    !files.has(file) &&
    (!!version || !reference.tag) &&
    (ownership === "foreign" || ownership === "upstream" || !tags.has(reference.tag));
  const name = lastPart(repository);
  return all.some(isApart) || broken.some(({ text }) => text.includes(name))
    ? [...files]
    : undefined;
}
