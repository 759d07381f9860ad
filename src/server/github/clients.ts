import type { Octokit } from "octokit";
import { createClient } from "../../forge/github/client.ts";
import type { RateLimit } from "../../forge/github/request.ts";
import { GuardedHttp } from "../guarded-http.ts";
import type { RateAccount, TokenHost, TokenScope } from "../job-host.ts";

/** The App's clients for GitHub's API. */
export class AppClients extends GuardedHttp {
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
