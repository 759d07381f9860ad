import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { shortDigest } from "../bot/repo/markers.ts";
import type { FactStore } from "../queue/fact-store.ts";
import type { Queue } from "../queue/queue.ts";
import type { Settings } from "./settings.ts";

/** Opens the queue and the fact store, and loads only the driver that they need. */
export async function openStorage(
  settings: Settings,
  onError: (error: unknown) => void,
): Promise<{ queue: Queue; factStore: FactStore }> {
  const { REDIS_URL, CHARTWRIGHT_DATA: folder, CHARTWRIGHT_RETRY_DELAY: firstRetryMs } = settings;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (REDIS_URL) {
    const { openRedis } = await import("../queue/redis.ts");
    const takeoverMs = settings.CHARTWRIGHT_TAKEOVER_DELAY;
    const name =
      settings.forge === "gitea" ? `gitea-${shortDigest(settings.GITEA_URL)}` : settings.APP_ID;
    return openRedis(REDIS_URL, { name, firstRetryMs, takeoverMs, onError });
  }
  const { EmbeddedQueue } = await import("../queue/embedded.ts");
  const queue = new EmbeddedQueue(join(folder, "queue.db"), firstRetryMs, onError);
  return { queue, factStore: queue };
}
