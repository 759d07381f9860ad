import type { Octokit } from "octokit";
import { unlessStatus } from "../../forge/github/client.ts";
import { githubForge, type RepositoryData } from "../../forge/github/forge.ts";
import { isAmong, loginsFor } from "../../net/credentials.ts";
import { Registry } from "../../net/registry.ts";
import type { Follower, JobHost, TokenScope } from "../job-host.ts";
import type { Connection, Installations, JobServices } from "../job-services.ts";
import type { Job } from "../jobs.ts";
import { ownScope, RepoAccess } from "./access.ts";
import type { AppClients } from "./clients.ts";
import { recoverDeliveries } from "./recovery.ts";

/** What a job asks GitHub as the App. It keeps nothing. */
export class AppInstallations implements Installations {
  constructor(
    private readonly clients: AppClients,
    private readonly host: Pick<JobHost, "tokens" | "factStore">,
  ) {}

  recover(services: JobServices, job: Job): Promise<void> {
    return recoverDeliveries(services, job, this.clients.asApp(this.host.tokens));
  }

  async ids(): Promise<number[]> {
    const { paginate, rest } = this.clients.asApp(this.host.tokens);
    const all = await paginate(rest.apps.listInstallations, { per_page: 100 });
    return all.map(({ id }) => Number(id));
  }

  /** Nothing, if the App has been uninstalled or suspended. */
  async repositoriesOf(installation: number): Promise<Follower[]> {
    const { paginate, rest } = this.#client(installation, { permissions: { metadata: "read" } });
    const listing = paginate(rest.apps.listReposAccessibleToInstallation, { per_page: 100 });
    const all = (await unlessStatus([403, 404], listing)) ?? [];
    return all.filter((data) => this.#serves(data)).map((data) => followerOf(installation, data));
  }

  async connect(installation: number, id: number): Promise<Connection | undefined> {
    const { tokens, factStore } = this.host;
    const { settings, http } = this.clients;
    const octokit = this.#client(installation, ownScope(id));
    const listing = octokit.rest.apps.listReposAccessibleToInstallation();
    const [data] = (await unlessStatus([403, 404, 422], listing))?.data.repositories ?? [];
    if (!data || !this.#serves(data)) return undefined;
    const follower = followerOf(installation, data);
    const access = new RepoAccess(follower, settings, factStore);
    const forge = githubForge({
      octokit,
      data,
      botUser: await tokens.botUser(installation, id),
      gitToken: (fresh) => tokens.token(installation, ownScope(id), fresh),
      clientFor: async (fullName) =>
        (await access.privateUpstream(fullName))
          ? this.#client(installation, await access.scopeFor(fullName))
          : octokit,
    });
    const registry = new Registry(
      http,
      loginsFor(settings.CHARTWRIGHT_CREDENTIALS, follower.fullName),
    );
    return { forge, follower, http, registry, mayShow: (fullName) => access.mayShow(fullName) };
  }

  #serves({ owner }: RepositoryData): boolean {
    const owners = this.clients.settings.CHARTWRIGHT_OWNERS;
    return !owners || isAmong(owners, owner.login);
  }

  #client(installation: number, scope: TokenScope): Octokit {
    return this.clients.asInstallation(this.host.tokens, installation, scope);
  }
}

function followerOf(installation: number, data: RepositoryData): Follower {
  return {
    installation,
    id: Number(data.id),
    fullName: `${data.owner.login}/${data.name}`,
    private: data.private,
  };
}
