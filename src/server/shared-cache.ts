import { deserialize, serialize } from "node:v8";
import type { HttpMemory } from "../net/http.ts";
import { CACHES, type CacheName, type CacheStore } from "./cache-store.ts";

/** Plain values of one type, in one of the server's caches. */
export class SharedCache<Value> {
  constructor(
    private readonly store: CacheStore,
    private readonly name: CacheName,
    private readonly prefix = "",
  ) {}

  async get(key: string): Promise<Value | undefined> {
    const bytes = await this.store.get(this.name, this.prefix + key);
    return bytes && deserialize(bytes);
  }

  set(key: string, value: Value | undefined): Promise<void> {
    const bytes = value === undefined ? undefined : serialize(value);
    const fits = bytes && bytes.length < CACHES[this.name].maxSize;
    return this.store.set(this.name, this.prefix + key, fits ? bytes : undefined);
  }

  /** Loads once for all who ask. An absence or a failure is never passed on: it may be the asker's alone. */
  async load(
    key: string,
    load: () => Promise<Value>,
    fits: (kept: Value) => boolean | Promise<boolean> = () => true,
  ): Promise<Value> {
    const bytes = await this.store.claim(this.name, this.prefix + key);
    const kept: Value | undefined = bytes && deserialize(bytes);
    if (kept !== undefined && (await fits(kept))) return kept;
    let loaded: Value | undefined;
    try {
      loaded = await load();
      return loaded;
    } finally {
      await this.set(key, loaded);
    }
  }
}

export function httpMemory(store: CacheStore): HttpMemory {
  return {
    responses: new SharedCache(store, "responses"),
    silences: new SharedCache(store, "silences"),
  };
}
