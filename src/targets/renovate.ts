import { ifReadable } from "../model/finding.ts";
import { digestAmong, fromRegistryTag, lastPart, toRegistryTag } from "../model/image.ts";
import { describeOrigin, originId, sourceOf } from "../model/origin.ts";
import { readTag } from "../model/read-tag.ts";
import { repositoryPath, section } from "../model/schema.ts";
import { type FileTree, readText } from "../model/tree.ts";
import type { Edit } from "../text/edits.ts";
import { asGlob, pathMatcher } from "../text/glob.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import { formatScalar } from "../text/yaml/splice.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import { isYamlPath } from "./image/references.ts";
import { type CommentedVersion, commentedVersions, mayHaveComments } from "./renovate-comments.ts";
import {
  type Discovery,
  ENCRYPTED,
  type Reference,
  type Rewrite,
  type RewriteInput,
  type TargetKind,
  unmatched,
} from "./target.ts";

export const renovate: TargetKind = {
  key: "renovate",
  schema: section({ renovate: repositoryPath }).transform(({ renovate: glob }) => ({
    label: `renovate ${glob}`,
    async references({ tree, upstream, files = tree.paths() }): Promise<Reference[]> {
      const found: Reference[] = [];
      for (const file of files.filter(pathMatcher(glob))) {
        for (const comment of await commentsIn(tree, file, upstream.giteaUrl)) {
          if (
            comment.origin &&
            originId(comment.origin) === originId(upstream.origin) &&
            !comment.skipReason
          )
            found.push(referenceOf(file, await readText(tree, file), comment, upstream));
        }
      }
      if (found.length > 0) return found;
      throw unmatched(
        glob,
        `has no version whose \`# renovate:\` comment names ${sourceOf(upstream.origin)}.`,
      );
    },
  })),
  discover: discoverComments,
};

async function commentsIn(
  tree: FileTree,
  file: string,
  giteaUrl: string | undefined,
): Promise<CommentedVersion[]> {
  const hasAny = mayHaveComments(file) && (await tree.read(file))?.bytes.includes("renovate:");
  return hasAny ? commentedVersions(await readText(tree, file), giteaUrl) : [];
}

async function discoverComments(tree: FileTree, giteaUrl?: string): Promise<Discovery[]> {
  const found: Discovery[] = [];
  for (const file of tree.paths().filter(mayHaveComments)) {
    const comments = (await ifReadable(() => commentsIn(tree, file, giteaUrl))) ?? [];
    const isEncrypted = comments.length > 0 && isSopsEncrypted(await readText(tree, file));
    for (const { origin, tag, line, held, digest, skipReason } of comments) {
      const reasons = [
        skipReason,
        isEncrypted && ENCRYPTED,
        digest && origin?.kind !== "oci" && "it has a digest, but its comment names no image",
      ];
      found.push({
        name: lastPart(origin ? describeOrigin(origin) : file),
        origin,
        tag: tag ?? readTag(held).pattern,
        update: { renovate: asGlob(file) },
        file,
        line,
        held,
        skipReason: reasons.find((reason) => reason) || undefined,
      });
    }
  }
  return found;
}

function referenceOf(
  file: string,
  text: string,
  { line, held, spans, digest }: CommentedVersion,
  upstream: Upstream,
): Reference {
  const { origin } = upstream;
  const version = upstream.readVersion(fromRegistryTag(held));
  const rewrite = async ({ release, formatLike }: RewriteInput): Promise<Rewrite> => {
    const edits = spans.map(({ start, end }): Edit => {
      const next = formatLike(upstream.readVersion(fromRegistryTag(text.slice(start, end))));
      const isWholeValue =
        isYamlPath(file) &&
        text[start - 1] === " " &&
        /^[ \t]*(#|\r?\n|$)/.test(text.slice(end, end + 200));
      return { start, end, text: isWholeValue ? formatScalar(next) : next };
    });
    if (!digest) return { edits };
    const tag = toRegistryTag(formatLike(version));
    const next = await upstream.confirmImage(release, origin.repository, tag, true);
    return { edits: [...edits, { ...digest, text: next ?? "" }] };
  };
  if (!digest || origin.kind !== "oci") return { file, line, version, rewrite };
  const digestIn = (): string | undefined => digestAmong([text.slice(digest.start, digest.end)]);
  return { file, line, version, digest: "held", digestIn, rewrite };
}
