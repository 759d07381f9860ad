import { applyEdits, type Edit } from "../text/edits.ts";
import type { FileChange } from "./plan.ts";
import { type FileTree, readText, type TreeFile } from "./tree.ts";

/** A tree with changes laid over it in memory. */
export class Draft implements FileTree {
  readonly #written = new Map<string, TreeFile | undefined>();
  #paths: readonly string[] | undefined;
  #snapshot: Draft | undefined;

  constructor(readonly base: FileTree) {}

  paths(): readonly string[] {
    this.#paths ??= [...new Set([...this.base.paths(), ...this.#written.keys()])]
      .filter((path) => !this.#written.has(path) || this.#written.get(path))
      .sort();
    return this.#paths;
  }

  async read(path: string): Promise<TreeFile | undefined> {
    return this.#written.has(path) ? this.#written.get(path) : this.base.read(path);
  }

  hides(path: string): boolean {
    return this.base.hides?.(path) ?? false;
  }

  /** The tree as it is now, which later writes leave alone. */
  snapshot(): FileTree {
    if (!this.#snapshot) {
      this.#snapshot = new Draft(this.base);
      for (const [path, file] of this.#written) this.#snapshot.#written.set(path, file);
    }
    return this.#snapshot;
  }

  /** Writes a file, or with none removes it. Returns whether that changed anything. */
  async put(path: string, file: TreeFile | undefined): Promise<boolean> {
    const old = await this.read(path);
    if (sameFile(old, file) || this.hides(path)) return false;
    this.#snapshot = undefined;
    this.#written.set(path, file);
    if (!old || !file) this.#paths = undefined;
    return true;
  }

  async write(path: string, text: string): Promise<boolean> {
    const executable = (await this.read(path))?.executable ?? false;
    return this.put(path, { bytes: Buffer.from(text), executable });
  }

  async edit(path: string, edits: readonly Edit[]): Promise<boolean> {
    return (
      edits.length > 0 && this.write(path, applyEdits(await readText(this, path), edits, path))
    );
  }

  async changes(): Promise<FileChange[]> {
    const changes: FileChange[] = [];
    for (const path of [...this.#written.keys()].sort()) {
      const [before, after] = [await this.base.read(path), this.#written.get(path)];
      if (!sameFile(before, after)) changes.push({ path, before, after });
    }
    return changes;
  }
}

export function sameFile(a: TreeFile | undefined, b: TreeFile | undefined): boolean {
  return a && b ? a.executable === b.executable && a.bytes.equals(b.bytes) : a === b;
}
