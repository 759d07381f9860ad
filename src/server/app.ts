import { once } from "node:events";
import type { Server } from "node:http";
import { Probot } from "probot";
import { memoryDiscoveryCache } from "../bot/repo/discovery-cache.ts";
import { memoryReviewCache } from "../bot/repo/review-cache.ts";
import type { CommentId } from "../forge/issues.ts";
import { Templates } from "../messages/templates.ts";
import { messageOf, Refusal } from "../model/finding.ts";
import { Http } from "../net/http.ts";
import { Clones, clonesFolder } from "./clones.ts";
import { DeliveryTrace } from "./delivery-trace.ts";
import { AppClients } from "./github/clients.ts";
import { listen } from "./github/events.ts";
import { Installations } from "./github/installations.ts";
import { AppTokens } from "./github/tokens.ts";
import { UpstreamClients } from "./github/upstream-clients.ts";
import { jobName, type RepositoryJob } from "./jobs.ts";
import { Metrics } from "./metrics.ts";
import { rehearsalSetup } from "./rehearsal-job.ts";
import { localRunner } from "./runner.ts";
import type { Settings } from "./settings.ts";
import { openStorage } from "./storage.ts";
import { webhookServer } from "./webhook-server.ts";
import { Worker } from "./worker.ts";

const CACHE_BYTES = 64 * 1024 * 1024;

export interface RunningApp {
  port: number;
  /** How much work is running, due or about to be tried again. */
  backlog(): Promise<number>;
  /** Stops taking deliveries, and waits for the running jobs. */
  close(): Promise<void>;
}

export async function startApp(settings: Settings): Promise<RunningApp> {
  const templates = new Templates(settings.CHARTWRIGHT_TEMPLATES);
  // Missing programs are told now, and not on each pull request.
  if (settings.CHARTWRIGHT_REHEARSE) rehearsalSetup(settings);
  const probot = await startProbot(settings);
  const { log } = probot;
  const { queue, factStore } = await openStorage(settings, (error) =>
    log.error({ cause: messageOf(error) }, "The queue failed"),
  );
  const clients = new AppClients(
    settings,
    new Http({ timeoutMs: settings.CHARTWRIGHT_HTTP_TIMEOUT, cacheBytes: CACHE_BYTES }),
  );
  const tokens = new AppTokens(probot, clients);
  const upstreams = new UpstreamClients(clients, tokens, factStore);
  const [trace, metrics] = [new DeliveryTrace(), new Metrics()];
  const worker = new Worker(localRunner(clients, templates), {
    queue,
    factStore,
    tokens,
    reviews: memoryReviewCache(),
    discoveries: memoryDiscoveryCache(),
    upstreams: async (follower, use) => upstreams.open(follower, use),
    clones: new Clones(clonesFolder(settings), settings.CHARTWRIGHT_CLONES_MB * 1e6),
    trace,
    log,
  });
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
  const server = webhookServer(probot, trace, { queue, metrics });
  const port = await listenOn(server, settings).catch(async (error) => {
    await queue.close();
    throw error;
  });
  await queue.add([jobName({ kind: "recover" }), jobName({ kind: "sweep" })]);
  await queue.add([jobName({ kind: "poll" })], settings.CHARTWRIGHT_POLL_INTERVAL);
  queue.work(metrics.counting((job, attempt) => worker.handle(job, attempt)));
  log.info({ port }, "Listening for webhooks");
  return {
    port,
    backlog: async () => (await queue.backlog()) + reactions.size,
    async close(): Promise<void> {
      await new Promise((resolve) => server.close(resolve));
      await Promise.all(reactions);
      await queue.close();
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
