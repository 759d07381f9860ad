import type { Logger } from "pino";
import type { CommentId } from "../forge/issues.ts";
import type { Intake } from "./delivery-trace.ts";
import type { TokenHost } from "./job-host.ts";
import type { RepositoryJob } from "./jobs.ts";

/** All that the server's own process does differently on each forge. It holds the secrets. */
export interface ForgeFront {
  log: Logger;
  tokens: TokenHost;
  /** Turns deliveries into jobs. It only writes to the queue, so the forge is answered at once. */
  webhooks(queue: Intake, bot: CommentReader): Webhooks;
}

/** What taking a comment needs of the App. */
export interface CommentReader {
  /** Its own, by which people may call it. The forge is asked once. */
  login(job: RepositoryJob): Promise<string>;
  acknowledge(job: RepositoryJob, comment: CommentId): void;
}

export interface Webhooks {
  path: string;
  /** The names of the headers that hold these. */
  headers: { id: string; name: string; signature: string };
  verify(payload: string, signature: string): Promise<boolean>;
  receive(delivery: {
    id: string;
    name: string;
    payload: string;
    signature: string;
  }): Promise<void>;
}
