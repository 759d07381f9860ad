import { setTimeout as sleep } from "node:timers/promises";
import type { Octokit } from "octokit";
import { unlessStatus } from "../../forge/github/client.ts";
import type { JobServices } from "../job-services.ts";
import { type Job, jobName } from "../jobs.ts";

/** Among replicas a delivery can be missed though none starts. */
const INTERVAL_MS = 5 * 60_000;
/** GitHub lists a delivery some time after it made it. */
const OVERLAP_MS = 15 * 60_000;
/** GitHub repeats no older delivery. */
const WINDOW_MS = 3 * 24 * 3_600_000;
/** All other events only say "look again", as each start and the daily sweep do. */
const IRREPLACEABLE = [
  "issue_comment",
  "pull_request_review",
  "pull_request_review_comment",
  "pull_request",
  "release",
];
/** So that a long outage's worth does not hold up a shutdown. */
const BATCH = 20;
const TOPIC = "recovered";

interface Missed {
  id: number | bigint;
  tries: number;
}

/** Has GitHub send again the deliveries that no server acknowledged. */
export async function recoverDeliveries(
  { host, settings }: JobServices,
  job: Job,
  app: Octokit,
): Promise<void> {
  const { queue, factStore } = host;
  const { CHARTWRIGHT_RETRY_DELAY: firstRetryMs, CHARTWRIGHT_WRITE_INTERVAL: intervalMs } =
    settings;
  const name = jobName(job);
  await queue.add([name], INTERVAL_MS);
  const started = Date.now();
  const [last] = await factStore.byTopic(TOPIC);
  const since = Math.max(Number(last?.data ?? 0) - OVERLAP_MS, started - WINDOW_MS);
  const missed = await missedSince(app, since);
  let count = 0;
  for (const { id } of missed) {
    if (count === BATCH) break;
    // An id is an int64, which Octokit's types for this route do not take.
    const request = app.request(`POST /app/hook/deliveries/${id}/attempts`);
    if (await unlessStatus([400, 404, 422], request)) count += 1;
    await sleep(intervalMs);
  }
  if (count < BATCH) await factStore.replace(name, [{ topic: TOPIC, data: `${started}` }]);
  // Just after a start, a load balancer may not yet send anything our way.
  const fewest = missed[0]?.tries ?? Infinity;
  await queue.add([name], Math.min(firstRetryMs * 2 ** fewest, INTERVAL_MS));
  if (count > 0) await host.own.log("info", { count }, "Asked for missed deliveries");
}

/** Those tried least come first, and then the oldest. The tries of a delivery share a GUID. */
async function missedSince(app: Octokit, since: number): Promise<Missed[]> {
  const missed = new Map<string, Missed>();
  const taken = new Set<string>();
  const pages = app.paginate.iterator(app.rest.apps.listWebhookDeliveries, { per_page: 100 });
  for await (const { data } of pages) {
    const recent = data.filter(({ delivered_at }) => Date.parse(delivered_at) >= since);
    for (const { id, guid, event, status_code: status } of recent) {
      if (!IRREPLACEABLE.includes(event)) continue;
      if (status >= 200 && status < 300) taken.add(guid);
      else missed.set(guid, { id, tries: (missed.get(guid)?.tries ?? 0) + 1 });
    }
    if (recent.length < data.length) break;
  }
  return [...missed]
    .flatMap(([guid, delivery]) => (taken.has(guid) ? [] : delivery))
    .reverse()
    .sort((a, b) => a.tries - b.tries);
}
