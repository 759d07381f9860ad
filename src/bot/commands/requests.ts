import { parseTag } from "../../model/version.ts";
import type { Request } from "../../plan/choose.ts";
import { parseRequest } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import { followedAs } from "../repo/entries.ts";
import { type CommandCall, refusal } from "./call.ts";

/** `NAME@TAG`, also as people say it: `NAME TAG`, or `TAG` where only one upstream can be meant. */
export function requestsOf(call: CommandCall, args: string[], planContext: PlanContext): Request[] {
  const requests: Request[] = [];
  for (const arg of args) {
    const last = requests.at(-1);
    if (!isTag(planContext, arg)) requests.push(parseRequest(arg));
    else if (last && last.tag === undefined) last.tag = arg;
    else requests.push({ name: onlyUpstream(call, planContext, arg), tag: arg });
  }
  return requests;
}

export function isUpstreamName({ followed }: PlanContext, word: string): boolean {
  return [...followed.values()].some(({ name, config }) => [name, config.shortName].includes(word));
}

function isTag(planContext: PlanContext, word: string): boolean {
  if (word.includes("@") || isUpstreamName(planContext, word)) return false;
  return (
    /^v?\d/i.test(word) ||
    [...planContext.followed.values()].some(
      ({ upstream: { tagPattern } }) => tagPattern && parseTag(word, tagPattern),
    )
  );
}

function onlyUpstream(
  { update, verb }: CommandCall,
  planContext: PlanContext,
  tag: string,
): string {
  const moves = update?.state.moves ?? [];
  const meant = update
    ? moves
        .filter(({ pinnedBy }) => !moves.some(({ name }) => name === pinnedBy))
        .flatMap((move) => followedAs(planContext, move) ?? [])
    : [...planContext.followed.values()];
  const [first, second] = new Set(meant.map(({ name, config }) => config.partOf ?? name));
  if (first && !second) return first;
  throw refusal(
    `Say which upstream ${tag} is of, as in \`/chartwright ${verb} ${first ?? "NAME"}@${tag}\`.`,
  );
}
