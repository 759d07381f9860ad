import { isUtf8 } from "node:buffer";
import { discoverImages } from "../../discover/images.ts";
import { Refusal } from "../../model/finding.ts";
import { fromRegistryTag, fullRepository, isRepository, toRegistryTag } from "../../model/image.ts";
import { oneOrMany, parsedString, repositoryPath, section } from "../../model/schema.ts";
import type { FileTree } from "../../model/tree.ts";
import type { Edit } from "../../text/edits.ts";
import { nameMatcher, pathMatcher } from "../../text/glob.ts";
import { lineEnd, lineStart } from "../../text/lines.ts";
import { escapeRegExp } from "../../text/pattern.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import type { Reference, TargetContext, TargetKind } from "../target.ts";
import { type ImageReference, imageReferences, mayNameImages } from "./references.ts";

const repositoryGlob = parsedString(
  (glob) => (isRepository(glob.replace(/[*?{},]/g, "x")) ? glob : undefined),
  "an image's repository with no tag, such as ghcr.io/acme/owl",
);

export const image: TargetKind = {
  key: "image",
  schema: section({ image: repositoryGlob, in: oneOrMany(repositoryPath).optional() }).transform(
    (entry) => ({
      label: `image ${entry.image}`,
      references: (context) => references(entry.image, entry.in, context),
    }),
  ),
  discover: discoverImages,
};

async function references(
  glob: string,
  within: string[] | undefined,
  { tree, upstream }: TargetContext,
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
  const [narrow, wide] = [Buffer.from(clue), Buffer.from(clue, "utf16le")];
  const files = within ? await readSearched(tree, pathMatcher(within)) : await allSearched(tree);
  for (const { path, bytes, mayBeWide } of files) {
    if (!bytes.includes(narrow) && !(mayBeWide && bytes.includes(wide))) continue;
    for (const use of await imageReferences(tree, path)) {
      if (isWanted(use.repository)) found.push(...referenceOf(use, path, upstream));
    }
  }
  if (found.length > 0) return found;
  const where = within ? `in ${within.join(", ")}` : "in the repository";
  throw new Refusal(
    "target-unmatched",
    `No file ${where} names the image ${glob} with a version or a digest; correct the \`image\` target.`,
  );
}

interface Searched {
  path: string;
  bytes: Buffer;
  /** It may be UTF-16, which is refused by name if it holds the image. */
  mayBeWide: boolean;
}

async function readSearched(
  tree: FileTree,
  isWithin: (path: string) => boolean,
): Promise<Searched[]> {
  const files: Searched[] = [];
  for (const path of tree.paths().filter(isWithin).filter(mayNameImages)) {
    const bytes = (await tree.read(path))?.bytes;
    if (bytes) files.push({ path, bytes, mayBeWide: !isUtf8(bytes) });
  }
  return files;
}

const underWay = new WeakMap<FileTree, Promise<Searched[]>>();

/** Targets that ask at once share one pass. It is not kept, since a draft may then change. */
function allSearched(tree: FileTree): Promise<Searched[]> {
  const pass =
    underWay.get(tree) ?? readSearched(tree, () => true).finally(() => underWay.delete(tree));
  underWay.set(tree, pass);
  return pass;
}

function referenceOf(use: ImageReference, file: string, upstream: Upstream): Reference[] {
  const { repository, tag, hasDigest, line } = use;
  const comment = namingComment(use, upstream);
  const named = tag ?? comment?.text;
  const version = named === undefined ? undefined : upstream.readVersion(fromRegistryTag(named));
  // A tag such as `latest` or `stable` is a choice not to follow versions.
  if (named !== undefined && !version) return [];
  return [
    {
      file,
      line,
      version,
      isAdvisory: use.inComment || tag === undefined,
      async rewrite({ release, formatLike }) {
        const next = toRegistryTag(formatLike(version));
        const digest = await upstream.confirmImage(release, repository, next, hasDigest);
        const { digestEnd = use.end } = use;
        const comments = [comment, namingComment({ ...use, end: digestEnd }, upstream)];
        const renamed = comments.flatMap((own) =>
          own?.isOwn ? [{ start: own.start, end: own.end, text: next }] : [],
        );
        return { edits: [...use.edits(next, digest ?? ""), ...renamed] };
      },
    },
  ];
}

/**
 * The tag as a comment names it: after the reference or, for a bare digest, on the line above.
 * A whole reference in a comment is not our own to edit, since it is a reference in itself.
 */
function namingComment(
  use: ImageReference,
  upstream: Upstream,
): (Edit & { isOwn: boolean }) | undefined {
  const { text, end, tag, repository } = use;
  if (use.inComment) return undefined;
  const find = (
    from: number,
    to: number,
    form: RegExp,
    isOwn: boolean,
  ): (Edit & { isOwn: boolean }) | undefined => {
    const match = form.exec(text.slice(from, Math.min(to, from + 500)));
    const named = match?.[1];
    if (!named || !upstream.readVersion(named)) return undefined;
    const stop = from + match.index + match[0].length;
    return { start: stop - named.length, end: stop, text: named, isOwn };
  };
  const after = [end, lineEnd(text, end)] as const;
  if (tag)
    return find(
      ...after,
      new RegExp(String.raw`\s#(?:.*?[\s=(])?(${escapeRegExp(tag)})(?![\w@+-]|\.\w)`),
      true,
    );
  const start = lineStart(text, end);
  const above = [lineStart(text, Math.max(start - 1, 0)), start] as const;
  const bare = String.raw`#\s*(?:--\s*)?(?:(?:tag|version)\s*[:=]?\s*)?(v\d[\w.-]*|\d+\.[\w.-]*\w)`;
  const whole = new RegExp(
    String.raw`#.*\b${escapeRegExp(repository.split("/").at(-1) ?? "")}:(\w[\w.-]*\w)`,
  );
  return (
    find(...after, new RegExp(String.raw`\s${bare}`), true) ??
    find(...after, whole, false) ??
    find(...above, new RegExp(String.raw`^\s*${bare}(?=\s*$)`), true) ??
    find(...above, whole, false)
  );
}
