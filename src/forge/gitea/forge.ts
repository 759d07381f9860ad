import * as z from "zod";
import type { Identity, TokenSource } from "../../git/credentials.ts";
import type { Http } from "../../net/http.ts";
import { FORGE_KINDS, type Forge } from "../forge.ts";
import { routePath } from "../route-path.ts";
import { type GiteaApi, tokenApi } from "./api.ts";
import { GiteaChecks } from "./checks.ts";
import { GiteaIssues } from "./issues.ts";
import { mayPush } from "./permission.ts";
import { GiteaPulls } from "./pulls.ts";
import { Reach, type ReadAllowances } from "./reach.ts";
import { giteaReader } from "./reader.ts";
import { GiteaReleases } from "./releases.ts";
import { type GiteaRepository, giteaRepository } from "./shapes.ts";
import { giteaTree } from "./tree.ts";

/** Ten requests. A larger repository is cloned instead. */
const MAX_LISTED_FILES = 10_000;

interface GiteaOptions {
  root: GiteaApi;
  data: GiteaRepository;
  botUser: Identity;
  gitToken: TokenSource;
  allowed: ReadAllowances;
}

/** A repository, and which others it may read. */
export interface GiteaConnection {
  forge: Forge;
  reach: Reach;
}

export function giteaForge(options: GiteaOptions): GiteaConnection {
  const { root, data, botUser, gitToken, allowed } = options;
  const fullName = data.full_name;
  const api = root.of(fullName);
  const issues = new GiteaIssues(api, botUser);
  const reach = new Reach(root, { fullName, private: data.private }, allowed);
  const branch = z.object({ commit: z.object({ id: z.string() }) });
  const forge: Forge = {
    ...FORGE_KINDS.gitea,
    repo: {
      owner: data.owner.login,
      fullName,
      defaultBranch: data.default_branch,
      // Not the address that Gitea gives, so that the token goes only where the operator said.
      cloneUrl: `${root.site.url}/${routePath(fullName)}.git`,
      origin: { kind: "gitea", repository: fullName },
      pagesUrl: undefined,
      isPrivate: data.private,
      isFork: data.fork,
      isReadOnly: data.archived || data.mirror || !data.has_pull_requests,
      hasIssues: data.has_issues,
    },
    botUser,
    gitToken,
    pulls: new GiteaPulls(api, data, botUser),
    issues,
    checks: new GiteaChecks(api, data, issues, botUser),
    releases: new GiteaReleases(api),
    async files(commit = data.default_branch) {
      const entries = await giteaTree(api, commit, MAX_LISTED_FILES);
      const files = entries?.filter(({ mode }) => mode.startsWith("100"));
      return files && new Map(files.map(({ path, sha }) => [path, sha]));
    },
    tip: async (name) => (await api.get(`/branches/${routePath(name)}`, branch)).commit.id,
    mayWrite: (login) => mayPush(api, data, login, botUser.login),
    other: async (name) => giteaReader((await reach.to(name)) && root.of(name), name),
  };
  return { forge, reach };
}

/** Whose token it is. */
export function giteaIdentity(root: GiteaApi): Promise<Identity> {
  return root.get("/user", z.object({ login: z.string(), email: z.string() }));
}

/** A repository as one token sees it. Nothing, if it does not exist or is hidden from the token. */
export async function connectToGitea(
  { url, token, http }: { url: string; token: string; http: Http },
  fullName: string,
  allowed: ReadAllowances,
): Promise<GiteaConnection | undefined> {
  const gitToken = async (): Promise<string> => token;
  const root = tokenApi(url, http, gitToken);
  const botUser = await giteaIdentity(root);
  const data = await root.of(fullName).find("", giteaRepository, [403, 404]);
  return data && giteaForge({ root, data, botUser, gitToken, allowed });
}
