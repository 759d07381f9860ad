import type { ChoreView } from "../../messages/views.ts";
import { type Finding, findingOf, isError, isWaiting } from "../../model/finding.ts";
import { failedPlan, type Plan } from "../../model/plan.ts";
import { assemble } from "../../plan/assemble.ts";
import { planEach } from "../../plan/bump.ts";
import type { Choice } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import { isHeldBy } from "../../plan/promotion/holdings.ts";
import type { Standing } from "../../plan/promotion/standing.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { followedAs } from "../repo/entries.ts";
import { currentChoices } from "./choices.ts";
import { newDigest } from "./digest.ts";
import type { UpdateBranch } from "./update-branch.ts";
import { skipUsedVersions } from "./used-versions.ts";

/** A pull request that no release calls for. */
export interface Chore {
  kind: "ensure" | "onboarding" | "follow-up";
  /** What a person declines by closing it. */
  subject: string;
  view: ChoreView;
  /** The same work, on a branch that people have worked on. */
  onBranch(branch: PlanContext): Promise<Plan>;
  /** In place of `view`, for the tree that merging such a branch would give. */
  viewOf?(tree: string): Promise<ChoreView>;
  /** Merged pull requests that are to link to it. */
  follows?: number[];
}

/** A plan on a base's tip, with the choices that it came from. */
export interface BranchPlan {
  base: BaseBranch;
  choices: Choice[];
  plan: Plan;
  chore?: Chore;
  /** Why some discovered upstreams' choices are not in it. */
  leftOut?: Finding[];
  /** The choices that follow an earlier environment. */
  promotions?: (Standing & Pick<Choice, "followed" | "release">)[];
}

/** Whether a failure may be gone at the next try. */
export function isPassing(found: Finding): boolean {
  return found.rule === "lookup-failed" || isWaiting(found);
}

/** A refusal, in choosing or in planning, gives a plan that has failed. */
export async function planBranch(
  repo: RepoContext,
  base: BaseBranch,
  update: UpdateBranch,
  choose: () => Promise<Choice[]>,
): Promise<BranchPlan> {
  try {
    const wanted = await choose();
    const make = await planner(repo, base, update);
    const failures = new Map<string, Finding[]>();
    await planEach(wanted, make, failures);
    const leftOut = [...failures.values()].flat();
    const choices = await withoutFailed(base, update, wanted, failures, make);
    const plan = choices && (await make(choices));
    if (!plan || (leftOut.length > 0 && plan.changes.length === 0))
      return {
        base,
        choices: [],
        plan: failedPlan([...leftOut, ...(plan?.findings.filter(isError) ?? [])]),
      };
    const promotions = await promotionsAmong(choices, plan);
    return { base, choices, plan: await withDigests(plan, choices), leftOut, promotions };
  } catch (error) {
    return { base, choices: [], plan: failedPlan([findingOf(error)]) };
  }
}

type Planner = (choices: readonly Choice[]) => Promise<Plan>;

/** The same choices are planned only once. */
async function planner(
  repo: RepoContext,
  base: BaseBranch,
  update: UpdateBranch,
): Promise<Planner> {
  const options = { level: update.state.level, time: await repo.lockTime(base, update.branch) };
  const plans = new Map<string, Promise<Plan>>();
  return (choices) => {
    const key = choices.map(({ followed, release }) => `${followed.name}@${release.tag}`).join();
    const plan =
      plans.get(key) ??
      skipUsedVersions(repo, base, ({ tree }) =>
        assemble(base.planContext, choices, { ...options, released: tree }),
      );
    plans.set(key, plan);
    return plan;
  };
}

/**
 * An upstream whose choice has failed keeps the release that the branch has. Nothing, if that cannot
 * be planned just now either, since a move is not dropped for a host that is down.
 */
async function withoutFailed(
  { planContext }: BaseBranch,
  { state }: UpdateBranch,
  wanted: Choice[],
  failures: ReadonlyMap<string, Finding[]>,
  make: Planner,
): Promise<Choice[] | undefined> {
  const moves = state.moves.filter((move) =>
    failures.has(followedAs(planContext, move)?.name ?? ""),
  );
  const current = await currentChoices(planContext, { ...state, moves });
  const choices = wanted.flatMap((choice) =>
    failures.has(choice.followed.name)
      ? current.filter(({ followed }) => followed === choice.followed)
      : choice,
  );
  if (current.length === 0) return choices;
  const again = new Map<string, Finding[]>();
  await planEach(choices, make, again);
  if ([...again.values()].flat().some(isPassing)) return undefined;
  return choices.filter(({ followed }) => !again.has(followed.name));
}

async function withDigests(plan: Plan, choices: readonly Choice[]): Promise<Plan> {
  const moves = plan.moves.map(async (move) => {
    const choice = choices.find(({ followed }) => followed.name === move.upstream);
    return { ...move, digest: choice && (await newDigest(choice)) };
  });
  return { ...plan, moves: await Promise.all(moves) };
}

async function promotionsAmong(
  choices: readonly Choice[],
  { moves }: Plan,
): Promise<BranchPlan["promotions"]> {
  const each = choices.map(async ({ followed, release }) => {
    const { promotion, name, upstream } = followed;
    const standing = await promotion?.standingFor(release.version);
    const isPromoted =
      standing?.state === "due" &&
      isHeldBy(standing.earlier, release.version, upstream) &&
      moves.some((move) => move.upstream === name);
    return isPromoted ? [{ ...standing, followed, release }] : [];
  });
  return (await Promise.all(each)).flat();
}
