import type { CacheStore } from "./cache-store.ts";
import { giteaServices } from "./gitea/services.ts";
import { AppClients } from "./github/clients.ts";
import { AppInstallations } from "./github/installations.ts";
import { UpstreamClients } from "./github/upstream-clients.ts";
import { GuardedHttp } from "./guarded-http.ts";
import type { SharedHost } from "./job-host.ts";
import type { ForgeServices } from "./job-services.ts";
import type { JobSettings } from "./settings.ts";

/** Those of the forge that the operator has chosen, for each job. */
export function forgeServices(
  settings: JobSettings,
  caches: CacheStore,
): (host: SharedHost) => ForgeServices {
  if (settings.forge === "gitea") {
    const clients = new GuardedHttp(settings, caches);
    return (host) => giteaServices(clients, settings.GITEA_URL, host);
  }
  const clients = new AppClients(settings, caches);
  return (host) => ({
    installations: new AppInstallations(clients, host),
    upstreams: new UpstreamClients(clients, host),
  });
}
