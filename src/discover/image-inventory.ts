import { type Finding, findingOf, ifReadable } from "../model/finding.ts";
import { fromRegistryTag } from "../model/image.ts";
import { readTag } from "../model/read-tag.ts";
import { type FileTree, perTree, readText } from "../model/tree.ts";
import { isSameVersion, type Version } from "../model/version.ts";
import type { ImageReference } from "../targets/image/reference.ts";
import { imageReferences, isYamlPath, mayNameImages } from "../targets/image/references.ts";
import { FLUX_MOVES_IT } from "../targets/target.ts";
import { imagePolicyLines } from "../text/image-policy.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import { chartAround, type ListedChart, listedCharts } from "./charts.ts";
import { isAutomation, whyLeftAlone } from "./left-alone.ts";

/** One reference to an image, with what stands around it. */
export interface ImageUse {
  file: string;
  reference: ImageReference;
  /** As it is written, or as a comment names it for a bare digest. */
  tag: string | undefined;
  /** The `tag` pattern that reads it, where it begins with a word. */
  pattern: string | undefined;
  version: Version | undefined;
  /** The nearest chart around it. */
  chart: ListedChart | undefined;
  ignoreReason: string | undefined;
  isEncrypted: boolean;
}

export interface ImageInventory {
  uses: ImageUse[];
  /** The files that cannot be read as they are, with their text as far as it goes. */
  broken: { fault: Finding; text: string }[];
}

export const imageInventory = perTree(async (tree): Promise<ImageInventory> => {
  const found: ImageInventory = { uses: [], broken: [] };
  const isRead = (file: string): boolean =>
    isAutomation(file) ? isYamlPath(file) : mayNameImages(file);
  for (const file of tree.paths().filter(isRead)) {
    try {
      for (const use of await usesIn(tree, file)) found.uses.push(use);
    } catch (error) {
      const bytes = (await ifReadable(() => tree.read(file)))?.bytes;
      const text = bytes?.toString("latin1").replaceAll("\0", "") ?? "";
      found.broken.push({ fault: findingOf(error, { file }), text });
    }
  }
  return found;
});

async function usesIn(tree: FileTree, file: string): Promise<ImageUse[]> {
  const references = await imageReferences(tree, file);
  if (references.length === 0) return [];
  const text = await readText(tree, file);
  const chart = chartAround(file, await listedCharts(tree));
  const fileReason = (await whyLeftAlone(tree, file)) ?? whyForeign(text, chart);
  const [automated, isEncrypted] = [imagePolicyLines(text), isSopsEncrypted(text)];
  return references.map((reference): ImageUse => {
    const tag = reference.tag ?? reference.namedTag;
    const { version, pattern } = readTag(fromRegistryTag(tag ?? ""));
    const reasons = [
      fileReason,
      reference.ignoreReason,
      automated.has(reference.line) && FLUX_MOVES_IT,
      isSameVersion(version, chart?.up) && "it moves with the upstream's chart around it",
    ];
    const ignoreReason = reasons.find((reason) => reason) || undefined;
    return { file, reference, tag, pattern, version, chart, ignoreReason, isEncrypted };
  });
}

function whyForeign(text: string, chart: ListedChart | undefined): string | undefined {
  if (chart?.isCopy) return "it is part of a copy of someone else's chart";
  return /^kind: CustomResourceDefinition/m.test(text)
    ? "it is in a copy of a release's manifests, whose CRDs and RBAC would stay behind"
    : undefined;
}

/** Whether a use is the repository's own word on an image, and not a comment or a look-alike. */
export function isStated({ reference, ignoreReason }: ImageUse): boolean {
  return !ignoreReason && reference.isEvident && !reference.inComment;
}
