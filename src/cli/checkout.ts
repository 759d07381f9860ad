import { resolve } from "node:path";
import type { Forge } from "../forge/forge.ts";
import type { Identity, TokenSource } from "../git/credentials.ts";
import { git } from "../git/git.ts";
import type { Http } from "../net/http.ts";
import { type CliContext, UsageError } from "./context.ts";
import { tokenForges } from "./forge.ts";

/** The git checkout at the working folder, and the repository on a forge that it is of, if any. */
export interface Checkout {
  head: string;
  /** Empty on a detached head. */
  branch: string;
  defaultBranch: string | undefined;
  remote: string;
  hasOrigin: boolean;
  /** Whether this branch of `origin` is known to have the head. */
  isPushed: boolean;
  forge: Forge | undefined;
  botUser: Identity;
  /** Gives an empty token where there is no forge. */
  token: TokenSource;
}

export async function readCheckout(cli: CliContext, http: Http): Promise<Checkout> {
  const { cwd } = cli;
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
  const forge = await forgeOf(origin, cli, http);
  const originHead = (await ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD")).replace(
    /^origin\//,
    "",
  );
  const branch = await ask("branch", "--show-current");
  return {
    head,
    branch,
    defaultBranch: forge?.repo.defaultBranch ?? (originHead || undefined),
    remote: forge?.repo.cloneUrl ?? (origin.includes(":") ? origin : resolve(cwd, origin)),
    hasOrigin: !!origin,
    isPushed: head === (await ask("merge-base", head, `refs/remotes/origin/${branch}`)),
    forge,
    botUser: forge?.botUser ?? { login: "chartwright", email: "chartwright@localhost" },
    token: forge?.gitToken ?? (async () => ""),
  };
}

/** Nothing, unless the remote is on a forge for which there is a token. */
async function forgeOf(remote: string, cli: CliContext, http: Http): Promise<Forge | undefined> {
  const [, host, owner, repo] =
    /^(?:\w+:\/\/)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[:/](?:[\w.-]+\/)*(\w[\w.-]*)\/([\w.-]+?)(?:\.git)?\/?$/.exec(
      remote,
    ) ?? [];
  const own = tokenForges(cli, http).find(({ site }) => site.hostname === host);
  if (!own || !owner || !repo) return undefined;
  const connection = await own.connect(owner, repo);
  if (connection) return connection.forge;
  throw new UsageError(`${owner}/${repo} does not exist, or the token is not valid for it.`);
}
