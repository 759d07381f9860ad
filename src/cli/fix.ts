import { planFix } from "../check/fix.ts";
import { loadConfig } from "../config/load.ts";
import { configSchema } from "../config/schema.ts";
import { Survey } from "../plan/context.ts";
import { applyPlan } from "./apply-plan.ts";
import { withBase } from "./base.ts";
import type { Outcome, Terminal } from "./context.ts";
import { openOutside, openTree } from "./workspace.ts";

export async function fix(
  terminal: Terminal,
  { dryRun = false, base }: { dryRun?: boolean; base?: string },
): Promise<Outcome> {
  const tree = openTree(terminal);
  const config = (await loadConfig(tree)) ?? configSchema.parse({});
  const survey = new Survey(tree, config, await openOutside(terminal));
  const plan = await withBase(terminal.cwd, base, (change) =>
    planFix(survey, { ...change, time: { now: new Date() } }),
  );
  return applyPlan(plan, terminal, dryRun);
}
