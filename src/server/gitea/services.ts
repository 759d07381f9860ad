import { tokenApi } from "../../forge/gitea/api.ts";
import { Reach } from "../../forge/gitea/reach.ts";
import type { Origin } from "../../model/origin.ts";
import { loginsFor } from "../../net/credentials.ts";
import { githubComAccess, isOnOwnGitea, network } from "../../upstreams/network.ts";
import type { UpstreamClient } from "../../upstreams/source.ts";
import type { GuardedHttp } from "../guarded-http.ts";
import type { CacheUse, Follower, SharedHost } from "../job-host.ts";
import type { ForgeServices } from "../job-services.ts";
import { loginsKey, UpstreamCache } from "../upstream-cache.ts";
import { GiteaInstallations } from "./installations.ts";

export function giteaServices(clients: GuardedHttp, url: string, host: SharedHost): ForgeServices {
  const { settings, http, githubHttp } = clients;
  const giteaHttp = clients.giteaHttp.apart();
  const root = tokenApi(url, giteaHttp, () => host.tokens.appToken());
  const open = (follower: Follower, use: CacheUse): UpstreamClient => {
    const reach = new Reach(root, follower, settings);
    const github = githubComAccess(settings.apiUrl, settings.GITHUB_COM_TOKEN);
    const direct = network({
      http,
      githubHttp: githubHttp.apart(),
      github: { ...github, tokenName: "GITHUB_COM_TOKEN" },
      githubComToken: settings.GITHUB_COM_TOKEN,
      gitea: { url, http: giteaHttp, authorization: (name) => reach.authorizationFor(name) },
      logins: loginsFor(settings.CHARTWRIGHT_CREDENTIALS, follower.fullName),
    });
    const loginAt = async (origin: Origin): Promise<string> => {
      if (origin.kind === "github") return "anyone";
      if (!isOnOwnGitea(origin, url)) return loginsKey(settings, follower);
      return (await reach.to(origin.repository)) === "open" ? "anyone" : `as ${follower.id}`;
    };
    const cache = new UpstreamCache(host.factStore, host.caches);
    return use === "direct" ? direct : cache.over(direct, { loginAt, isFresh: use === "fresh" });
  };
  return { installations: new GiteaInstallations(clients, root, host), upstreams: { open } };
}
