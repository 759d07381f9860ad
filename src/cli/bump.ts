import { planBump } from "../plan/assemble.ts";
import { parseRequest } from "../plan/choose.ts";
import { Survey } from "../plan/context.ts";
import { didYouMean } from "../text/nearest.ts";
import { applyPlan } from "./apply-plan.ts";
import { type Outcome, type Terminal, WrongCall } from "./context.ts";
import { openOutside, openTree, requireConfig } from "./workspace.ts";

export async function bump(terminal: Terminal, names: string[], dryRun: boolean): Promise<Outcome> {
  const tree = openTree(terminal);
  const config = await requireConfig(tree);
  const requests = [...new Set(names)].map(parseRequest);
  for (const [index, { name, tag }] of requests.entries()) {
    if (!config.upstreams.has(name)) {
      throw new WrongCall(
        `The config has no upstream ${name}.${didYouMean(name, [...config.upstreams.keys()])}`,
      );
    }
    if (tag === "") throw new WrongCall(`${name}@ needs a tag after the @.`);
    if (requests.findIndex((other) => other.name === name) < index)
      throw new WrongCall(`${name} is named twice.`);
  }
  const survey = new Survey(tree, config, await openOutside(terminal));
  return applyPlan(await planBump(survey, requests, { now: new Date() }), terminal, dryRun);
}
