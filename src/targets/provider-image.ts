import { componentImages } from "../charts/provider.ts";
import { Refusal } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import { oneOrMany, releaseName, repositoryPath, section } from "../model/schema.ts";
import { decode } from "../text/lines.ts";
import { imageTargetReferences, repositoryGlob } from "./image/target.ts";
import { patchedImage } from "./package/patch-target.ts";
import type { Reference, TargetKind } from "./target.ts";

/** An image that a provider's components run beside its own, and that has versions of its own. */
export const providerImage: TargetKind = {
  key: "providerImage",
  schema: section({
    providerImage: repositoryGlob,
    asset: releaseName,
    in: oneOrMany(repositoryPath).optional(),
  }).transform(({ providerImage: name, asset, in: within }) => ({
    label: `providerImage ${name}`,
    async references(context): Promise<Reference[]> {
      const { upstream } = context;
      const patch = within?.find((file) => file.endsWith(".patch"));
      const uses = await (patch
        ? patchedImage.schema.parse({ patchedImage: name, in: patch }).references(context)
        : imageTargetReferences(name, within, context));
      return uses.map(({ file, line, isAdvisory, rewrite }) => ({
        file,
        line,
        isAdvisory,
        version: undefined,
        async rewrite(input) {
          const components = decode(await upstream.requireAsset(input.release, asset), asset);
          const alike = componentImages(components).filter(
            ({ repository }) => lastPart(repository) === lastPart(name),
          );
          const [tag, another] = new Set(alike.map((image) => image.tag));
          if (tag && !another) return rewrite({ ...input, formatLike: () => tag });
          const reason = `${asset} of ${upstream.name} ${input.release.tag} has no one tag for an image named ${lastPart(name)}; remove this override if the provider no longer runs it.`;
          throw new Refusal("target-unmatched", reason, { file, line });
        },
      }));
    },
  })),
};
