import type { ChoreView } from "../../messages/views.ts";
import { findingOf } from "../../model/finding.ts";
import { failedPlan, type Plan } from "../../model/plan.ts";
import { assemble } from "../../plan/assemble.ts";
import type { Choice } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import type { UpdateBranch } from "./update-branch.ts";
import { skipUsedVersions } from "./used-versions.ts";

/** A pull request that no release calls for. */
export interface Chore {
  kind: "ensure" | "onboarding";
  /** What a person declines by closing it. */
  subject: string;
  view: ChoreView;
  /** The same work, on a branch that people have worked on. */
  onBranch(branch: PlanContext): Promise<Plan>;
}

/** A plan on a base's tip, with the choices that it came from. */
export interface BranchPlan {
  base: BaseBranch;
  choices: Choice[];
  plan: Plan;
  chore?: Chore;
}

/** A refusal, in choosing or in planning, gives a plan that has failed. */
export async function planBranch(
  repo: RepoContext,
  base: BaseBranch,
  update: UpdateBranch,
  choose: () => Promise<Choice[]>,
): Promise<BranchPlan> {
  try {
    const choices = await choose();
    const time = await repo.lockTime(base, update.branch);
    return {
      base,
      choices,
      plan: await skipUsedVersions(repo, base, ({ tree }) =>
        assemble(base.planContext, choices, { level: update.state.level, released: tree, time }),
      ),
    };
  } catch (error) {
    return { base, choices: [], plan: failedPlan([findingOf(error)]) };
  }
}
