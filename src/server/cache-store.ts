import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";

const MIB = 1024 * 1024;
const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
/** A job that hangs with a claim keeps others waiting no longer than a silent host would. */
const CLAIM_PATIENCE_MS = 2 * MINUTE_MS;

export const CACHES = {
  /** Upstreams' lists, names and flags. */
  answers: { maxSize: 16 * MIB, ttl: MINUTE_MS },
  /** Their charts and source files. */
  files: { maxSize: 32 * MIB, ttl: MINUTE_MS },
  /** An asset is found only by its id, which is asked for anew. A paced fan-out takes hours. */
  assets: { maxSize: 32 * MIB, ttl: DAY_MS },
  /** What hardly ever changes: whether a repository is archived, and what a chart says of itself. */
  daily: { maxSize: 5 * MIB, ttl: DAY_MS },
  /** HTTP answers that can be asked for conditionally. */
  responses: { maxSize: 64 * MIB },
  silences: { maxSize: MIB },
};

export type CacheName = keyof typeof CACHES;

/** Bytes that jobs leave for each other, in whichever process they run. */
export interface CacheStore {
  get(cache: CacheName, key: string): Promise<Buffer | undefined>;
  /** As `get`, after waiting for a caller that loads it. One who gets nothing must call `set`. */
  claim(cache: CacheName, key: string): Promise<Buffer | undefined>;
  /** With no bytes, what was kept goes. */
  set(cache: CacheName, key: string, bytes: Buffer | undefined): Promise<void>;
}

/** The server's caches. It never parses what they hold, so their size costs its event loop nothing. */
export class Caches {
  readonly #caches = new Map<CacheName, LRUCache<string, Buffer>>();
  readonly #claims = new Map<string, { owner?: AbortSignal; released: AbortController }>();

  /** A caller's way in. Its claims are given up when `gone` is aborted. */
  open(gone?: AbortSignal): CacheStore {
    gone?.addEventListener("abort", () => {
      for (const [id, { owner }] of this.#claims) if (owner === gone) this.#release(id);
    });
    return {
      get: async (cache, key) => this.#cache(cache).get(key),
      claim: async (cache, key): Promise<Buffer | undefined> => {
        const id = `${cache} ${key}`;
        const signal = this.#claims.get(id)?.released.signal;
        if (signal) await sleep(CLAIM_PATIENCE_MS, undefined, { signal }).catch(() => {});
        const bytes = this.#cache(cache).get(key);
        if (!bytes && !gone?.aborted && !this.#claims.has(id)) this.#claim(id, gone);
        return bytes;
      },
      set: async (cache, key, bytes): Promise<void> => {
        this.#cache(cache).set(key, bytes);
        this.#release(`${cache} ${key}`);
      },
    };
  }

  #claim(id: string, owner: AbortSignal | undefined): void {
    const released = new AbortController();
    setMaxListeners(0, released.signal);
    this.#claims.set(id, { owner, released });
  }

  #release(id: string): void {
    this.#claims.get(id)?.released.abort();
    this.#claims.delete(id);
  }

  #cache(name: CacheName): LRUCache<string, Buffer> {
    const sizeCalculation = (bytes: Buffer, key: string): number => bytes.length + key.length + 256;
    const cache =
      this.#caches.get(name) ??
      new LRUCache<string, Buffer>({ ...CACHES[name], sizeCalculation, ttlAutopurge: true });
    this.#caches.set(name, cache);
    return cache;
  }
}
