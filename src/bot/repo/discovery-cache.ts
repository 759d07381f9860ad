import { deserialize, serialize } from "node:v8";
import { LRUCache } from "lru-cache";
import type { Confirm } from "../../discover/confirm.ts";
import type { Discovered } from "../../discover/resolution.ts";

const MIB = 1024 * 1024;
/** A guess that was ruled out may yet get the held release. */
const VERDICT_LIFE_MS = 24 * 3_600_000;

/** How a guess turned out. */
export interface Verdict {
  confirmed: Awaited<ReturnType<Confirm>>;
}

/** What discovery has found in a tree, and which of its guesses held. */
export interface DiscoveryCache {
  get(key: string): Promise<Discovered | undefined>;
  set(key: string, discovered: Discovered): Promise<void>;
  getVerdict(key: string): Promise<Verdict | undefined>;
  setVerdict(key: string, verdict: Verdict): Promise<void>;
}

export function memoryDiscoveryCache(): DiscoveryCache {
  // Kept as bytes, since a string that was cut from a file keeps the whole file alive.
  const trees = new LRUCache<string, Buffer>({
    maxSize: 32 * MIB,
    sizeCalculation: ({ length }) => length + 256,
  });
  const verdicts = new LRUCache<string, Verdict>({ max: 20_000, ttl: VERDICT_LIFE_MS });
  return {
    async get(key) {
      const bytes = trees.get(key);
      return bytes && deserialize(bytes);
    },
    set: async (key, discovered) => void trees.set(key, serialize(discovered)),
    getVerdict: async (key) => verdicts.get(key),
    setVerdict: async (key, verdict) => void verdicts.set(key, verdict),
  };
}
