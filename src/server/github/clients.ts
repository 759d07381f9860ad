import type { Octokit } from "octokit";
import { createClient } from "../../forge/github/client.ts";
import type { RateLimit } from "../../forge/github/request.ts";
import { AddressGuard, hostsOfGitHub } from "../../net/address-guard.ts";
import { Http } from "../../net/http.ts";
import type { CacheStore } from "../cache-store.ts";
import type { RateAccount, TokenHost, TokenScope } from "../job-host.ts";
import type { JobSettings } from "../settings.ts";
import { httpMemory } from "../shared-cache.ts";

/** The App's ways onto the network, each kept from addresses that it has no business with. */
export class AppClients {
  /** For the hosts that a config names. */
  readonly http: Http;
  /** For requests that we make to GitHub as GitHub, wherever it is. */
  readonly githubHttp: Http;

  constructor(
    readonly settings: JobSettings,
    caches: CacheStore,
  ) {
    const http = new Http({ timeoutMs: settings.CHARTWRIGHT_HTTP_TIMEOUT }, httpMemory(caches));
    const allowed = settings.CHARTWRIGHT_ALLOWED_HOSTS;
    this.http = http.behind(new AddressGuard(allowed));
    this.githubHttp = http
      .behind(new AddressGuard([...allowed, ...hostsOfGitHub(settings.apiUrl)]))
      .apart();
  }

  asApp(tokens: TokenHost): Octokit {
    return createClient({
      apiUrl: this.settings.apiUrl,
      http: this.githubHttp,
      token: () => tokens.appToken(),
      rateLimiter: rateLimitOf(tokens, "app"),
    });
  }

  asInstallation(tokens: TokenHost, installation: number, scope: TokenScope): Octokit {
    return createClient({
      apiUrl: this.settings.apiUrl,
      http: this.githubHttp.apart(),
      token: (fresh) => tokens.token(installation, scope, fresh),
      rateLimiter: rateLimitOf(tokens, installation),
    });
  }
}

export function rateLimitOf(tokens: TokenHost, account: RateAccount): RateLimit {
  return {
    wait: (isWrite) => tokens.wait(account, isWrite),
    pause: (delayMs) => tokens.pause(account, delayMs),
  };
}
