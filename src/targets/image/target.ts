import { ifReadable, Refusal } from "../../model/finding.ts";
import {
  digestAmong,
  fromRegistryTag,
  fullRepository,
  isRepository,
  toRegistryTag,
} from "../../model/image.ts";
import { oneOrMany, parsedString, repositoryPath, section } from "../../model/schema.ts";
import { nameMatcher } from "../../text/glob.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import type { Reference, TargetContext, TargetKind } from "../target.ts";
import { namingComment } from "./comments.ts";
import type { ImageReference } from "./reference.ts";
import { imageReferences } from "./references.ts";
import { filesToSearch } from "./search.ts";

export const repositoryGlob = parsedString(
  (glob) => (isRepository(glob.replace(/[*?{},]/g, "x")) ? glob : undefined),
  "an image's repository with no tag, such as ghcr.io/acme/owl",
);

export const image: TargetKind = {
  key: "image",
  schema: section({ image: repositoryGlob, in: oneOrMany(repositoryPath).optional() }).transform(
    (entry) => ({
      label: `image ${entry.image}`,
      references: (context) => imageTargetReferences(entry.image, entry.in, context),
    }),
  ),
};

export async function imageTargetReferences(
  glob: string,
  within: string[] | undefined,
  { tree, upstream, files: given }: TargetContext,
): Promise<Reference[]> {
  const isWanted = nameMatcher(fullRepository(glob));
  // The split forms break a name at its slashes, so only a piece of the last part is sure to be there.
  const clue =
    glob
      .split("/")
      .at(-1)
      ?.split(/\{.*\}|[*?]/)
      .sort((a, b) => b.length - a.length)[0] ?? "";
  const found: Reference[] = [];
  let isNamed = false;
  let skipped: string | undefined;
  for (const { path, hasClue } of await filesToSearch(tree, clue, within, given)) {
    const read = (): Promise<ImageReference[]> => imageReferences(tree, path);
    for (const seen of hasClue ? await read() : ((await ifReadable(read)) ?? [])) {
      const use =
        seen.alias && !isWanted(seen.repository) ? { ...seen, repository: seen.alias } : seen;
      if (!isWanted(use.repository)) continue;
      isNamed ||= !!use.ignoreReason;
      skipped ??= use.skipReason ? `${path}:${use.line}: ${use.skipReason}` : undefined;
      if (!use.ignoreReason && !use.skipReason)
        found.push(...imageTagReference(use, path, upstream));
    }
  }
  if (found.length > 0 || isNamed) return found;
  const where = within ? `in ${within.join(", ")}` : "in the repository";
  throw new Refusal(
    "target-unmatched",
    `No file ${where} names the image ${glob} with a version or a digest; correct the \`image\` target.${skipped ? ` ${skipped}.` : ""}`,
  );
}

export function imageTagReference(
  use: ImageReference,
  file: string,
  upstream: Upstream,
): Reference[] {
  const { repository, tag, hasDigest, line } = use;
  const isVersion = (named: string): boolean => !!upstream.readVersion(named);
  const comment = namingComment(use, isVersion);
  const named = tag ?? comment?.text ?? use.namedTag;
  const version = named === undefined ? undefined : upstream.readVersion(fromRegistryTag(named));
  // A tag such as `latest` or `stable` is a choice not to follow versions.
  if (named !== undefined && !version) return [];
  return [
    {
      file,
      line,
      version,
      sharedWith: use.sharedWith,
      isAdvisory: use.inComment || tag === undefined,
      image: repository,
      digest: hasDigest ? (use.inComment ? "quoted" : "held") : undefined,
      digestIn: (text) =>
        digestAmong(
          use.edits(named ?? "", "sha256:0").map(({ start, end }) => text.slice(start, end)),
        ),
      async rewrite({ release, formatLike }) {
        const next = toRegistryTag(formatLike(version));
        const digest = await upstream.confirmImage(release, repository, next, hasDigest);
        const { digestEnd = use.end } = use;
        const comments = [comment, namingComment({ ...use, end: digestEnd }, isVersion)];
        const renamed = comments.flatMap((own) =>
          own?.isOwn ? [{ start: own.start, end: own.end, text: next }] : [],
        );
        return { edits: [...use.edits(next, digest ?? ""), ...renamed] };
      },
    },
  ];
}
