import { Redis } from "ioredis";
import { messageOf, Refusal } from "../model/finding.ts";
import { type BullOptions, BullQueue } from "./bull.ts";
import type { FactStore } from "./fact-store.ts";
import type { Queue } from "./queue.ts";
import { RedisFactStore } from "./redis-fact-store.ts";

/** In every key, so that releases which store things differently never read each other's. */
const FORMAT = 1;
/** GitHub waits 10 s for the answer to a delivery. */
const COMMAND_TIMEOUT_MS = 5000;

/** `name` keeps Apps apart that share a Redis. */
export async function openRedis(
  url: string,
  { name, ...options }: Omit<BullOptions, "prefix"> & { name: string },
): Promise<{ queue: Queue; factStore: FactStore }> {
  const redis = new Redis(url, {
    lazyConnect: true,
    maxRetriesPerRequest: 1,
    commandTimeout: COMMAND_TIMEOUT_MS,
  });
  // The promise says only that the connection is closed; the event says why.
  let cause: unknown;
  redis.on("error", (error) => {
    cause = error;
  });
  try {
    await redis.connect();
  } catch (error) {
    redis.disconnect();
    const reason = `Redis at ${new URL(url).host} cannot be used (${messageOf(cause ?? error)})`;
    throw new Refusal("queue-unusable", `${reason}; start it, or correct REDIS_URL.`);
  }
  redis.on("error", options.onError);
  const prefix = `chartwright:v${FORMAT}:${name}`;
  return {
    queue: new BullQueue(redis, { ...options, prefix }),
    factStore: new RedisFactStore(redis, prefix),
  };
}
