import { INSTALLED } from "../../bot/repo/facts.ts";
import { sameLogin } from "../../forge/forge.ts";
import { memo } from "../../model/memo.ts";
import { isAmong } from "../../net/credentials.ts";
import type { FactStore } from "../../queue/fact-store.ts";
import type { Follower, TokenScope } from "../job-host.ts";
import { jobName } from "../jobs.ts";
import type { JobSettings } from "../settings.ts";

/** A token for one repository reads nothing but that and what is public. */
export function ownScope(id: number): TokenScope {
  return { repository_ids: [id] };
}

/** Which other repositories one may read. Each token is narrowed to a single repository. */
export class RepoAccess {
  constructor(
    private readonly follower: Follower,
    private readonly settings: JobSettings,
    private readonly factStore: FactStore,
  ) {}

  /** A private repository may show its owner's other private ones; a public one only if allowed. */
  mayShow(fullName: string): boolean {
    const [owner = ""] = this.follower.fullName.split("/");
    if (!sameLogin(fullName.split("/")[0], owner)) return false;
    return this.follower.private || isAmong(this.settings.CHARTWRIGHT_PUBLIC_MAY_READ, fullName);
  }

  /**
   * The id of a private repository that may be read. It is looked up once, so that an answer is
   * cached under the login that read it.
   */
  readonly privateUpstream = memo(async (fullName): Promise<number | undefined> => {
    if (!this.mayShow(fullName)) return undefined;
    const job = jobName({ kind: "installation", installation: this.follower.installation });
    const known = await INSTALLED.byTopic(this.factStore, fullName);
    return known.find((other) => other.private && other.job === job)?.id;
  });

  async scopeFor(fullName: string): Promise<TokenScope> {
    const id = await this.privateUpstream(fullName);
    if (!id) return ownScope(this.follower.id);
    return { repository_ids: [id], permissions: { contents: "read", pull_requests: "read" } };
  }
}
