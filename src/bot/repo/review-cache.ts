import { LRUCache } from "lru-cache";
import type { ChangeReview } from "../../review/repository/review.ts";

const CACHE_CHARACTERS = 8_000_000;

/** Rendering is slow, so a review is kept while its two trees stay the same. */
export interface ReviewCache {
  get(key: string): Promise<ChangeReview | undefined>;
  set(key: string, review: ChangeReview): Promise<void>;
}

export function memoryReviewCache(): ReviewCache {
  const known = new LRUCache<string, ChangeReview>({
    maxSize: CACHE_CHARACTERS,
    sizeCalculation: (review) => JSON.stringify(review).length,
  });
  return {
    get: async (key) => known.get(key),
    set: async (key, review) => void known.set(key, review),
  };
}
