import type { Octokit } from "octokit";
import type { Identity, TokenSource } from "../../git/credentials.ts";
import type { Http } from "../../net/http.ts";
import { FORGE_KINDS, type Forge, type RepoInfo } from "../forge.ts";
import { GitHubChecks } from "./checks.ts";
import { createClient, type RepoClient, unlessStatus } from "./client.ts";
import { GitHubIssues } from "./issues.ts";
import { GitHubPulls } from "./pulls.ts";
import { RateLimiter } from "./rate-limiter.ts";
import { githubReader } from "./reader.ts";
import { GitHubReleases } from "./releases.ts";

export interface RepositoryData {
  id: number | bigint;
  name: string;
  owner: { login: string };
  default_branch: string;
  private: boolean;
  has_issues?: boolean;
  fork?: boolean;
  archived?: boolean;
  disabled?: boolean;
  clone_url: string;
}

interface ForgeOptions {
  octokit: Octokit;
  data: RepositoryData;
  botUser: Identity;
  gitToken: TokenSource;
  /** A client for another repository, which sees only what this one may see. */
  clientFor(fullName: string): Promise<Octokit>;
}

export function githubForge({ octokit, data, botUser, gitToken, clientFor }: ForgeOptions): Forge {
  const at = { owner: data.owner.login, repo: data.name };
  const client = { octokit, at };
  const { git, repos } = octokit.rest;
  return {
    ...FORGE_KINDS.github,
    repo: repoInfo(data),
    botUser,
    gitToken,
    pulls: new GitHubPulls(client, data.id),
    issues: new GitHubIssues(client, botUser),
    checks: new GitHubChecks(client),
    releases: new GitHubReleases(client),
    async files(tree_sha = data.default_branch) {
      const request = git.getTree({ ...at, tree_sha, recursive: "1" });
      const listing = (await unlessStatus([404, 409], request))?.data;
      const files = listing?.tree.filter(({ mode }) => mode.startsWith("100")) ?? [];
      return listing?.truncated ? undefined : new Map(files.map(({ path, sha }) => [path, sha]));
    },
    tip: async (branch) => (await git.getRef({ ...at, ref: `heads/${branch}` })).data.object.sha,
    // `author_association` is no permission, so this asks the permission endpoint.
    async mayWrite(username) {
      const request = repos.getCollaboratorPermissionLevel({ ...at, username });
      const permission = (await unlessStatus([404], request))?.data.permission;
      return permission === "admin" || permission === "write";
    },
    other: async (fullName) => githubReader(await clientFor(fullName), fullName),
    // GitHub signs a commit only if the request names no author or committer.
    signCommit: async ({ tree, parents, message }) =>
      (await git.createCommit({ ...at, tree, parents, message })).data.sha,
  };
}

export interface TokenAccess {
  apiUrl: string;
  http: Http;
  token: string;
  writeIntervalMs: number;
}

/** A repository as one token sees it. Nothing, if it does not exist or the token is not valid. */
export async function connectWithToken(
  { apiUrl, http, token, writeIntervalMs }: TokenAccess,
  at: RepoClient["at"],
): Promise<Forge | undefined> {
  const gitToken = async (): Promise<string> => token;
  const rateLimiter = new RateLimiter(writeIntervalMs);
  const octokit = createClient({ apiUrl, http, token: gitToken, rateLimiter });
  const found = await unlessStatus([401, 403, 404], octokit.rest.repos.get(at));
  if (!found) return undefined;
  // REST's `/user` refuses the token of a workflow or an App; GraphQL answers for every kind.
  const { viewer } = await octokit.graphql<{ viewer: { login: string; databaseId: number } }>(
    "query { viewer { login databaseId } }",
  );
  const botUser = githubIdentity(apiUrl, viewer.login, viewer.databaseId);
  return githubForge({
    octokit,
    data: found.data,
    botUser,
    gitToken,
    clientFor: async () => octokit,
  });
}

/** An Enterprise Server has a no-reply domain of its own, and all of `ghe.com` shares one. */
export function githubIdentity(apiUrl: string, login: string, id: number | bigint): Identity {
  const host = new URL(apiUrl).hostname.replace(/^api\.(?=github\.com$)|^.*\.(?=ghe\.com$)/, "");
  return { login, email: `${id}+${login}@users.noreply.${host}` };
}

function repoInfo(data: RepositoryData): RepoInfo {
  const fullName = `${data.owner.login}/${data.name}`;
  return {
    owner: data.owner.login,
    fullName,
    defaultBranch: data.default_branch,
    cloneUrl: data.clone_url,
    origin: { kind: "github", repository: fullName },
    pagesUrl: pagesUrl(data),
    isPrivate: data.private,
    isFork: !!data.fork,
    isReadOnly: !!(data.archived || data.disabled),
    hasIssues: data.has_issues !== false,
  };
}

function pagesUrl({ owner, name, clone_url }: RepositoryData): string | undefined {
  if (!clone_url.startsWith("https://github.com/")) return undefined;
  const site = `${owner.login.toLowerCase()}.github.io`;
  return name.toLowerCase() === site ? `https://${site}` : `https://${site}/${name}`;
}
