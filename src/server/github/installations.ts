import { LRUCache } from "lru-cache";
import type { Octokit } from "octokit";
import type { Probot } from "probot";
import * as z from "zod";
import { INSTALLED } from "../../bot/repo/facts.ts";
import type { RepoServices } from "../../bot/repo/services.ts";
import { sameLogin } from "../../forge/forge.ts";
import { createClient, unlessStatus } from "../../forge/github/client.ts";
import { githubForge, githubIdentity, type RepositoryData } from "../../forge/github/forge.ts";
import { RateLimiter } from "../../forge/github/rate-limiter.ts";
import type { Identity, TokenSource } from "../../git/credentials.ts";
import { memo } from "../../model/memo.ts";
import type { Origin } from "../../model/origin.ts";
import { AddressGuard, hostsOfGitHub } from "../../net/address-guard.ts";
import { isAmong, loginsFor } from "../../net/credentials.ts";
import type { Http } from "../../net/http.ts";
import { Registry } from "../../net/registry.ts";
import type { FactStore } from "../../queue/fact-store.ts";
import { network } from "../../upstreams/network.ts";
import type { UpstreamClient } from "../../upstreams/source.ts";
import { JOBS } from "../jobs.ts";
import type { Settings } from "../settings.ts";
import { LoadingCache, UpstreamCache } from "../upstream-cache.ts";

/** GitHub's tokens last an hour. */
const TOKEN_LIFE_MS = 50 * 60_000;
const READ_ONLY = { contents: "read", pull_requests: "read" } as const;

interface Scope {
  repository_ids?: number[];
  permissions?: Partial<typeof READ_ONLY> & { metadata?: "read" };
}

/** The repository on whose behalf something is read. */
interface Follower {
  id: number;
  fullName: string;
  private: boolean;
}

export type Connection = Pick<
  RepoServices,
  "forge" | "upstreamClient" | "http" | "registry" | "mayShow"
>;

/** The App's ways into GitHub. Each token is narrowed to what one job needs. */
export class Installations {
  readonly #tokens = new LRUCache<string, string>({ max: 5000, ttl: TOKEN_LIFE_MS });
  readonly #paces = new LRUCache<number, RateLimiter>({ max: 5000 });
  /** The ids of public repositories, by name. */
  readonly #public = new LoadingCache<number>(1024 * 1024, () => 0);
  readonly #shared: UpstreamCache;
  readonly app: Octokit;
  /** For the hosts that a config names. */
  private readonly http: Http;
  /** For requests that we make to GitHub as GitHub, wherever it is. */
  readonly #githubHttp: Http;
  #botUser: Identity | undefined;

