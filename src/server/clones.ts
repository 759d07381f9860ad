import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { once } from "../model/memo.ts";
import type { JobSettings } from "./settings.ts";

const BLOCK_BYTES = 512;
const DISCARDED = "discarded-";

export function clonesFolder({ CHARTWRIGHT_DATA }: JobSettings): string {
  return join(CHARTWRIGHT_DATA, "clones");
}

/** A rehearsal runs beside its repository's other jobs, and so has a clone of its own. */
export function cloneName({
  kind,
  installation,
  id,
}: {
  kind: string;
  installation: number;
  id: number;
}): string {
  return `${installation}-${id}${kind === "rehearse" ? "-rehearsal" : ""}`;
}

/** Keeps the folder of clones within its room, by deleting those that have been idle longest. */
export class Clones {
  /** Sizes, in the order of last use. */
  readonly #sizes = new Map<string, number>();
  readonly #users = new Map<string, number>();

  constructor(
    private readonly root: string,
    private readonly maxBytes: number,
  ) {}

  /** No clone is deleted while it is in use. */
  async using<Value>(name: string, work: () => Promise<Value>): Promise<Value> {
    await this.#takeStock();
    this.#users.set(name, (this.#users.get(name) ?? 0) + 1);
    try {
      return await work();
    } finally {
      const size = await sizeOnDisk(join(this.root, name));
      const others = (this.#users.get(name) ?? 1) - 1;
      if (others > 0) this.#users.set(name, others);
      else this.#users.delete(name);
      this.#sizes.delete(name);
      if (size > 0) this.#sizes.set(name, size);
      await this.#trim();
    }
  }

  discard(name: string): Promise<void> {
    this.#sizes.delete(name);
    return rm(join(this.root, name), { recursive: true, force: true, maxRetries: 3 });
  }

  readonly #takeStock = once(async () => {
    for (const name of await readdir(this.root).catch(() => [])) {
      const folder = join(this.root, name);
      if (name.startsWith(DISCARDED)) await rm(folder, { recursive: true, force: true });
      else this.#sizes.set(name, await sizeOnDisk(folder));
    }
  });

  async #trim(): Promise<void> {
    let total = [...this.#sizes.values()].reduce((sum, size) => sum + size, 0);
    for (const [name, size] of this.#sizes) {
      if (total <= this.maxBytes) return;
      if (this.#users.has(name)) continue;
      total -= size;
      this.#sizes.delete(name);
      // Moved aside at once, so that a job which starts now never finds half a clone.
      const [folder, aside] = [join(this.root, name), join(this.root, DISCARDED + randomUUID())];
      if (existsSync(folder)) renameSync(folder, aside);
      await rm(aside, { recursive: true, force: true });
    }
  }
}

/** Files may vanish meanwhile, as git packs them. */
export async function sizeOnDisk(folder: string): Promise<number> {
  const paths = await readdir(folder, { recursive: true }).catch(() => []);
  const found = await Promise.all(paths.map((path) => stat(join(folder, path)).catch(() => {})));
  return found.reduce((sum, entry) => sum + (entry?.blocks ?? 0) * BLOCK_BYTES, 0);
}
