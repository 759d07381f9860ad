import { setTimeout as sleep } from "node:timers/promises";
import type { Queue } from "../queue/queue.ts";
import type { Metrics } from "./metrics.ts";

/** A Redis client holds a command for as long as its server is away. */
const PATIENCE_MS = 2000;

export interface Probed {
  queue: Pick<Queue, "backlog">;
  metrics: Metrics;
}

/** Answers those who watch the server. GitHub is not asked: its outage is no reason to restart. */
export async function probe(
  path: string,
  { queue, metrics }: Probed,
): Promise<{ status: number; type?: string; body?: string }> {
  if (path === "/healthz") return { status: 200, body: "ok\n" };
  if (path !== "/readyz" && path !== "/metrics") return { status: 404 };
  const backlog = await Promise.race([
    queue.backlog().catch(() => Number.NaN),
    sleep(PATIENCE_MS, Number.NaN, { ref: false }),
  ]);
  if (path === "/metrics")
    return { status: 200, type: metrics.contentType, body: await metrics.text(backlog) };
  return Number.isNaN(backlog)
    ? { status: 503, body: "The queue does not answer.\n" }
    : { status: 200, body: "ok\n" };
}
