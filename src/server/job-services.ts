import type { RepoServices } from "../bot/repo/services.ts";
import type { Templates } from "../messages/templates.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import type { CacheUse, Follower, JobHost, JobTurn } from "./job-host.ts";
import type { Job, RepositoryJob } from "./jobs.ts";
import type { JobSettings } from "./settings.ts";

/** What a job's handler works with, for one attempt. */
export interface JobServices extends JobTurn, ForgeServices {
  host: JobHost;
  settings: JobSettings;
  templates: Templates;
  /** The batches of upstreams that an earlier poll is still asking. */
  polling: Set<string>;
}

/** All that a job does differently on each forge. */
export interface ForgeServices {
  installations: Installations;
  /** Gives each job the upstreams that its repository may see, over one shared cache. */
  upstreams: { open(follower: Follower, use: CacheUse): UpstreamClient };
}

export interface Connection extends Pick<RepoServices, "forge" | "http" | "registry" | "mayShow"> {
  follower: Follower;
}

/** The repositories that we serve. On Gitea, an installation is all those of one owner. */
export interface Installations {
  ids(): Promise<number[]>;
  /** Nothing, if the installation is gone. */
  repositoriesOf(installation: number): Promise<Follower[]>;
  /** A repository by its id, whatever it is called now; nothing if we have lost it. */
  connect(installation: number, id: number): Promise<Connection | undefined>;
  /** Makes up for the deliveries that were missed, and adds its job again. */
  recover(services: JobServices, job: Job): Promise<void>;
  /** Where no delivery is repeated: queues a repository's commands that none has brought. */
  collectCommands?(job: RepositoryJob): Promise<void>;
}
