import { memo } from "../../model/memo.ts";
import { isAmong } from "../../net/credentials.ts";
import { sameLogin } from "../forge.ts";
import type { GiteaApi } from "./api.ts";
import { giteaRepository } from "./shapes.ts";

/** The private repositories that others of their owner may read, as `owner` or `owner/repo`. */
export interface ReadAllowances {
  CHARTWRIGHT_PUBLIC_MAY_READ: readonly string[];
  CHARTWRIGHT_PRIVATE_MAY_READ: readonly string[];
}

/** Which other repositories one may read. Gitea's token cannot be narrowed, so we hold it back. */
export class Reach {
  constructor(
    private readonly api: GiteaApi,
    private readonly follower: { fullName: string; private: boolean },
    private readonly allowed: ReadAllowances,
  ) {}

  mayShow(fullName: string): boolean {
    if (sameLogin(fullName, this.follower.fullName)) return true;
    if (!this.#isNeighbour(fullName)) return false;
    const { CHARTWRIGHT_PUBLIC_MAY_READ: byAll, CHARTWRIGHT_PRIVATE_MAY_READ: byPrivate } =
      this.allowed;
    return isAmong(byAll, fullName) || (this.follower.private && isAmong(byPrivate, fullName));
  }

  /** Whether anyone may read a repository, or only some and this one among them. */
  readonly to = memo(async (fullName): Promise<"open" | "allowed" | undefined> => {
    // A former name leads here too, so only the answer says what this is.
    const found = await this.api.of(fullName).find("", giteaRepository, [403, 404]);
    if (!found) return undefined;
    if (!found.private && found.owner.visibility === "public") return "open";
    // An owner that is not public hides all of its repositories, from the same people.
    const isAllowed = found.private
      ? this.mayShow(found.full_name)
      : this.#isNeighbour(found.full_name);
    return isAllowed ? "allowed" : undefined;
  });

  /** The header with which this one reads another repository, if it may. */
  async authorizationFor(fullName: string): Promise<string | undefined> {
    return (await this.to(fullName)) && this.api.site.authorization();
  }

  #isNeighbour(fullName: string): boolean {
    return sameLogin(fullName.split("/")[0], this.follower.fullName.split("/")[0] ?? "");
  }
}
