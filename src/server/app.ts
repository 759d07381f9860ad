import { once } from "node:events";
import type { Server } from "node:http";
import { Probot } from "probot";
import { memoryDiscoveryCache } from "../bot/repo/discovery-cache.ts";
import { memoryReviewCache } from "../bot/repo/review-cache.ts";
import type { CommentId } from "../forge/issues.ts";
import { messageOf, Refusal } from "../model/finding.ts";
import { Caches } from "./cache-store.ts";
import { Clones, clonesFolder } from "./clones.ts";
import { DeliveryTrace } from "./delivery-trace.ts";
import { AppClients } from "./github/clients.ts";
import { listen } from "./github/events.ts";
import { Installations } from "./github/installations.ts";
import { AppTokens } from "./github/tokens.ts";
import { Health } from "./health.ts";
import type { JobRunner, SharedHost } from "./job-host.ts";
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
  const clients = new AppClients(settings, caches.open());
  const local = localRunner(clients);
  const probot = await startProbot(settings);
  const { log } = probot;
  const { queue, factStore } = await openStorage(settings, (error) =>
    log.error({ cause: messageOf(error) }, "The queue failed"),
  );
  const tokens = new AppTokens(probot, clients);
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
  const installations = new Installations(clients, { tokens, factStore });
  const reactions = new Set<Promise<unknown>>();
  listen(probot, trace.intake(queue), Number(settings.APP_ID), {
    login: async ({ installation, id }) => (await tokens.botUser(installation, id)).login,
    acknowledge(job, comment): void {
      // If this fails, the job reacts in its turn.
      const reaction = Promise.allSettled([acknowledge(installations, job, comment)]);
      reactions.add(reaction);
      void reaction.then(() => reactions.delete(reaction));
    },
  });
  const server = webhookServer(probot, trace, { queue, health, metrics });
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

function startProbot(settings: Settings): Promise<Probot> {
  return new Probot({
    appId: settings.APP_ID,
    privateKey: settings.PRIVATE_KEY,
    secret: settings.WEBHOOK_SECRET,
    baseUrl: settings.apiUrl,
    logLevel: settings.LOG_LEVEL,
    logFormat: "json",
    logLevelInString: true,
  }).ready();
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
