import { sameLogin } from "../../forge/forge.ts";
import type { Pull } from "../../forge/pulls.ts";
import { BRANCH_PREFIX, type RepoContext } from "../repo/context.ts";
import { PULL, type PullState, stateOf } from "../repo/markers.ts";

/** One of our branches, with the pull request that it has or may get. */
export interface UpdateBranch {
  readonly base: string;
  readonly slug: string;
  readonly branch: string;
  readonly pull?: Readonly<Pull>;
  /** What its marker is to say. */
  readonly state: Readonly<PullState>;
  /** A person's order for this job alone. `recreate` may discard commits made before `at`. */
  readonly order?: { verb: "rebase" | "recreate"; at: number };
  /** A person has asked for it, so an earlier refusal no longer counts. */
  readonly isAsked?: boolean;
}

/** The repository's job reports on these, and a job of its own on any other. */
export function isUpdatePull(
  { author, isFromFork, branch, base }: Pick<Pull, "author" | "isFromFork" | "branch" | "base">,
  bot: string,
): boolean {
  return sameLogin(author, bot) && !isFromFork && branch.startsWith(`${BRANCH_PREFIX}${base}/`);
}

export function hasOpenPull<Update extends UpdateBranch>(
  update: Update,
): update is Update & { pull: Pull } {
  return update.pull?.state === "open";
}

/** What a command may ask of an update branch before it is synced. */
type Amendment = Pick<UpdateBranch, "order" | "isAsked"> & { state?: Partial<PullState> };

/** The update branches as a job finds them, and as its commands want them. */
export class UpdateBranches {
  readonly #byBranch = new Map<string, UpdateBranch>();

  constructor(repo: RepoContext) {
    for (const pull of repo.open) {
      const { base, branch, body } = pull;
      const prefix = `${BRANCH_PREFIX}${base}/`;
      // One that a person gave another base is theirs now; its branch is left to them.
      if (!repo.isOurs(pull) || !branch.startsWith(prefix) || PULL.isNewer(body)) continue;
      const slug = branch.slice(prefix.length);
      this.#byBranch.set(branch, { base, slug, branch, pull, state: stateOf(body) });
    }
  }

  /** Adds it, if it is new. */
  get(base: string, slug: string): UpdateBranch {
    const branch = `${BRANCH_PREFIX}${base}/${slug}`;
    const update = this.#byBranch.get(branch) ?? { base, slug, branch, state: stateOf("") };
    this.#byBranch.set(branch, update);
    return update;
  }

  amend({ base, slug }: UpdateBranch, { state, ...rest }: Amendment): void {
    const old = this.get(base, slug);
    this.#byBranch.set(old.branch, { ...old, ...rest, state: { ...old.state, ...state } });
  }

  all(): UpdateBranch[] {
    return [...this.#byBranch.values()];
  }

  of(number: number): UpdateBranch | undefined {
    return this.all().find(({ pull }) => pull?.number === number);
  }
}
