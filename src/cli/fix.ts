import { planFix } from "../check/fix.ts";
import { loadConfig } from "../config/load.ts";
import { configSchema } from "../config/schema.ts";
import { PlanContext } from "../plan/context.ts";
import { applyPlan } from "./apply-plan.ts";
import { withBase } from "./base.ts";
import type { CliContext, CommandResult } from "./context.ts";
import { openTree, openUpstreams } from "./workspace.ts";
import { undoKilledWrites } from "./write-changes.ts";

export async function fix(
  cli: CliContext,
  { dryRun = false, base }: { dryRun?: boolean; base?: string },
): Promise<CommandResult> {
  if (!dryRun) undoKilledWrites(cli.cwd);
  const tree = openTree(cli);
  const config = (await loadConfig(tree)) ?? configSchema.parse({});
  const context = new PlanContext(tree, config, await openUpstreams(cli));
  const plan = await withBase(cli.cwd, base, (change) =>
    planFix(context, { ...change, time: { now: new Date() } }),
  );
  return applyPlan(plan, cli, dryRun);
}
