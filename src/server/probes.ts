import { setTimeout as sleep } from "node:timers/promises";
import type { Queue } from "../queue/queue.ts";
import { type Health, QUEUE_PATIENCE_MS } from "./health.ts";
import type { Metrics } from "./metrics.ts";

export interface Probed {
  queue: Pick<Queue, "backlog">;
  health: Pick<Health, "check" | "missed">;
  metrics: Metrics;
}

/** Answers those who watch the server. GitHub is not asked: its outage is no reason to restart. */
export async function probe(
  path: string,
  { queue, health, metrics }: Probed,
): Promise<{ status: number; type?: string; body?: string }> {
  if (path === "/healthz") return { status: 200, body: "ok\n" };
  if (path === "/readyz") {
    const problem = await health.check();
    return { status: problem ? 503 : 200, body: `${problem ?? "ok"}\n` };
  }
  if (path !== "/metrics") return { status: 404 };
  const backlog = await Promise.race([
    queue.backlog().catch(() => Number.NaN),
    sleep(QUEUE_PATIENCE_MS, Number.NaN, { ref: false }),
  ]);
  return { status: 200, type: metrics.contentType, body: await metrics.text(backlog) };
}
