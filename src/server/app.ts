import { once } from "node:events";
import type { Server } from "node:http";
import { Probot } from "probot";
import { memoryReviewCache } from "../bot/repo/review-cache.ts";
import { Templates } from "../messages/templates.ts";
import { messageOf, Refusal } from "../model/finding.ts";
import { Http } from "../net/http.ts";
import { DeliveryTrace } from "./delivery-trace.ts";
import { listen } from "./github/events.ts";
import { Installations } from "./github/installations.ts";
import { JOBS } from "./jobs.ts";
import { Metrics } from "./metrics.ts";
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
  const probot = await new Probot({
    appId: settings.APP_ID,
    privateKey: settings.PRIVATE_KEY,
    secret: settings.WEBHOOK_SECRET,
    baseUrl: settings.apiUrl,
    logLevel: settings.LOG_LEVEL,
    logFormat: "json",
    logLevelInString: true,
  }).ready();
  const { log } = probot;
  const { queue, factStore } = await openStorage(settings, (error) =>
    log.error({ cause: messageOf(error) }, "The queue failed"),
  );
  const http = new Http({ cacheBytes: CACHE_BYTES });
  const installations = new Installations(probot, settings, http, factStore);
  const reviews = memoryReviewCache();
  const [trace, metrics] = [new DeliveryTrace(), new Metrics()];
  const worker = new Worker({
    trace,
    reviews,
    settings,
    queue,
    factStore,
    installations,
    templates,
    log,
  });
  const reactions = new Set<Promise<unknown>>();
  listen(probot, trace.intake(queue), (job, comment) => {
    // If this fails, the job reacts in its turn.
    const reaction = Promise.allSettled([worker.acknowledge(job, comment)]);
    reactions.add(reaction);
    void reaction.then(() => reactions.delete(reaction));
  });
  const server = webhookServer(probot, trace, { queue, metrics });
  const port = await listenOn(server, settings).catch(async (error) => {
    await queue.close();
    throw error;
  });
  await queue.add([JOBS.recover, JOBS.sweep]);
  await queue.add([JOBS.poll], settings.CHARTWRIGHT_POLL_INTERVAL);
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
