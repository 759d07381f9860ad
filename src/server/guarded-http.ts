import { AddressGuard, hostsOfForge } from "../net/address-guard.ts";
import { Http } from "../net/http.ts";
import type { CacheStore } from "./cache-store.ts";
import type { JobSettings } from "./settings.ts";
import { httpMemory } from "./shared-cache.ts";

/** The server's ways onto the network, each kept from addresses that it has no business with. */
export class GuardedHttp {
  /** For the hosts that a config names. */
  readonly http: Http;
  /** For requests that we make to GitHub as GitHub, wherever it is. */
  readonly githubHttp: Http;
  /** The same for the operator's Gitea. */
  readonly giteaHttp: Http;

  constructor(
    readonly settings: JobSettings,
    caches: CacheStore,
  ) {
    const http = new Http({ timeoutMs: settings.CHARTWRIGHT_HTTP_TIMEOUT }, httpMemory(caches));
    const allowed = settings.CHARTWRIGHT_ALLOWED_HOSTS;
    const reaching = (url: string | undefined): Http =>
      http.behind(new AddressGuard([...allowed, ...(url ? hostsOfForge(url) : [])])).apart();
    this.http = http.behind(new AddressGuard(allowed));
    this.githubHttp = reaching(settings.apiUrl);
    this.giteaHttp = reaching(settings.GITEA_URL);
  }
}
