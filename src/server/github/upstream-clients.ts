import { unlessStatus } from "../../forge/github/client.ts";
import type { Origin } from "../../model/origin.ts";
import { loginsFor } from "../../net/credentials.ts";
import { network } from "../../upstreams/network.ts";
import type { UpstreamClient } from "../../upstreams/source.ts";
import type { CacheUse, Follower, SharedHost } from "../job-host.ts";
import { SharedCache } from "../shared-cache.ts";
import { loginsKey, UpstreamCache } from "../upstream-cache.ts";
import { ownScope, RepoAccess } from "./access.ts";
import { type AppClients, rateLimitOf } from "./clients.ts";

/** Gives each job the upstreams that its repository may see, over one shared cache. */
export class UpstreamClients {
  /** The ids of public repositories, by name. */
  readonly #public: SharedCache<number | undefined>;
  readonly #cache: UpstreamCache;

  constructor(
    private readonly clients: AppClients,
    private readonly host: Pick<SharedHost, "tokens" | "factStore" | "caches">,
  ) {
    this.#public = new SharedCache(host.caches, "answers", "public ");
    this.#cache = new UpstreamCache(host.factStore, host.caches);
  }

  open(follower: Follower, use: CacheUse): UpstreamClient {
    const { settings, http, githubHttp, giteaHttp } = this.clients;
    const { installation } = follower;
    const access = new RepoAccess(follower, settings, this.host.factStore);
    const direct = network({
      http,
      githubHttp: githubHttp.apart(),
      github: {
        apiUrl: settings.apiUrl,
        token: async (fullName, fresh) =>
          this.host.tokens.token(installation, await access.scopeFor(fullName), fresh),
        rateLimiter: rateLimitOf(this.host.tokens, installation),
      },
      gitea: settings.GITEA_URL ? { url: settings.GITEA_URL, http: giteaHttp.apart() } : undefined,
      githubComToken: settings.GITHUB_COM_TOKEN,
      logins: loginsFor(settings.CHARTWRIGHT_CREDENTIALS, follower.fullName),
    });
    if (use === "direct") return direct;
    return this.#cache.over(direct, {
      loginAt: (origin) => this.#loginAt(follower, access, origin),
      isFresh: use === "fresh",
    });
  }

  async #loginAt(follower: Follower, access: RepoAccess, origin: Origin): Promise<string> {
    const { installation, id } = follower;
    if (origin.kind !== "github") return loginsKey(this.clients.settings, follower);
    const found = await access.privateUpstream(origin.repository);
    if (found) return `${installation} reading ${found}`;
    // Its own token reads nothing but itself and what is public.
    const other = follower.private && (await this.#publicId(follower, origin.repository));
    return !follower.private || (other && other !== id) ? "anyone" : `${installation} as ${id}`;
  }

  #publicId({ installation, id }: Follower, fullName: string): Promise<number | undefined> {
    const [owner = "", repo = ""] = fullName.split("/");
    return this.#public.load(fullName.toLowerCase(), async () => {
      const { rest } = this.clients.asInstallation(this.host.tokens, installation, ownScope(id));
      const found = await unlessStatus([403, 404, 451], rest.repos.get({ owner, repo }));
      return found && !found.data.private ? Number(found.data.id) : undefined;
    });
  }
}
