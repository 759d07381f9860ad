import { posix } from "node:path";
import { pathMatcher } from "../text/glob.ts";
import { decode } from "../text/lines.ts";
import { YamlFile } from "../text/yaml/file.ts";
import { Refusal } from "./finding.ts";
import { perObject } from "./memo.ts";

export interface TreeFile {
  bytes: Buffer;
  executable: boolean;
}

/** The files of a repository, by their paths from its root. */
export interface FileTree {
  /** Regular files only, in order. */
  paths(): readonly string[];
  /** Refuses a path that is, or goes through, a symbolic link. */
  read(path: string): Promise<TreeFile | undefined>;
  /** Whether the config's `ignore` covers a path, which is then never written either. */
  hides?(path: string): boolean;
}

export const MAX_FILE_BYTES = 100 * 1024 * 1024;

/** The path in its one spelling, unless it leaves the root or enters `.git`. */
export function insidePath(path: string): string | undefined {
  const normal = posix.normalize(path).replace(/(?<=.)\/$/, "");
  const leaves = posix.isAbsolute(normal) || /^[a-z]:|\\|\p{Cc}/iu.test(normal);
  return leaves || /(^|\/)(\.\.|\.git)(\/|$)/i.test(normal) ? undefined : normal;
}

/** The folders above a path, nearest first, ending with `.`. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1))
    folders.push(path.slice(0, end));
  if (path !== ".") folders.push(".");
  return folders;
}

export function isWithin(path: string, folder: string): boolean {
  return folder === "." || path.startsWith(`${folder}/`);
}

/** As `posix.join`, which is slow, and needed only for a folder such as `.` or `charts/`. */
export function fileIn(folder: string, name: string): string {
  return /(^|\/)\.{0,2}(\/|$)/.test(folder) ? posix.join(folder, name) : `${folder}/${name}`;
}

/** A path from one of the `foldersAbove` it. `posix.relative` would resolve both first. */
export function pathWithin(path: string, folder: string): string {
  return folder === "." ? path : path.slice(folder.length + 1);
}

export function linkRefusal(link: string, file: string): Refusal {
  const reason = `${link} is a symbolic link, which could lead out of the repository and is never followed; name the real file.`;
  return new Refusal("path-unsafe", reason, { file });
}

export function sizeRefusal(file: string): Refusal {
  return new Refusal("too-large", "is larger than 100 MiB, the most that is read.", { file });
}

export function memoryTree(files: ReadonlyMap<string, TreeFile>): FileTree {
  const paths = [...files.keys()].sort();
  return { paths: () => paths, read: async (path) => files.get(path) };
}

export function withoutPaths(tree: FileTree, globs: readonly string[]): FileTree {
  if (globs.length === 0) return tree;
  const hidden = pathMatcher(globs);
  let paths: string[] | undefined;
  return {
    paths: () => (paths ??= tree.paths().filter((path) => !hidden(path))),
    read: async (path) => (hidden(path) ? undefined : tree.read(path)),
    hides: hidden,
  };
}

export async function requireFile(tree: FileTree, path: string): Promise<TreeFile> {
  const file = await tree.read(path);
  if (file) return file;
  const reason = "there is no such file, or `ignore` hides it; correct the path in the config.";
  throw new Refusal("target-unmatched", reason, { file: path });
}

const parsed = new WeakMap<TreeFile, YamlFile>();

export async function readText(tree: FileTree, path: string): Promise<string> {
  const file = await requireFile(tree, path);
  return parsed.get(file)?.text ?? decode(file.bytes, path);
}

export async function readYaml(tree: FileTree, path: string): Promise<YamlFile> {
  const file = await requireFile(tree, path);
  const known = parsed.get(file);
  if (known?.path === path) return known;
  const yaml = new YamlFile(path, decode(file.bytes, path));
  parsed.set(file, yaml);
  return yaml;
}

/** Works a thing out once for each tree. So a draft must not be edited between two calls. */
export function perTree<Value>(work: (tree: FileTree) => Value): (tree: FileTree) => Value {
  return perObject(work);
}

/** Workflows, and our own config: what a forge reads, and no target edits unasked. */
export function isForgeFile(path: string): boolean {
  return /^\.(github|gitea|forgejo)\//.test(path);
}
