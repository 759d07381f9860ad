import { posix } from "node:path";
import {
  changesFolder,
  type Package,
  packageFile,
  readPackage,
} from "../../charts/package-file.ts";
import { Refusal } from "../../model/finding.ts";
import { memo } from "../../model/memo.ts";
import { type FileTree, isWithin, type TreeFile } from "../../model/tree.ts";
import type { PreparedPackage } from "./changes.ts";

export type Prepare = (folder: string) => Promise<PreparedPackage>;

const CHANGE = /^(?:(?:overlay|exclude)\/(.+)|patch\/(.+)\.patch)$/;

/** A tree in which each package's chart stands patched. Its upstream is fetched at the first read. */
export class PatchedTree implements FileTree {
  /** The paths of the charts that were read, by their packages. */
  readonly #opened = new Map<Package, string[]>();
  /** The packages whose charts are not committed, once they are known. */
  #remote: Package[] = [];
  #wasListed = false;

  constructor(
    private readonly tree: FileTree,
    private readonly folders: readonly string[],
    private readonly prepare: Prepare,
  ) {}

  /** A chart that is not fetched yet shows the files that it must have, or that are changed. */
  paths(): readonly string[] {
    this.#wasListed = true;
    let paths = this.tree.paths();
    for (const found of this.#remote) {
      const nameOf = (path: string): string | undefined => changedBy(path, found);
      const names = this.#opened.get(found) ?? [
        "values.yaml",
        ...paths.flatMap((path) => nameOf(path) ?? []),
      ];
      paths = [
        ...paths.filter((path) => !isWithin(path, found.chart) && !nameOf(path)),
        ...new Set(
          names.map((name) => posix.join(found.chart, name)).filter((path) => !this.hides(path)),
        ),
      ];
    }
    return paths.toSorted();
  }

  async read(path: string): Promise<TreeFile | undefined> {
    const found = this.hides(path) ? undefined : await this.#packageOf(path);
    if (!found) return this.tree.read(path);
    const bytes = (await this.#open(found)).files.get(posix.relative(found.chart, path));
    return bytes && { bytes, executable: false };
  }

  hides(path: string): boolean {
    return this.tree.hides?.(path) ?? false;
  }

  /** A search that has reached into a chart, or found nothing, is run again with all files listed. */
  async search<Found>(find: (tree: FileTree) => Promise<Found>): Promise<Found> {
    const all = await Promise.all(this.folders.map((folder) => this.#package(folder)));
    this.#remote = all.filter((found) => found !== undefined);
    try {
      const found = await find(this);
      if (!this.#wasListed || this.#opened.size === 0) return found;
    } catch (error) {
      const isUnmatched = error instanceof Refusal && error.rule === "target-unmatched";
      if (!this.#wasListed || !isUnmatched) throw error;
      for (const found of this.#remote) await this.#open(found);
    }
    return find(this);
  }

  /** The files of the repository to put or remove, so that `path` comes to hold `file`. */
  async stored(
    path: string,
    file: TreeFile | undefined,
  ): Promise<Map<string, TreeFile | undefined>> {
    const found = await this.#packageOf(path);
    if (!found) return new Map([[path, file]]);
    const [prepared, name] = [await this.#open(found), posix.relative(found.chart, path)];
    return prepared.record(name, prepared.original.files.get(name), file?.bytes);
  }

  readonly #package = memo(async (folder): Promise<Package | undefined> => {
    if (!(await this.tree.read(packageFile(folder)))) return undefined;
    const found = await readPackage(this.tree, folder);
    return found.isLocal ? undefined : found;
  });

  async #packageOf(path: string): Promise<Package | undefined> {
    for (const folder of this.folders.filter((own) => isWithin(path, own))) {
      const found = await this.#package(folder);
      if (found && isWithin(path, found.chart)) return found;
    }
    return undefined;
  }

  async #open(found: Package): Promise<PreparedPackage> {
    const prepared = await this.prepare(found.folder);
    if (!this.#opened.has(found)) this.#opened.set(found, [...prepared.files.keys()]);
    return prepared;
  }
}

/** The file of the package's chart that a patch, an exclusion or an overlay is named for. */
function changedBy(path: string, { folder }: Package): string | undefined {
  const changes = changesFolder(folder);
  const match = isWithin(path, changes) ? CHANGE.exec(posix.relative(changes, path)) : undefined;
  return match?.[1] ?? match?.[2];
}
