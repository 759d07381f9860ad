import type { Forge } from "../forge/forge.ts";
import { connectToGitea } from "../forge/gitea/forge.ts";
import type { Reach } from "../forge/gitea/reach.ts";
import { connectWithToken } from "../forge/github/forge.ts";
import type { Http } from "../net/http.ts";
import { readAllowances } from "../server/settings.ts";
import { githubApiUrl, githubToken } from "../upstreams/network.ts";
import { type CliContext, UsageError } from "./context.ts";
import { giteaOf, writeInterval } from "./workspace.ts";

/** A forge for which the command line has a token. */
export interface TokenForge {
  /** Where its repositories are, below any path. */
  site: URL;
  /** Nothing, if the repository does not exist or is hidden from the token. */
  connect(owner: string, repo: string): Promise<{ forge: Forge; reach?: Reach } | undefined>;
}

/** Gitea comes first. */
export function tokenForges(cli: CliContext, http: Http): TokenForge[] {
  const forges: TokenForge[] = [];
  const { url, token: giteaToken } = giteaOf(cli);
  if (url && giteaToken) {
    const site = { url, token: giteaToken, http };
    forges.push({
      site: new URL(url),
      connect: (owner, repo) => connectToGitea(site, `${owner}/${repo}`, readAllowances(cli.env)),
    });
  }
  const [apiUrl, token] = [githubApiUrl(cli.env), githubToken(cli.env)];
  const writeIntervalMs = writeInterval(cli);
  if (token)
    forges.push({
      site: new URL(new URL(apiUrl).origin.replace("//api.", "//")),
      async connect(owner, repo) {
        const access = { apiUrl, http, token, writeIntervalMs };
        const forge = await connectWithToken(access, { owner, repo });
        return forge && { forge };
      },
    });
  return forges;
}

export function missingToken(cli: CliContext): UsageError {
  const { url, token } = giteaOf(cli);
  if (token) return new UsageError("Set GITEA_URL to the server that GITEA_TOKEN is for.");
  const name = url ? "GITEA_TOKEN" : "GITHUB_TOKEN";
  return new UsageError(`Set ${name} to a token that may write to the repository.`);
}
