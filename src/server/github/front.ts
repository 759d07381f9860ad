import { Probot } from "probot";
import type { CacheStore } from "../cache-store.ts";
import type { ForgeFront } from "../forge-front.ts";
import type { GitHubSettings } from "../settings.ts";
import { AppClients } from "./clients.ts";
import { listen } from "./events.ts";
import { AppTokens } from "./tokens.ts";

export const WEBHOOK_PATH = "/api/github/webhooks";

export async function githubFront(
  settings: GitHubSettings,
  caches: CacheStore,
): Promise<ForgeFront> {
  const probot = await new Probot({
    appId: settings.APP_ID,
    privateKey: settings.PRIVATE_KEY,
    secret: settings.WEBHOOK_SECRET,
    baseUrl: settings.apiUrl,
    logLevel: settings.LOG_LEVEL,
    logFormat: "json",
    logLevelInString: true,
  }).ready();
  return {
    log: probot.log,
    tokens: new AppTokens(probot, new AppClients(settings, caches)),
    webhooks(queue, bot) {
      listen(probot, queue, Number(settings.APP_ID), bot);
      return {
        path: WEBHOOK_PATH,
        headers: {
          id: "x-github-delivery",
          name: "x-github-event",
          signature: "x-hub-signature-256",
        },
        verify: (payload, signature) => probot.webhooks.verify(payload, signature),
        receive: (delivery) => probot.webhooks.verifyAndReceive(delivery),
      };
    },
  };
}
