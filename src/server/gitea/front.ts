import { createHmac, timingSafeEqual } from "node:crypto";
import { pino } from "pino";
import { TokenRefused, tokenApi } from "../../forge/gitea/api.ts";
import { giteaIdentity } from "../../forge/gitea/forge.ts";
import type { Identity } from "../../git/credentials.ts";
import { messageOf } from "../../model/finding.ts";
import type { CacheStore } from "../cache-store.ts";
import type { ForgeFront } from "../forge-front.ts";
import { GuardedHttp } from "../guarded-http.ts";
import type { GiteaSettings } from "../settings.ts";
import { takeDelivery } from "./events.ts";

export const GITEA_WEBHOOK_PATH = "/api/gitea/webhooks";

export async function giteaFront(settings: GiteaSettings, caches: CacheStore): Promise<ForgeFront> {
  const log = pino({
    name: "chartwright",
    level: settings.LOG_LEVEL,
    formatters: { level: (level) => ({ level }) },
  });
  const token = async (): Promise<string> => settings.GITEA_TOKEN;
  const { giteaHttp } = new GuardedHttp(settings, caches);
  let known: Identity | undefined;
  const botUser = async (): Promise<Identity> =>
    (known ??= await giteaIdentity(tokenApi(settings.GITEA_URL, giteaHttp.apart(), token)));
  // A wrong token is told now. An outage is no reason not to start.
  await botUser().catch((error) => {
    if (error instanceof TokenRefused) throw error;
    log.warn({ cause: messageOf(error) }, "GITEA_URL does not answer");
  });
  return {
    log,
    // One token serves for all, and Gitea has no rate limit.
    tokens: {
      appToken: token,
      token,
      botUser,
      wait: async () => {},
      pause: async (_account, delayMs) => ({ message: "Gitea asks for a pause", delayMs }),
    },
    webhooks: (queue, bot) => ({
      path: GITEA_WEBHOOK_PATH,
      headers: { id: "x-gitea-delivery", name: "x-gitea-event", signature: "x-gitea-signature" },
      async verify(payload, signature) {
        const own = createHmac("sha256", settings.WEBHOOK_SECRET).update(payload).digest();
        const given = Buffer.from(signature, "hex");
        return given.length === own.length && timingSafeEqual(given, own);
      },
      receive: ({ name, payload }) => takeDelivery(name, JSON.parse(payload), queue, bot),
    }),
  };
}
