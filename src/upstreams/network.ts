import { Refusal } from "../model/finding.ts";
import { memo } from "../model/memo.ts";
import { type Origin, originId } from "../model/origin.ts";
import type { Login } from "../net/credentials.ts";
import { type Http, originOf } from "../net/http.ts";
import { Registry } from "../net/registry.ts";
import { type GitHubAccess, GitHubSource } from "./github.ts";
import { HelmRepositories } from "./helm.ts";
import { ociSource } from "./oci.ts";
import type { Source, UpstreamClient } from "./source.ts";

export interface NetworkOptions {
  http: Http;
  /** The GitHub that a plain `owner/repo` is on. Its token goes to no other host. */
  github: GitHubAccess;
  /** For `github` alone, which may be at an address that `http` does not reach. */
  githubHttp?: Http;
  /** For `github.com/owner/repo`, where `github` is an Enterprise server. */
  githubComToken?: string;
  /** For private Helm repositories and registries. */
  logins?: readonly Login[];
}

const GITHUB_COM = "https://api.github.com";

/** The real upstreams. Each is asked once, however many targets follow it. */
export function network(options: NetworkOptions): UpstreamClient {
  const { http, githubHttp = http, logins = [] } = options;
  const registry = new Registry(http, logins);
  const helm = new HelmRepositories(http, registry, logins);
  const sources = new Map<string, Source>();
  const digest = memo((reference) => {
    const colon = reference.lastIndexOf(":");
    return registry.digest(reference.slice(0, colon), reference.slice(colon + 1));
  });
  const open = (origin: Origin): Source => {
    if (origin.kind === "helm") return helm.source(origin.repository, origin.chart);
    if (origin.kind === "oci") return ociSource(registry, origin.repository);
    const access = accessTo(origin.host, options);
    return new GitHubSource(
      access === options.github ? githubHttp : http,
      access,
      origin.repository,
    );
  };
  return {
    source(_name, origin): Source {
      const key = originId(origin);
      const source = sources.get(key) ?? open(origin);
      sources.set(key, source);
      return source;
    },
    async confirmImage({ repository, tag }): Promise<string> {
      const found = await digest(`${repository}:${tag}`);
      if (found) return found;
      const reason = `the registry has no image ${repository}:${tag}; try again once it is pushed.`;
      throw new Refusal("image-missing", reason);
    },
  };
}

function accessTo(host: string | undefined, options: NetworkOptions): GitHubAccess {
  if (!host) return options.github;
  const apiUrl = apiUrlOf(host.toLowerCase());
  if (apiUrl === options.github.apiUrl.toLowerCase()) return options.github;
  return {
    apiUrl,
    token: async () => (apiUrl === GITHUB_COM ? options.githubComToken : undefined),
  };
}

function apiUrlOf(host: string): string {
  if (host === "github.com" || host.endsWith(".ghe.com")) return `https://api.${host}`;
  return `${originOf(host)}/api/v3`;
}

/** Probot's variables for GitHub Enterprise, or the one that GitHub Actions sets. */
export function githubApiUrl(env: NodeJS.ProcessEnv): string {
  if (env.GHE_HOST) return `${env.GHE_PROTOCOL || "https"}://${env.GHE_HOST}/api/v3`;
  return env.GITHUB_API_URL?.replace(/\/$/, "") || GITHUB_COM;
}
