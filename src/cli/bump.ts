import { loadConfig } from "../config/load.ts";
import { isUnfollowed } from "../discover/resolution.ts";
import { finding, findingOf } from "../model/finding.ts";
import type { Timeline } from "../model/history.ts";
import { planBump } from "../plan/bump.ts";
import { parseRequest, type Request } from "../plan/choose.ts";
import type { PlanContext } from "../plan/context.ts";
import { discoveringConfig, resolveRepository } from "../plan/open.ts";
import { applyPlan } from "./apply-plan.ts";
import { type CliContext, type CommandResult, UsageError } from "./context.ts";
import { withTimeline } from "./timeline.ts";
import { isNotMirrored, notMirrored, openTree, openUpstreams } from "./workspace.ts";
import { undoKilledWrites } from "./write-changes.ts";

export function bump(cli: CliContext, names: string[], dryRun: boolean): Promise<CommandResult> {
  return withTimeline(cli.cwd, (timeline) => bumpAt(cli, names, dryRun, timeline));
}

async function bumpAt(
  cli: CliContext,
  names: string[],
  dryRun: boolean,
  timeline: Timeline,
): Promise<CommandResult> {
  if (!dryRun) undoKilledWrites(cli.cwd);
  const tree = openTree(cli);
  const config = (await loadConfig(tree)) ?? discoveringConfig();
  const client = await openUpstreams(cli);
  const { context, seen, unread } = await resolveRepository(tree, config, client, { timeline });
  const named = requestsFor(context, [...new Set(names)].map(parseRequest));
  const all = [...context.followed.values()];
  const lacking = new Set(named.length > 0 ? [] : all.filter((one) => isNotMirrored(client, one)));
  const requests =
    named.length > 0 ? named : all.filter((one) => !lacking.has(one)).map(({ name }) => ({ name }));
  const plan = await planBump(context, requests, { now: new Date() });
  const skipped = named.length > 0 ? [] : seen.filter(isUnfollowed);
  const notes = [
    ...unread,
    ...[...lacking].map(notMirrored),
    ...(skipped.length > 0
      ? [
          finding(
            "not-followed",
            "note",
            `References that cannot be followed: ${skipped.length}. \`chartwright outdated\` says why.`,
          ),
        ]
      : []),
  ];
  return applyPlan({ ...plan, findings: [...plan.findings, ...notes] }, cli, dryRun);
}

function requestsFor(context: PlanContext, given: readonly Request[]): Request[] {
  const requests = new Map<string, Request>();
  for (const [index, { name, tag }] of given.entries()) {
    if (tag === "") throw new UsageError(`${name}@ needs a tag after the @.`);
    if (given.findIndex((other) => other.name === name) < index)
      throw new UsageError(`${name} is named twice.`);
    try {
      for (const part of context.meant(name, tag !== undefined))
        if (part.name === name || !requests.has(part.name))
          requests.set(part.name, { name: part.name, tag });
    } catch (error) {
      throw new UsageError(findingOf(error).message);
    }
  }
  return [...requests.values()];
}
