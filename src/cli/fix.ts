import { orFailure } from "../plan/assemble.ts";
import { planEnsure } from "../plan/ensure.ts";
import { Survey } from "../plan/survey.ts";
import { applyPlan } from "./apply-plan.ts";
import type { Outcome, Terminal } from "./terminal.ts";
import { openOutside, openTree, requireConfig } from "./workspace.ts";

export async function fix(terminal: Terminal, { dryRun = false }): Promise<Outcome> {
  const tree = openTree(terminal);
  const survey = new Survey(tree, await requireConfig(tree), await openOutside(terminal));
  return applyPlan(await orFailure(() => planEnsure(survey)), terminal, dryRun);
}
