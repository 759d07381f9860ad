import { planBump } from "../plan/assemble.ts";
import { parseRequest } from "../plan/choose.ts";
import { PlanContext } from "../plan/context.ts";
import { didYouMean } from "../text/nearest.ts";
import { applyPlan } from "./apply-plan.ts";
import { type CliContext, type CommandResult, UsageError } from "./context.ts";
import { openTree, openUpstreams, requireConfig } from "./workspace.ts";

export async function bump(
  cli: CliContext,
  names: string[],
  dryRun: boolean,
): Promise<CommandResult> {
  const tree = openTree(cli);
  const config = await requireConfig(tree);
  const requests = [...new Set(names)].map(parseRequest);
  for (const [index, { name, tag }] of requests.entries()) {
    if (!config.upstreams.has(name)) {
      throw new UsageError(
        `The config has no upstream ${name}.${didYouMean(name, [...config.upstreams.keys()])}`,
      );
    }
    if (tag === "") throw new UsageError(`${name}@ needs a tag after the @.`);
    if (requests.findIndex((other) => other.name === name) < index)
      throw new UsageError(`${name} is named twice.`);
  }
  const context = new PlanContext(tree, config, await openUpstreams(cli));
  return applyPlan(await planBump(context, requests, { now: new Date() }), cli, dryRun);
}
