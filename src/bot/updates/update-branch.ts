import type { Pull } from "../../forge/github/pulls.ts";
import type { Finding } from "../../model/finding.ts";
import { BRANCH_PREFIX, type RepoContext } from "../repo/context.ts";
import { PULL, type PullState, stateOf } from "../repo/markers.ts";

/** One of our branches, with the pull request that it has or may get, as a job leaves it. */
export interface UpdateBranch {
  base: string;
  slug: string;
  branch: string;
  pull?: Pull;
  /** What its marker is to say. Commands change it before the update branch is synced. */
  state: PullState;
  /** A person's order for this job alone. `recreate` may discard commits made before `at`. */
  order?: { verb: "rebase" | "recreate"; at: number };
  /** A person has asked for it, so an earlier refusal no longer counts. */
  isAsked?: boolean;
  /** Why it is not as it should be. */
  problems: Finding[];
  /** Releases that were not offered: a person closed or reverted that pull request. */
  declined: { name: string; tag: string; number: number }[];
  /** Releases that wait for room under `pullRequests.limit`. */
  limited: string[];
  /** A command could not be carried out yet, and may be a `hold`. */
  hasCommandsWaiting?: boolean;
  /** This job merged it. */
  didMerge?: boolean;
  /** What went wrong on the way to GitHub, and is worth another try. */
  failure?: unknown;
}

export class UpdateBranches {
  readonly #byBranch = new Map<string, UpdateBranch>();

  constructor(repo: RepoContext) {
    for (const pull of repo.open) {
      const prefix = `${BRANCH_PREFIX}${pull.base}/`;
      // One that a person gave another base is theirs now; its branch is left to them.
      if (!repo.isOurs(pull) || !pull.branch.startsWith(prefix) || PULL.isNewer(pull.body))
        continue;
      Object.assign(this.get(pull.base, pull.branch.slice(prefix.length)), {
        pull,
        state: stateOf(pull.body),
      });
    }
  }

  get(base: string, slug: string): UpdateBranch {
    const branch = `${BRANCH_PREFIX}${base}/${slug}`;
    const update = this.#byBranch.get(branch) ?? {
      base,
      slug,
      branch,
      state: stateOf(""),
      problems: [],
      declined: [],
      limited: [],
    };
    this.#byBranch.set(branch, update);
    return update;
  }

  all(): UpdateBranch[] {
    return [...this.#byBranch.values()];
  }

  on(base: string): UpdateBranch[] {
    return this.all().filter((update) => update.base === base);
  }

  of(number: number): UpdateBranch | undefined {
    return this.all().find(({ pull }) => pull?.number === number);
  }

  open(): (UpdateBranch & { pull: Pull })[] {
    return this.all().filter(
      (update): update is UpdateBranch & { pull: Pull } => update.pull?.state === "open",
    );
  }
}
