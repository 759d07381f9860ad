import { fullRepository, isRepository } from "../../model/image.ts";
import { parsedString, repositoryPath, section } from "../../model/schema.ts";
import { readText } from "../../model/tree.ts";
import { imageTagReference } from "../image/target.ts";
import {
  type Reference,
  type Target,
  type TargetContext,
  type TargetKind,
  unmatched,
} from "../target.ts";
import { patchImages } from "./patch-images.ts";

export function isPatchTarget(target: Target): boolean {
  return "patchFile" in target;
}

/** Edits a tag in the patch that sets it, so it needs no upstream chart to find it. */
export const patchedImage: TargetKind = {
  key: "patchedImage",
  schema: section({
    patchedImage: parsedString(
      (name) => (isRepository(name) ? name : undefined),
      "an image's repository with no tag, such as ghcr.io/acme/owl",
    ),
    in: repositoryPath,
  }).transform(({ patchedImage: name, in: file }) => ({
    label: `patchedImage ${name}`,
    patchFile: file,
    async references({ tree, upstream, files }: TargetContext): Promise<Reference[]> {
      // What discovery saw may be gone since, with a patch that the new chart has made needless.
      if (files && !(await tree.read(file))) return [];
      const uses = patchImages(await readText(tree, file), file).filter(
        ({ repository, skipReason }) => repository === fullRepository(name) && !skipReason,
      );
      if (uses.length > 0 || files)
        return uses.flatMap((use) => imageTagReference(use, file, upstream));
      throw unmatched(
        file,
        `adds no tag of the image ${name}; correct the \`patchedImage\` target.`,
      );
    },
  })),
};
