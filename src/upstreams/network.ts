import { GiteaApi } from "../forge/gitea/api.ts";
import { Refusal } from "../model/finding.ts";
import { memo } from "../model/memo.ts";
import { type ForgeOrigin, type Origin, originId } from "../model/origin.ts";
import { basicAuthorization, type Login } from "../net/credentials.ts";
import { type Http, originOf } from "../net/http.ts";
import { Registry } from "../net/registry.ts";
import { GiteaSource } from "./gitea.ts";
import { GitHubSource } from "./github.ts";
import type { GitHubAccess } from "./github-api.ts";
import { HelmRepositories } from "./helm.ts";
import { ociSource } from "./oci.ts";
import type { Source, UpstreamClient } from "./source.ts";

export interface GiteaAccess {
  url: string;
  /** It may be at an address that other requests do not reach. */
  http?: Http;
  /** The header to read `owner/repo` with. Without this, it is read as any other Gitea is. */
  authorization?(repository: string): Promise<string | undefined>;
}

export interface NetworkOptions {
  http: Http;
  /** The GitHub that a plain `owner/repo` is on. Its token goes to no other host. */
  github: GitHubAccess;
  /** For `github` alone, which may be at an address that `http` does not reach. */
  githubHttp?: Http;
  /** For `github.com/owner/repo`, where `github` is an Enterprise server. */
  githubComToken?: string;
  /** The Gitea that a plain `owner/repo` is on. */
  gitea?: GiteaAccess;
  /** For private Helm repositories and registries, and for any other Gitea. */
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
    if (origin.kind === "gitea") return giteaSource(origin, options);
    const access = accessTo(origin.host, options);
    return new GitHubSource(
      access === options.github ? githubHttp : http,
      access,
      origin.repository,
    );
  };
  return {
    sites: {
      githubUrl: options.github.apiUrl.replace(/(?<=\/\/)api\.|\/api\/v3$/, ""),
      giteaUrl: options.gitea?.url,
    },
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

export function isOnOwnGitea(origin: Origin, url: string): boolean {
  if (origin.kind !== "gitea") return false;
  return !origin.host || origin.host.toLowerCase() === new URL(url).host;
}

function giteaSource(origin: ForgeOrigin, { gitea, http, logins = [] }: NetworkOptions): Source {
  const { host, repository } = origin;
  const own = gitea && isOnOwnGitea(origin, gitea.url) ? gitea : undefined;
  const url = own?.url ?? originOf(host ?? "");
  const authorization = async (): Promise<string | undefined> => {
    if (own?.authorization) return own.authorization(repository);
    if (own || host) return basicAuthorization(logins, `${url}/${repository}`);
    const reason = `gitea:${repository} names no server; write it as HOST/${repository}, or set GITEA_URL.`;
    throw new Refusal("lookup-failed", reason);
  };
  const remedy = own?.authorization
    ? "that the token may read it, and that CHARTWRIGHT_PRIVATE_MAY_READ or CHARTWRIGHT_PUBLIC_MAY_READ lets this repository do so"
    : "its login in CHARTWRIGHT_CREDENTIALS";
  const advice = `check the repository's name and, if it is private, ${remedy}`;
  return new GiteaSource(
    new GiteaApi({ url, http: own?.http ?? http, authorization }),
    repository,
    advice,
  );
}

function accessTo(host: string | undefined, options: NetworkOptions): GitHubAccess {
  if (!host) return options.github;
  const apiUrl = apiUrlOf(host.toLowerCase());
  if (apiUrl === options.github.apiUrl.toLowerCase()) return options.github;
  return githubComAccess(apiUrl, options.githubComToken);
}

function apiUrlOf(host: string): string {
  if (host === "github.com" || host.endsWith(".ghe.com")) return `https://api.${host}`;
  return `${originOf(host)}/api/v3`;
}

/** Probot's variables for GitHub Enterprise, or the one that GitHub Actions sets. */
export function githubApiUrl(env: NodeJS.ProcessEnv): string {
  if (env.GHE_HOST) return `${env.GHE_PROTOCOL || "https"}://${env.GHE_HOST}/api/v3`;
  return (!isGiteaWorkflow(env) && env.GITHUB_API_URL?.replace(/\/$/, "")) || GITHUB_COM;
}

/** Never one of Gitea's, which a workflow there is given under GitHub's name. */
export function githubToken(env: NodeJS.ProcessEnv): string | undefined {
  const given = [isGiteaWorkflow(env) ? undefined : env.GITHUB_TOKEN, env.GH_TOKEN];
  return given
    .map((token) => token?.trim())
    .find((token) => token && token !== env.GITEA_TOKEN?.trim());
}

function isGiteaWorkflow(env: NodeJS.ProcessEnv): boolean {
  return !!env.GITEA_ACTIONS || /\/api\/v1\/?$/.test(env.GITHUB_API_URL ?? "");
}

/** The one token for github.com, where no other is to be had. */
export function githubComAccess(apiUrl: string, token: string | undefined): GitHubAccess {
  return { apiUrl, token: async () => (apiUrl === GITHUB_COM ? token : undefined) };
}
