import type { Templates } from "../messages/templates.ts";
import type { Installations } from "./github/installations.ts";
import type { JobHost } from "./job-host.ts";
import type { Settings } from "./settings.ts";

/** What a job's handler works with, for one attempt. */
export interface JobServices {
  /** Counts from 1. */
  attempt: number;
  host: JobHost;
  settings: Settings;
  templates: Templates;
  installations: Installations;
}
