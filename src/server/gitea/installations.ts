import { isUpdatePull } from "../../bot/updates/update-branch.ts";
import { type GiteaApi, listOrNull } from "../../forge/gitea/api.ts";
import { giteaForge } from "../../forge/gitea/forge.ts";
import { type GiteaRepository, giteaRepository } from "../../forge/gitea/shapes.ts";
import { messageOf } from "../../model/finding.ts";
import { isAmong, loginsFor } from "../../net/credentials.ts";
import { Registry } from "../../net/registry.ts";
import type { GuardedHttp } from "../guarded-http.ts";
import type { Follower, SharedHost } from "../job-host.ts";
import type { Connection, Installations, JobServices } from "../job-services.ts";
import { type Job, jobName, type RepositoryJob } from "../jobs.ts";
import type { JobSettings } from "../settings.ts";
import { collectComments, commentsName } from "./comments.ts";

/** The repositories that the bot user has been given the right to push to, by their owners' ids. */
export class GiteaInstallations implements Installations {
  constructor(
    private readonly clients: GuardedHttp,
    private readonly root: GiteaApi,
    private readonly host: SharedHost,
  ) {}

  async ids(): Promise<number[]> {
    const all = await servedRepositories(this.root, this.clients.settings);
    return [...new Set(all.map(({ owner }) => owner.id))];
  }

  async repositoriesOf(installation: number): Promise<Follower[]> {
    const all = await servedRepositories(this.root, this.clients.settings);
    return all.filter(({ owner }) => owner.id === installation).map(followerOf);
  }

  async connect(installation: number, id: number): Promise<Connection | undefined> {
    const { root, host, clients } = this;
    const { settings, http } = clients;
    const data = await this.#find(installation, id);
    if (!data) return undefined;
    const { forge, reach } = giteaForge({
      root,
      data,
      botUser: await host.tokens.botUser(installation, id),
      gitToken: () => host.tokens.appToken(),
      allowed: settings,
    });
    return {
      forge,
      follower: followerOf(data),
      http,
      registry: new Registry(http, loginsFor(settings.CHARTWRIGHT_CREDENTIALS, data.full_name)),
      mayShow: (fullName) => reach.mayShow(fullName),
    };
  }

  /** Gitea repeats no delivery, and sends none when the bot is let in. So all is looked at again. */
  async recover({ host, settings }: JobServices, job: Job): Promise<void> {
    await host.queue.add([jobName(job)], settings.CHARTWRIGHT_POLL_INTERVAL);
    await host.queue.add([jobName({ kind: "sweep" })]);
    for (const data of await servedRepositories(this.root, settings)) {
      if (data.open_pr_counter === 0) continue;
      await this.#checkUnchecked(data).catch((error) => {
        const fields = { repository: data.full_name, cause: messageOf(error) };
        return host.own.log("warn", fields, "Its pull requests could not be polled");
      });
    }
  }

  async collectCommands(job: RepositoryJob): Promise<void> {
    const { installation, id } = job;
    const data = await this.#find(installation, id);
    if (!data) return this.host.factStore.replace(commentsName(job), []);
    const { login } = await this.host.tokens.botUser(installation, id);
    await collectComments(this.host, this.root.of(data.full_name), job, login);
  }

  async #checkUnchecked({ owner: { id: installation }, id }: GiteaRepository): Promise<void> {
    const forge = (await this.connect(installation, id))?.forge;
    if (!forge || forge.repo.isReadOnly) return;
    for (const pull of await forge.pulls.open())
      if (!isUpdatePull(pull, forge.botUser.login) && !(await forge.checks.lastReport(pull.head)))
        await this.host.queue.add([
          jobName({ kind: "check", installation, id, pull: pull.number }),
        ]);
  }

  /** One that has gone to another owner has another job. */
  async #find(installation: number, id: number): Promise<GiteaRepository | undefined> {
    const data = await this.root.find(`/repositories/${id}`, giteaRepository, [403, 404]);
    const isOurs = data?.owner.id === installation && isServed(data, this.clients.settings);
    return isOurs ? data : undefined;
  }
}

export async function servedRepositories(
  root: GiteaApi,
  settings: JobSettings,
): Promise<GiteaRepository[]> {
  const all = await root.all("/user/repos", listOrNull(giteaRepository));
  return all.filter((data) => isServed(data, settings));
}

function isServed({ owner, permissions }: GiteaRepository, settings: JobSettings): boolean {
  const owners = settings.CHARTWRIGHT_OWNERS;
  return !!permissions?.push && (!owners || isAmong(owners, owner.login));
}

function followerOf(data: GiteaRepository): Follower {
  const { id, owner, full_name: fullName } = data;
  return { installation: owner.id, id, fullName, private: data.private };
}
