import { memo } from "../model/memo.ts";
import {
  type FileTree,
  foldersAbove,
  linkRefusal,
  MAX_FILE_BYTES,
  sizeRefusal,
  type TreeFile,
} from "../model/tree.ts";
import type { ObjectReader } from "./objects.ts";

const FILE = "100";
const LINK = "120000";

/** The files of a commit, read straight from git's objects: no checkout can alter their bytes. */
export class GitTree implements FileTree {
  readonly #entries = new Map<string, { mode: string; id: string; size: number }>();
  readonly #paths: string[];

  /** `listing` is what `git ls-tree -r -l -z` printed. */
  constructor(
    listing: string,
    private readonly objects: ObjectReader,
  ) {
    for (const [, mode = "", id = "", size, path = ""] of listing.matchAll(
      /(\d+) \w+ (\w+) +(\d+|-)\t([^\0]*)\0/g,
    )) {
      this.#entries.set(path, { mode, id, size: Number(size) });
    }
    this.#paths = [...this.#entries]
      .flatMap(([path, { mode }]) => (mode.startsWith(FILE) ? [path] : []))
      .sort();
  }

  paths(): readonly string[] {
    return this.#paths;
  }

  /** The symbolic links and submodules, which `paths` leaves out. */
  links(): string[] {
    return [...this.#entries].flatMap(([path, { mode }]) => (mode.startsWith(FILE) ? [] : path));
  }

  blobAt(path: string): string | undefined {
    return this.#entries.get(path)?.id;
  }

  /** The paths at which the other tree has something else, or nothing. */
  differences(other: GitTree): string[] {
    const state = (tree: GitTree, path: string): string =>
      `${tree.#entries.get(path)?.mode} ${tree.#entries.get(path)?.id}`;
    return [...new Set([...this.#entries.keys(), ...other.#entries.keys()])].filter(
      (path) => state(this, path) !== state(other, path),
    );
  }

  readonly read = memo(async (path): Promise<TreeFile | undefined> => {
    const link = [path, ...foldersAbove(path)].find(
      (part) => this.#entries.get(part)?.mode === LINK,
    );
    if (link) throw linkRefusal(link, path);
    const entry = this.#entries.get(path);
    if (!entry?.mode.startsWith(FILE)) return undefined;
    if (entry.size > MAX_FILE_BYTES) throw sizeRefusal(path);
    const object = await this.objects.read(entry.id);
    return object && { bytes: object.bytes, executable: entry.mode === "100755" };
  });
}
