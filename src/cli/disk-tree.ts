import { type Dirent, lstatSync, readdirSync, readFileSync, type Stats } from "node:fs";
import { resolve } from "node:path";
import {
  type FileTree,
  foldersAbove,
  linkRefusal,
  MAX_FILE_BYTES,
  sizeRefusal,
  type TreeFile,
} from "../model/tree.ts";

const PASSED_OVER = new Set([".git", "node_modules"]);
/** Where a run keeps files while it writes. The name has the run's process and host. */
export const STAGING_FOLDER = /^\.chartwright-(\d+)-\w*@([\w.-]*)$/;

/** A folder as a file tree. Each file is read once. */
export class DiskTree implements FileTree {
  readonly #files = new Map<string, Promise<TreeFile | undefined>>();
  readonly #folders = new Map<string, Stats | Dirent | undefined>();
  #paths: string[] | undefined;
  /** The symbolic links that `paths` passed over. */
  readonly links: string[] = [];

  /** `unlisted` is the absolute path of a folder whose files are not the repository's. */
  constructor(
    readonly root: string,
    private readonly unlisted?: string,
  ) {}

  paths(): readonly string[] {
    this.#paths ??= this.#list("", []).sort();
    return this.#paths;
  }

  read(path: string): Promise<TreeFile | undefined> {
    const file = this.#files.get(path) ?? new Promise((resolve) => resolve(this.load(path)));
    this.#files.set(path, file);
    return file;
  }

  #list(folder: string, files: string[]): string[] {
    if (folder && this.unlisted && resolve(this.root, folder) === this.unlisted) return files;
    const entries = readdirSync(`${this.root}/${folder}`, { withFileTypes: true });
    // A submodule or a nested clone is another repository.
    if (folder && entries.some(({ name }) => name === ".git")) return files;
    for (const entry of entries) {
      const path = folder + entry.name;
      if (PASSED_OVER.has(entry.name) || (!folder && STAGING_FOLDER.test(entry.name))) continue;
      if (entry.isFile()) files.push(path);
      else if (entry.isSymbolicLink()) this.links.push(path);
      else if (entry.isDirectory()) {
        this.#folders.set(path, entry);
        this.#list(`${path}/`, files);
      }
    }
    return files;
  }

  /** Reads past what `read` remembers. */
  load(path: string): TreeFile | undefined {
    for (const folder of foldersAbove(path).slice(0, -1).reverse()) {
      if (!this.#folders.has(folder)) this.#folders.set(folder, this.#stat(folder));
      const entry = this.#folders.get(folder);
      if (entry?.isSymbolicLink()) throw linkRefusal(folder, path);
      if (!entry?.isDirectory()) return undefined;
    }
    const stats = this.#stat(path);
    if (stats?.isSymbolicLink()) throw linkRefusal(path, path);
    if (!stats?.isFile()) return undefined;
    if (stats.size > MAX_FILE_BYTES) throw sizeRefusal(path);
    return { bytes: readFileSync(`${this.root}/${path}`), executable: (stats.mode & 0o100) !== 0 };
  }

  #stat(path: string): Stats | undefined {
    return lstatSync(`${this.root}/${path}`, { throwIfNoEntry: false });
  }
}
