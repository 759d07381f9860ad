import type { Forge } from "../../forge/forge.ts";
import type { Clone } from "../../git/clone.ts";
import type { Templates } from "../../messages/templates.ts";
import type { Http } from "../../net/http.ts";
import type { Registry } from "../../net/registry.ts";
import type { PublishServices } from "../../publish/services.ts";
import type { FactStore } from "../../queue/fact-store.ts";
import type { JobMessage } from "../../queue/queue.ts";
import type { Sign } from "../../signing/sign.ts";
import type { UpstreamClient } from "../../upstreams/source.ts";
import type { DiscoveryCache } from "./discovery-cache.ts";
import type { ReviewCache } from "./review-cache.ts";

/** All that one repository's job may use. The App and `chartwright run` each make their own. */
export interface RepoServices {
  /** The job's name in the fact store. */
  job: string;
  forge: Forge;
  clone: Clone;
  upstreamClient: UpstreamClient;
  /** For hosts that the config names. The registry client has this repository's logins. */
  http: Http;
  registry: Registry;
  sign: Sign;
  /** Whether this repository may show the files and links of that private one. */
  mayShow(fullName: string): boolean;
  templates: Templates;
  helm: string;
  reviews: ReviewCache;
  discoveries: DiscoveryCache;
  factStore: FactStore;
  /** Only the App hears of every pull request, so only its check run can be required. */
  reportsChecks: boolean;
  /** Missing, unless the operator has turned rehearsals on. */
  askForRehearsal?(pull: number): Promise<void>;
}

/** What a job has from its queue, and may ask of it. */
export interface JobContext {
  messages: JobMessage[];
  ack(messageId: string): Promise<void>;
  /** Asks for these jobs to be run. */
  wake(jobs: string[]): Promise<void>;
  /** A failure will not be tried again, so it must be told now. */
  isLastTry: boolean;
}

export function publishServicesOf(services: RepoServices): PublishServices {
  return { ...services, pages: services.clone, botUser: services.forge.botUser };
}
