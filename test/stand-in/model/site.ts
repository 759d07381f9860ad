import { randomBytes } from "node:crypto";
import type { Identity } from "../git/commits.ts";
import type { App } from "./app.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { type Account, type Installation, type Permissions, timestamp } from "./records.ts";
import { Webhooks } from "./webhooks.ts";

export interface InstallationGrant {
  kind: "installation";
  login: string;
  installation: Installation;
  permissions: Permissions;
  repositoryIds: Set<number> | undefined;
  expiresAt: number;
}

export type Grant = InstallationGrant | { kind: "person"; login: string; isFineGrained?: boolean };

/** Everything that one stand-in knows. Maps of names are keyed in lower case. */
export class Site {
  url = "";
  readonly startedAt = timestamp();
  readonly accounts = new Map<string, Account>();
  /** A renamed repository stays under its former names too. */
  readonly names = new Map<string, HostedRepository>();
  readonly repositories = new Map<number, HostedRepository>();
  readonly installations = new Map<string, Installation>();
  readonly grants = new Map<string, Grant>();
  readonly spentManifestCodes = new Set<string>();
  readonly webhooks: Webhooks;
  #lastId = 1000;

  constructor(
    readonly folder: string,
    readonly app: App,
  ) {
    this.webhooks = new Webhooks(app);
    for (const login of [app.login, "maintainer", "visitor"]) this.account(login);
  }

  get apiUrl(): string {
    return `${this.url}/api/v3`;
  }

  nextId(): number {
    return ++this.#lastId;
  }

  account(login: string, type: Account["type"] = "User"): Account {
    const account = this.accounts.get(login.toLowerCase()) ?? {
      id: this.nextId(),
      login,
      type: login.endsWith("[bot]") ? "Bot" : type,
    };
    this.accounts.set(login.toLowerCase(), account);
    return account;
  }

  identity(login: string): Identity {
    const { id, type } = this.account(login);
    const email =
      type === "Bot"
        ? `${id}+${login}@users.noreply.${new URL(this.url).hostname}`
        : `${login}@example.com`;
    return { name: login, email };
  }

  issueToken(grant: Grant): string {
    // Installation tokens are no longer 40 characters long.
    const prefix = grant.kind === "person" ? "ghp" : `ghs_${this.app.id}`;
    const token = `${prefix}_${randomBytes(grant.kind === "person" ? 18 : 40).toString("hex")}`;
    this.grants.set(token, grant);
    return token;
  }

  installedRepositories(installation: Installation): HostedRepository[] {
    return [...this.repositories.values()].filter((repo) => repo.installation === installation);
  }
}
