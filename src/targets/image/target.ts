import { isUtf8 } from "node:buffer";
import { ifReadable, Refusal } from "../../model/finding.ts";
import {
  digestAmong,
  fromRegistryTag,
  fullRepository,
  isRepository,
  toRegistryTag,
} from "../../model/image.ts";
import { oneOrMany, parsedString, repositoryPath, section } from "../../model/schema.ts";
import { type FileTree, perTree, type TreeFile } from "../../model/tree.ts";
import { nameMatcher, pathMatcher } from "../../text/glob.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import type { Reference, TargetContext, TargetKind } from "../target.ts";
import { namingComment } from "./comments.ts";
import type { ImageReference } from "./reference.ts";
import { imageReferences, mayNameImages } from "./references.ts";
import { overridesValues, unedited } from "./value-files.ts";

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
  const [narrow, wide] = [Buffer.from(clue), Buffer.from(clue, "utf16le")];
  const paths = given
    ? given.filter((path) => !within || within.includes(path) || pathMatcher(within)(path))
    : within && pathsIn(tree, within);
  const files = await (paths ? readSearched(tree, paths) : allSearched(tree));
  for (const { path, bytes, mayBeWide, isOverride } of files) {
    const hasClue = bytes.includes(narrow) || (mayBeWide && bytes.includes(wide));
    if (!hasClue && !isOverride) continue;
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

/** Values that are laid over a chart's need not name the image that they give a tag. */
async function mayGiveTag(tree: FileTree, path: string, bytes: Buffer): Promise<boolean> {
  const isApplication =
    bytes.includes("argoproj.io/") && bytes.includes("path:") && bytes.includes("tag");
  return (
    isApplication ||
    (/tag|version|digest/i.test(bytes.toString("latin1")) &&
      !isTemplatePath(path) &&
      (await overridesValues(tree, path)))
  );
}

/** Files that are named outright need no pass over the tree. */
function pathsIn(tree: FileTree, globs: string[]): readonly string[] {
  const known = listed(tree.paths());
  return globs.every((glob) => known.has(glob))
    ? [...new Set(globs)].sort()
    : tree.paths().filter(pathMatcher(globs));
}

const sets = new WeakMap<readonly string[], ReadonlySet<string>>();

function listed(paths: readonly string[]): ReadonlySet<string> {
  const set = sets.get(paths) ?? new Set(paths);
  sets.set(paths, set);
  return set;
}

interface Searched {
  path: string;
  bytes: Buffer;
  /** It may be UTF-16, which is refused by name if it holds the image. */
  mayBeWide: boolean;
  /** It may give a tag to an image that another file names. */
  isOverride: boolean;
}

/** Each image target goes through every file, so what does not depend on the image is kept. */
const searchedIn = perTree(() => new WeakMap<TreeFile, Searched>());
const searchable = new WeakMap<readonly string[], string[]>();

async function readSearched(tree: FileTree, paths: readonly string[]): Promise<Searched[]> {
  const known = searchedIn(unedited(tree));
  const wanted = searchable.get(paths) ?? paths.filter(mayNameImages);
  searchable.set(paths, wanted);
  const files: Searched[] = [];
  for (const path of wanted) {
    const file = await tree.read(path);
    if (!file) continue;
    const [{ bytes }, kept] = [file, known.get(file)];
    const searched =
      kept?.path === path
        ? kept
        : {
            path,
            bytes,
            mayBeWide: !isUtf8(bytes),
            isOverride: await mayGiveTag(tree, path, bytes),
          };
    known.set(file, searched);
    files.push(searched);
  }
  return files;
}

const underWay = new WeakMap<FileTree, Promise<Searched[]>>();

/** Targets that ask at once share one pass. It is not kept, since a draft may then change. */
function allSearched(tree: FileTree): Promise<Searched[]> {
  const pass =
    underWay.get(tree) ?? readSearched(tree, tree.paths()).finally(() => underWay.delete(tree));
  underWay.set(tree, pass);
  return pass;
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
