import type { Templates } from "../messages/templates.ts";
import type { Installations } from "./github/installations.ts";
import type { UpstreamClients } from "./github/upstream-clients.ts";
import type { JobHost, JobTurn } from "./job-host.ts";
import type { JobSettings } from "./settings.ts";

/** What a job's handler works with, for one attempt. */
export interface JobServices extends JobTurn {
  host: JobHost;
  settings: JobSettings;
  templates: Templates;
  installations: Installations;
  upstreams: UpstreamClients;
  /** The batches of upstreams that an earlier poll is still asking. */
  polling: Set<string>;
}
