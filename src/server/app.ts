import { once } from "node:events";
import type { Server } from "node:http";
import { memoryDiscoveryCache } from "../bot/repo/discovery-cache.ts";
import { memoryReviewCache } from "../bot/repo/review-cache.ts";
import type { CommentId } from "../forge/issues.ts";
import { messageOf, Refusal } from "../model/finding.ts";
import { Caches } from "./cache-store.ts";
import { Clones, clonesFolder } from "./clones.ts";
import { DeliveryTrace } from "./delivery-trace.ts";
import { forgeServices } from "./forge-services.ts";
import { giteaFront } from "./gitea/front.ts";
import { githubFront } from "./github/front.ts";
import { Health } from "./health.ts";
import type { JobRunner, SharedHost } from "./job-host.ts";
import type { Installations } from "./job-services.ts";
import { jobName, type RepositoryJob } from "./jobs.ts";
import { Metrics } from "./metrics.ts";
import type { ProcessSetup } from "./processes/job-process.ts";
import { ProcessPool } from "./processes/pool.ts";
import { rehearsalSetup } from "./rehearsal-job.ts";
import { localRunner } from "./runner.ts";
import type { Settings } from "./settings.ts";
import { openStorage } from "./storage.ts";
import { webhookServer } from "./webhook-server.ts";
import { Worker } from "./worker.ts";

/** Kubernetes waits 30 s before it kills. */
const GRACE_MS = 10_000;

export interface RunningApp {
  port: number;
  /** How much work is running, due or about to be tried again. */
  backlog(): Promise<number>;
  /** Stops taking deliveries, and gives the running jobs some time to end. */
  close(): Promise<void>;
}

/**
 * `processes` is where the settings came from, for the processes that do the repositories' work.
 * Without it, as in most tests, all work is done in this process with no limit on memory or time.
 */
export async function startApp(
  settings: Settings,
  processes?: Pick<ProcessSetup, "env" | "cwd">,
): Promise<RunningApp> {
  // Missing programs are told now, and not on each pull request.
  if (settings.CHARTWRIGHT_REHEARSE) rehearsalSetup(settings);
  const caches = new Caches();
  const local = localRunner(settings, caches.open());
  const front = await (settings.forge === "gitea"
    ? giteaFront(settings, caches.open())
    : githubFront(settings, caches.open()));
  const { log, tokens } = front;
  const { queue, factStore } = await openStorage(settings, (error) =>
    log.error({ cause: messageOf(error) }, "The queue failed"),
  );
  const shared: SharedHost = {
    queue,
    factStore,
    tokens,
    caches: caches.open(),
    reviews: memoryReviewCache(),
    discoveries: memoryDiscoveryCache(),
  };
  const pool = processes && new ProcessPool(settings, { ...processes, shared, caches });
  const runner: JobRunner = (job, turn, host) =>
    (pool && ("id" in job || job.kind === "poll") ? pool.run : local)(job, turn, host);
  const health = new Health({
    folder: settings.CHARTWRIGHT_DATA,
    factStore,
    log,
    async start(): Promise<void> {
      await queue.add([jobName({ kind: "recover" }), jobName({ kind: "sweep" })]);
      await queue.add([jobName({ kind: "poll" })], settings.CHARTWRIGHT_POLL_INTERVAL);
    },
  });
  const [trace, metrics] = [new DeliveryTrace(), new Metrics()];
  const clones = new Clones(clonesFolder(settings), settings.CHARTWRIGHT_CLONES_MB * 1e6);
  const worker = new Worker(runner, { shared, settings, clones, health, trace, log });
  const servicesFor = forgeServices(settings, caches.open());
  const reactions = new Set<Promise<unknown>>();
  const webhooks = front.webhooks(trace.intake(queue), {
    login: async ({ installation, id }) => (await tokens.botUser(installation, id)).login,
    acknowledge(job, comment): void {
      const { installations } = servicesFor(shared);
      // If this fails, the job reacts in its turn.
      const reaction = Promise.allSettled([acknowledge(installations, job, comment)]);
      reactions.add(reaction);
      void reaction.then(() => reactions.delete(reaction));
    },
  });
  const server = webhookServer({ webhooks, trace, log }, { queue, health, metrics });
  let port: number;
  try {
    await health.start();
    port = await listenOn(server, settings);
  } catch (error) {
    await Promise.allSettled([health.close(), queue.close()]);
    throw error;
  }
  queue.work(metrics.counting((job, attempt) => worker.handle(job, attempt)));
  log.info({ port }, "Listening for webhooks");
  return {
    port,
    backlog: async () => (await queue.backlog()) + reactions.size,
    async close(): Promise<void> {
      const grace = setTimeout(() => pool?.close(), GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      await Promise.all([...reactions, health.close()]);
      await queue.close().finally(() => {
        clearTimeout(grace);
        return pool?.close();
      });
    },
  };
}

/** Reacts to a comment without waiting for its job's turn. */
async function acknowledge(
  installations: Installations,
  { installation, id }: RepositoryJob,
  comment: CommentId,
): Promise<void> {
  await (await installations.connect(installation, id))?.forge.issues.acknowledge(comment);
}

export async function listenOn(
  server: Server,
  { HOST, PORT }: Pick<Settings, "HOST" | "PORT">,
): Promise<number> {
  try {
    await once(server.listen(PORT, HOST), "listening");
  } catch (error) {
    const reason = `Port ${PORT} cannot be used (${messageOf(error)}); set PORT to another.`;
    throw new Refusal("port-unusable", reason);
  }
  const address = server.address();
  return typeof address === "object" && address ? address.port : PORT;
}
