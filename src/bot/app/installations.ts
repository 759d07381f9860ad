import { LRUCache } from "lru-cache";
import type { Octokit } from "octokit";
import type { Probot } from "probot";
import * as z from "zod";
import { createClient, Pace, type TokenSource, unless } from "../../github/client.ts";
import { type Identity, identity, Repository, sameLogin } from "../../github/repository.ts";
import { loginsFor } from "../../net/credentials.ts";
import type { Http } from "../../net/http.ts";
import { Registry } from "../../net/registry.ts";
import type { Directory } from "../../queue/directory.ts";
import { network } from "../../upstreams/network.ts";
import type { Outside } from "../../upstreams/source.ts";
import { INSTALLED } from "../facts.ts";
import type { Access } from "../visit.ts";
import { JOBS } from "./job-names.ts";
import type { Settings } from "./settings.ts";

/** GitHub's tokens last an hour. */
const TOKEN_LIFE_MS = 50 * 60_000;
const READ_ONLY = { contents: "read", pull_requests: "read" } as const;

interface Scope {
  repository_ids?: number[];
  permissions?: Partial<typeof READ_ONLY> & { metadata?: "read" };
}

export type Connection = Pick<Access, "repository" | "outside" | "reader" | "http" | "registry"> & {
  token: TokenSource;
};

/** The App's ways into GitHub. Each token is narrowed to what one job needs. */
export class Installations {
  readonly #tokens = new LRUCache<string, string>({ max: 5000, ttl: TOKEN_LIFE_MS });
  readonly #paces = new LRUCache<number, Pace>({ max: 5000 });
  readonly app: Octokit;
  #us: Identity | undefined;

  constructor(
    probot: Probot,
    private readonly settings: Settings,
    private readonly http: Http,
    private readonly directory: Directory,
  ) {
    const token = async (): Promise<string> =>
      z.object({ token: z.string() }).parse(await (await probot.auth()).auth({ type: "app" }))
        .token;
    this.app = createClient({ apiUrl: settings.apiUrl, http, token, pace: new Pace(0) });
  }

  async identity({ octokit }: Repository): Promise<Identity> {
    if (this.#us) return this.#us;
    const username = `${(await this.app.rest.apps.getAuthenticated()).data?.slug}[bot]`;
    this.#us = identity(username, (await octokit.rest.users.getByUsername({ username })).data.id);
    return this.#us;
  }

  /** Nothing, if the App has been uninstalled or suspended. */
  async repositoriesOf(id: number): Promise<Repository["data"][]> {
    const octokit = this.#client(id, this.#token(id, { permissions: { metadata: "read" } }));
    const listing = octokit.paginate(octokit.rest.apps.listReposAccessibleToInstallation, {
      per_page: 100,
    });
    return (await unless([403, 404], listing)) ?? [];
  }

  /** A repository by its id, whatever it is called now; nothing if the App has lost it. */
  async connect(installation: number, id: number): Promise<Connection | undefined> {
    const token = this.#token(installation, { repository_ids: [id] });
    const octokit = this.#client(installation, token);
    const listing = octokit.rest.apps.listReposAccessibleToInstallation();
    const [data] = (await unless([403, 404, 422], listing))?.data.repositories ?? [];
    if (!data) return undefined;
    const repository = new Repository(octokit, data);
    const tokenFor = async (fullName: string): Promise<TokenSource> => {
      const found = await this.#privateNeighbour(installation, repository, fullName);
      return found
        ? this.#token(installation, { repository_ids: [found], permissions: READ_ONLY })
        : token;
    };
    return {
      repository,
      token,
      http: this.http,
      registry: new Registry(
        this.http,
        loginsFor(this.settings.CHARTWRIGHT_CREDENTIALS, repository.fullName),
      ),
      reader: async (fullName) => this.#client(installation, await tokenFor(fullName)),
      outside: this.#outside(data.full_name, tokenFor),
    };
  }

  /** A private repository may read the private ones of its installation; a public one may not. */
  async #privateNeighbour(
    installation: number,
    { data, at }: Repository,
    fullName: string,
  ): Promise<number | undefined> {
    if (!data.private || !sameLogin(fullName.split("/")[0], at.owner)) return undefined;
    const known = await INSTALLED.recall(this.directory, fullName);
    return known.find((other) => other.private && other.job === JOBS.installation(installation))
      ?.id;
  }

  #outside(repository: string, tokenFor: (fullName: string) => Promise<TokenSource>): Outside {
    const { apiUrl, GITHUB_COM_TOKEN: githubComToken } = this.settings;
    const token = async (fullName: string, fresh?: boolean): Promise<string> =>
      (await tokenFor(fullName))(fresh);
    const logins = loginsFor(this.settings.CHARTWRIGHT_CREDENTIALS, repository);
    return network({ http: this.http, github: { apiUrl, token }, githubComToken, logins });
  }

  #token(installation_id: number, scope: Scope): TokenSource {
    const key = JSON.stringify([installation_id, scope]);
    return async (fresh) => {
      const known = fresh ? undefined : this.#tokens.get(key);
      if (known) return known;
      const { data } = await this.app.rest.apps.createInstallationAccessToken({
        installation_id,
        ...scope,
      });
      this.#tokens.set(key, data.token);
      return data.token;
    };
  }

  #client(installation: number, token: TokenSource): Octokit {
    const pace =
      this.#paces.get(installation) ?? new Pace(this.settings.CHARTWRIGHT_WRITE_INTERVAL);
    this.#paces.set(installation, pace);
    return createClient({ apiUrl: this.settings.apiUrl, http: this.http, token, pace });
  }
}
