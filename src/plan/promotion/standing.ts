import type { After } from "../../config/policy.ts";
import type { Finding } from "../../model/finding.ts";
import type { Version } from "../../model/version.ts";
import type { EarlierImages } from "../../upstreams/upstream.ts";
import type { Holding } from "./holdings.ts";

/** When the earlier paths came to hold a version. With no `commit`, that may be longer ago. */
export interface Arrival {
  at: number;
  commit?: string;
}

/** How an upstream stands to the paths that it comes after. */
export interface Standing {
  after: After;
  earlier: Holding[];
  /** `settled`: it has what they hold, or more. `blocked`: the finding says why it cannot be told. */
  state: "settled" | "waiting" | "due" | "blocked";
  /** Names this upstream with what they hold, for a person's word that ends the wait. */
  key: string;
  arrival?: Arrival;
  /** When the wait ends. */
  until?: number;
  /** A person has asked for it now. */
  isWaived?: boolean;
  finding?: Finding;
}

/** What `after` does to one upstream. */
export interface Promotion extends EarlierImages {
  /** One for each `after` that it has; rules may give each size of update its own. */
  standings(): Promise<Standing[]>;
  /** That of the `after` which a move to this version is under, if any. */
  standingFor(version: Version): Promise<Standing | undefined>;
  /** Why this version may not be taken now. */
  obstacle(version: Version): Promise<string | undefined>;
}