  constructor(
    probot: Probot,
    private readonly settings: Settings,
    http: Http,
    private readonly factStore: FactStore,
  ) {
    const allowed = settings.CHARTWRIGHT_ALLOWED_HOSTS;
    this.http = http.behind(new AddressGuard(allowed));
    this.#githubHttp = http.behind(
      new AddressGuard([...allowed, ...hostsOfGitHub(settings.apiUrl)]),
    );
    const token = async (): Promise<string> =>
      z.object({ token: z.string() }).parse(await (await probot.auth()).auth({ type: "app" }))
        .token;
    this.app = createClient({
      apiUrl: settings.apiUrl,
      http: this.#githubHttp,
      token,
      rateLimiter: new RateLimiter(0),
    });
    this.#shared = new UpstreamCache(factStore);
  }

  async #identity(octokit: Octokit): Promise<Identity> {
    if (this.#botUser) return this.#botUser;
    const username = `${(await this.app.rest.apps.getAuthenticated()).data?.slug}[bot]`;
    this.#botUser = githubIdentity(
      username,
      (await octokit.rest.users.getByUsername({ username })).data.id,
    );
    return this.#botUser;
  }

  /** Nothing, if the App has been uninstalled or suspended. */
  async repositoriesOf(id: number): Promise<RepositoryData[]> {
    const octokit = this.#client(id, this.#token(id, { permissions: { metadata: "read" } }));
    const listing = octokit.paginate(octokit.rest.apps.listReposAccessibleToInstallation, {
      per_page: 100,
    });
    return ((await unlessStatus([403, 404], listing)) ?? []).filter((data) => this.#serves(data));
  }

  /** A repository by its id, whatever it is called now; nothing if the App has lost it. */
  async connect(
    installation: number,
    id: number,
    isFresh = false,
  ): Promise<Connection | undefined> {
    const token = this.#token(installation, { repository_ids: [id] });
    const octokit = this.#client(installation, token);
    const listing = octokit.rest.apps.listReposAccessibleToInstallation();
    const [data] = (await unlessStatus([403, 404, 422], listing))?.data.repositories ?? [];
    if (!data || !this.#serves(data)) return undefined;
    const follower = { id, fullName: data.full_name, private: data.private };
    const { privateUpstream, tokenFor } = this.#reach(installation, follower);
    const loginAt = async (origin: Origin): Promise<string> => {
      if (origin.kind !== "github") return this.#loginsOf(follower);
      const found = await privateUpstream(origin.repository);
      if (found) return `${installation} reading ${found}`;
      // Its own token reads nothing but itself and what is public.
      const other = data.private && (await this.#publicId(octokit, origin.repository));
      return !data.private || (other && other !== id) ? "anyone" : `${installation} as ${id}`;
    };
    return {
      forge: githubForge({
        octokit,
        data,
        botUser: await this.#identity(octokit),
        gitToken: token,
        clientFor: async (fullName) =>
          (await privateUpstream(fullName))
            ? this.#client(installation, await tokenFor(fullName))
            : octokit,
      }),
      mayShow: (fullName) => this.#mayShow(follower, fullName),
      http: this.http,
      registry: new Registry(
        this.http,
        loginsFor(this.settings.CHARTWRIGHT_CREDENTIALS, data.full_name),
      ),
      upstreamClient: this.#shared.over(
        this.#upstreamClient(installation, data.full_name, tokenFor),
        {
          loginAt,
          isFresh,
        },
      ),
    };
  }

  /** The upstreams themselves, as a repository sees them, for no request of its own. */
  async pollClient(installation: number, id: number): Promise<UpstreamClient | undefined> {
    const installed = INSTALLED.among(
      await this.factStore.factsOf(JOBS.installation(installation)),
    );
    const known = installed.find((other) => other.id === id);
    if (!known) return (await this.connect(installation, id, true))?.upstreamClient;
    const { tokenFor } = this.#reach(installation, { ...known, fullName: known.key });
    return this.#upstreamClient(installation, known.key, tokenFor);
  }

  /** Settled once for a job, so that an answer is kept under the login that read it. */
  #reach(
    installation: number,
    follower: Follower,
  ): {
    privateUpstream(fullName: string): Promise<number | undefined>;
    tokenFor(fullName: string): Promise<TokenSource>;
  } {
    const privateUpstream = memo((fullName) =>
      this.#findPrivateUpstream(installation, follower, fullName),
    );
    const tokenFor = async (fullName: string): Promise<TokenSource> => {
      const found = await privateUpstream(fullName);
      return found
        ? this.#token(installation, { repository_ids: [found], permissions: READ_ONLY })
        : this.#token(installation, { repository_ids: [follower.id] });
    };
    return { privateUpstream, tokenFor };
  }

  #publicId({ rest }: Octokit, fullName: string): Promise<number | undefined> {
    const [owner = "", repo = ""] = fullName.split("/");
    return this.#public.get(fullName.toLowerCase(), async () => {
      const found = await unlessStatus([403, 404, 451], rest.repos.get({ owner, repo }));
      return found && !found.data.private ? Number(found.data.id) : undefined;
    });
  }

  /** Which of the operator's logins a repository may use. */
  #loginsOf({ fullName }: Follower): string {
    const all = this.settings.CHARTWRIGHT_CREDENTIALS;
    return `logins ${loginsFor(all, fullName).map((login) => all.indexOf(login))}`;
  }

  #serves({ owner }: RepositoryData): boolean {
    const owners = this.settings.CHARTWRIGHT_OWNERS;
    return !owners || isAmong(owners, owner.login);
  }

  /** A private repository may show its owner's other private ones; a public one only if allowed. */
  #mayShow(follower: Follower, fullName: string): boolean {
    const [owner = ""] = follower.fullName.split("/");
    if (!sameLogin(fullName.split("/")[0], owner)) return false;
    return follower.private || isAmong(this.settings.CHARTWRIGHT_PUBLIC_MAY_READ, fullName);
  }

  async #findPrivateUpstream(
    installation: number,
    follower: Follower,
    fullName: string,
  ): Promise<number | undefined> {
    if (!this.#mayShow(follower, fullName)) return undefined;
    const known = await INSTALLED.byTopic(this.factStore, fullName);
    return known.find((other) => other.private && other.job === JOBS.installation(installation))
      ?.id;
  }

  #upstreamClient(
    installation: number,
    repository: string,
    tokenFor: (fullName: string) => Promise<TokenSource>,
  ): UpstreamClient {
    const { apiUrl, GITHUB_COM_TOKEN: githubComToken } = this.settings;
    const token = async (fullName: string, fresh?: boolean): Promise<string> =>
      (await tokenFor(fullName))(fresh);
    const logins = loginsFor(this.settings.CHARTWRIGHT_CREDENTIALS, repository);
    return network({
      http: this.http,
      githubHttp: this.#githubHttp.apart(),
      github: { apiUrl, token, rateLimiter: this.#rateLimiter(installation) },
      githubComToken,
      logins,
    });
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

  #rateLimiter(installation: number): RateLimiter {
    const rateLimiter =
      this.#paces.get(installation) ?? new RateLimiter(this.settings.CHARTWRIGHT_WRITE_INTERVAL);
    this.#paces.set(installation, rateLimiter);
    return rateLimiter;
  }

  #client(installation: number, token: TokenSource): Octokit {
    const rateLimiter = this.#rateLimiter(installation);
    return createClient({
      apiUrl: this.settings.apiUrl,
      http: this.#githubHttp.apart(),
      token,
      rateLimiter,
    });
  }
}
