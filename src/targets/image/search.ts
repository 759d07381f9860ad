import { isUtf8 } from "node:buffer";
import { ifReadable } from "../../model/finding.ts";
import { once, perObject } from "../../model/memo.ts";
import { type FileTree, perTree, type TreeFile } from "../../model/tree.ts";
import { pathMatcher } from "../../text/glob.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import { WordIndex } from "../../text/word-index.ts";
import { imageReferences, mayNameImages } from "./references.ts";
import { overridesValues, unedited } from "./value-files.ts";

/** Up to so many targets, it is quicker for each to go through every file than to index them. */
const MAX_UNINDEXED = 20;

/**
 * The files that hold `clue`, a piece of an image's name, or that may give that image a tag without
 * naming it. They are among the `given` ones, and `within` those globs.
 */
export async function filesToSearch(
  tree: FileTree,
  clue: string,
  within: string[] | undefined,
  given: readonly string[] | undefined,
): Promise<{ path: string; hasClue: boolean }[]> {
  const paths = given
    ? given.filter((path) => !within || within.includes(path) || pathMatcher(within)(path))
    : within && pathsIn(tree, within);
  const files = paths ? await readSearched(tree, paths) : await (await passOver(tree))(clue);
  const [narrow, wide] = [Buffer.from(clue), Buffer.from(clue, "utf16le")];
  return files.flatMap(({ path, bytes, mayBeWide, isOverride }) => {
    const hasClue = bytes.includes(narrow) || (mayBeWide && bytes.includes(wide));
    return hasClue || isOverride ? { path, hasClue } : [];
  });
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

const listed = perObject((paths: readonly string[]) => new Set(paths));

interface Searched {
  path: string;
  bytes: Buffer;
  /** It may be UTF-16, which is refused by name if it holds the image. */
  mayBeWide: boolean;
  /** It may give a tag to an image that another file names. */
  isOverride: boolean;
}

/** What does not depend on the image is kept. */
const searchedIn = perTree(() => new WeakMap<TreeFile, Searched>());
const searchable = perObject((paths: readonly string[]) => paths.filter(mayNameImages));

async function readSearched(tree: FileTree, paths: readonly string[]): Promise<Searched[]> {
  const known = searchedIn(unedited(tree));
  const files: Searched[] = [];
  for (const path of searchable(paths)) {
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

/** Gives the files that are worth a look for a clue. */
type Pass = (clue: string) => Promise<Searched[]>;

const underWay = new WeakMap<FileTree, Promise<Pass>>();

/** Targets that ask at once share one pass. It is not kept, since a draft may then change. */
function passOver(tree: FileTree): Promise<Pass> {
  const pass = underWay.get(tree) ?? readPass(tree).finally(() => underWay.delete(tree));
  underWay.set(tree, pass);
  return pass;
}

async function readPass(tree: FileTree): Promise<Pass> {
  const files = await readSearched(tree, tree.paths());
  const index = once(() => indexOf(tree, files));
  let targets = 0;
  return async (clue) => {
    targets += 1;
    if (targets <= MAX_UNINDEXED || !/^[\w.-]+$/.test(clue)) return files;
    return (await index()).holding(clue).flatMap((at) => files[at] ?? []);
  };
}

async function indexOf(tree: FileTree, files: readonly Searched[]): Promise<WordIndex> {
  const index = new WordIndex();
  for (const { path, bytes, mayBeWide, isOverride } of files) {
    const text = bytes.toString("latin1");
    const uses = isOverride ? await ifReadable(() => imageReferences(tree, path)) : [];
    const names = uses?.map(({ repository, alias }) => `${repository} ${alias}`) ?? [];
    index.add([mayBeWide ? text.replaceAll("\0", "") : text, ...names].join(" "));
  }
  return index;
}
