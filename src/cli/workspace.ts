import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { ZodType } from "zod";
import { CONFIG_PATH, ConfigError, loadConfig } from "../config/load.ts";
import { duration, timeout } from "../config/pull-requests.ts";
import type { Config } from "../config/schema.ts";
import type { Reach } from "../forge/gitea/reach.ts";
import { type Finding, finding } from "../model/finding.ts";
import { sourceOf } from "../model/origin.ts";
import { siteUrl } from "../model/schema.ts";
import type { FileTree } from "../model/tree.ts";
import type { Login } from "../net/credentials.ts";
import type { FollowedUpstream } from "../plan/followed.ts";
import type { SigningKey } from "../signing/keys.ts";
import { mirror } from "../upstreams/mirror.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import { type CliContext, UsageError } from "./context.ts";
import { DiskTree } from "./disk-tree.ts";

/** The repository at the working folder. A mirror kept inside it is not ours to edit. */
export function openTree({ cwd, options }: CliContext): DiskTree {
  return new DiskTree(cwd, options.mirror && resolve(cwd, options.mirror));
}

export async function requireConfig(tree: FileTree): Promise<Config> {
  const config = await loadConfig(tree);
  if (config) return config;
  const advice = "there is no such file. Run chartwright at the root of a repository that has one.";
  throw new ConfigError([finding("config-invalid", "error", advice, { file: CONFIG_PATH })]);
}

/** The mirror if one is named, and else the network. `reach` holds Gitea's token back. */
export async function openUpstreams(
  { cwd, env, options }: CliContext,
  reach?: Reach,
): Promise<UpstreamClient> {
  if (options.mirror !== undefined) {
    const folder = resolve(cwd, options.mirror);
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return mirror(folder);
    throw new UsageError(`--mirror ${options.mirror} is not a folder.`);
  }
  const [{ Http }, { githubApiUrl, githubComAccess, githubToken, network }] = await Promise.all([
    import("../net/http.ts"),
    import("../upstreams/network.ts"),
  ]);
  const [apiUrl, token, githubComToken] = [
    githubApiUrl(env),
    githubToken(env),
    env.GITHUB_COM_TOKEN?.trim(),
  ];
  const { url, token: giteaToken } = giteaOf({ env });
  const authorization = async (repository: string): Promise<string | undefined> =>
    reach ? reach.authorizationFor(repository) : `token ${giteaToken}`;
  return network({
    http: new Http({ timeoutMs: httpTimeout({ env }) }),
    github: token ? { apiUrl, token: async () => token } : githubComAccess(apiUrl, githubComToken),
    gitea: url ? { url, authorization: giteaToken ? authorization : undefined } : undefined,
    logins: await operatorLogins({ env }),
    githubComToken,
  });
}

export function giteaOf({ env }: Pick<CliContext, "env">): { url?: string; token?: string } {
  const { data: url, error } = siteUrl.optional().safeParse(env.GITEA_URL?.trim() || undefined);
  if (error) throw new UsageError(`GITEA_URL ${error.issues[0]?.message}`);
  return { url, token: env.GITEA_TOKEN?.trim() };
}

export async function operatorLogins({ env }: Pick<CliContext, "env">): Promise<Login[]> {
  const { ownLogins } = await import("../net/credentials.ts");
  return readList(env, "CHARTWRIGHT_CREDENTIALS", ownLogins);
}

export async function operatorKeys({ env }: CliContext): Promise<SigningKey[]> {
  const { ownKeys } = await import("../signing/keys.ts");
  return readList(env, "CHARTWRIGHT_SIGNING_KEYS", ownKeys);
}

function readList<Entry>(env: NodeJS.ProcessEnv, name: string, list: ZodType<Entry[]>): Entry[] {
  const { data = [], error } = list.safeParse(env[name]);
  const [issue] = error?.issues ?? [];
  if (issue) throw new UsageError(`${[name, ...issue.path].join(".")} ${issue.message}`);
  return data;
}

export function writeInterval({ env }: CliContext): number {
  const { data } = duration.safeParse(env.CHARTWRIGHT_WRITE_INTERVAL || "1s");
  if (data !== undefined) return data;
  throw new UsageError("CHARTWRIGHT_WRITE_INTERVAL must be a time such as 1s.");
}

/** A mirror need not have all that a repository is found to hold; it must have what is written. */
export function isNotMirrored(client: UpstreamClient, { name, config }: FollowedUpstream): boolean {
  return !!config.isDiscovered && !!client.lacks?.(config.partOf ?? name, config.origin);
}

export function notMirrored({ name, config }: FollowedUpstream): Finding {
  const message = `The mirror has nothing of ${name} (${sourceOf(config.origin)}), so it stays as it is.`;
  return finding("not-mirrored", "note", message);
}

export function httpTimeout({ env }: Pick<CliContext, "env">): number | undefined {
  const { data, error } = timeout.optional().safeParse(env.CHARTWRIGHT_HTTP_TIMEOUT || undefined);
  if (!error) return data;
  throw new UsageError("CHARTWRIGHT_HTTP_TIMEOUT must be a time such as 30s, and a day at most.");
}
