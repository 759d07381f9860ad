import { LRUCache } from "lru-cache";
import type { Octokit } from "octokit";
import type { Probot } from "probot";
import * as z from "zod";
import { githubIdentity } from "../../forge/github/forge.ts";
import { RateLimiter } from "../../forge/github/rate-limiter.ts";
import type { Pause } from "../../forge/github/request.ts";
import type { Identity } from "../../git/credentials.ts";
import type { RateAccount, TokenHost, TokenScope } from "../job-host.ts";
import { ownScope } from "./access.ts";
import type { AppClients } from "./clients.ts";

/** GitHub's tokens last an hour. */
const TOKEN_LIFE_MS = 50 * 60_000;

/** Makes and keeps the App's tokens, and the rate limits that they spend. */
export class AppTokens implements TokenHost {
  readonly #tokens = new LRUCache<string, string>({ max: 5000, ttl: TOKEN_LIFE_MS });
  readonly #limiters = new LRUCache<RateAccount, RateLimiter>({ max: 5000 });
  readonly #app: Octokit;
  #botUser: Identity | undefined;

  constructor(
    private readonly probot: Probot,
    private readonly clients: AppClients,
  ) {
    this.#app = clients.asApp(this);
  }

  async appToken(): Promise<string> {
    const signed = await (await this.probot.auth()).auth({ type: "app" });
    return z.object({ token: z.string() }).parse(signed).token;
  }

  async token(installation_id: number, scope: TokenScope, fresh = false): Promise<string> {
    const key = JSON.stringify([installation_id, scope]);
    const known = fresh ? undefined : this.#tokens.get(key);
    if (known) return known;
    const { data } = await this.#app.rest.apps.createInstallationAccessToken({
      installation_id,
      ...scope,
    });
    this.#tokens.set(key, data.token);
    return data.token;
  }

  async botUser(installation: number, id: number): Promise<Identity> {
    if (this.#botUser) return this.#botUser;
    const username = `${(await this.#app.rest.apps.getAuthenticated()).data?.slug}[bot]`;
    const { users } = this.clients.asInstallation(this, installation, ownScope(id)).rest;
    const { data } = await users.getByUsername({ username });
    this.#botUser = githubIdentity(this.clients.settings.apiUrl, username, data.id);
    return this.#botUser;
  }

  wait(account: RateAccount, isWrite: boolean): Promise<void> {
    return this.#limiter(account).wait(isWrite);
  }

  async pause(account: RateAccount, pauseMs: number): Promise<Pause> {
    const { message, delayMs } = this.#limiter(account).pause(pauseMs);
    return { message, delayMs };
  }

  #limiter(account: RateAccount): RateLimiter {
    const intervalMs = account === "app" ? 0 : this.clients.settings.CHARTWRIGHT_WRITE_INTERVAL;
    const limiter = this.#limiters.get(account) ?? new RateLimiter(intervalMs);
    this.#limiters.set(account, limiter);
    return limiter;
  }
}
