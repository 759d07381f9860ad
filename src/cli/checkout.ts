import { resolve } from "node:path";
import {
  createClient,
  RateLimiter,
  type TokenSource,
  unlessStatus,
} from "../forge/github/client.ts";
import { type Identity, Repository } from "../forge/github/repository.ts";
import { git } from "../git/git.ts";
import type { Http } from "../net/http.ts";
import { whoIs } from "../server/run-once.ts";
import { githubApiUrl } from "../upstreams/network.ts";
import { type CliContext, UsageError } from "./context.ts";
import { writeInterval } from "./workspace.ts";

/** The git checkout at the working folder, and the GitHub repository that it is of, if any. */
export interface Checkout {
  head: string;
  /** Empty on a detached head. */
  branch: string;
  defaultBranch: string | undefined;
  remote: string;
  hasOrigin: boolean;
  /** Whether this branch of `origin` is known to have the head. */
  isPushed: boolean;
  repository: Repository | undefined;
  botUser: Identity;
  /** Gives an empty token where the remote is not GitHub's. */
  token: TokenSource;
}

export async function readCheckout(cli: CliContext, http: Http): Promise<Checkout> {
  const { cwd, env } = cli;
  const ask = async (...args: string[]): Promise<string> => {
    const { out, status } = await git(cwd, args, { tolerate: [1, 2, 128] });
    return status === 0 ? out.trim() : "";
  };
  const head = await ask("rev-parse", "--verify", "HEAD");
  if (!head || (await ask("rev-parse", "--show-prefix")))
    throw new UsageError("Run this at the root of a git checkout that has a commit.");
  if ((await ask("rev-parse", "--is-shallow-repository")) === "true")
    throw new UsageError(
      "The checkout is shallow, so it cannot show which commit introduced a version; run `git fetch --unshallow`.",
    );
  const origin = await ask("remote", "get-url", "origin");
  const apiUrl = githubApiUrl(env);
  const secret = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim() ?? "";
  const [, host, owner, repo] =
    /^(?:\w+:\/\/)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[:/]([\w-]+)\/([\w.-]+?)(?:\.git)?\/?$/.exec(
      origin,
    ) ?? [];
  const token = async (): Promise<string> => secret;
  const octokit = createClient({
    apiUrl,
    http,
    token,
    rateLimiter: new RateLimiter(writeInterval(cli)),
  });
  const isGitHub = !!secret && host === new URL(apiUrl).hostname.replace(/^api\./, "");
  const found =
    isGitHub && owner && repo
      ? await unlessStatus([401, 403, 404], octokit.rest.repos.get({ owner, repo }))
      : undefined;
  if (isGitHub && !found)
    throw new UsageError(`${owner}/${repo} does not exist, or the token is not valid for it.`);
  const originHead = (await ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD")).replace(
    /^origin\//,
    "",
  );
  const branch = await ask("branch", "--show-current");
  return {
    head,
    branch,
    defaultBranch: found?.data.default_branch ?? (originHead || undefined),
    remote: found?.data.clone_url ?? (origin.includes(":") ? origin : resolve(cwd, origin)),
    hasOrigin: !!origin,
    isPushed: head === (await ask("merge-base", head, `refs/remotes/origin/${branch}`)),
    repository: found && new Repository(octokit, found.data),
    botUser: found
      ? await whoIs(octokit)
      : { login: "chartwright", email: "chartwright@localhost" },
    token: found ? token : async () => "",
  };
}
