import { policyFor } from "../../config/upstream.ts";
import type { Release } from "../../model/release.ts";
import { highest, levelBetween } from "../../model/version.ts";
import type { Request } from "../../plan/choose.ts";
import { wouldMove } from "../../plan/choose.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { nearestOrAll } from "../../text/nearest.ts";
import type { BaseBranch } from "../repo/context.ts";
import { allAbout, followedAs, originIdIn } from "../repo/entries.ts";
import { stateOf } from "../repo/markers.ts";
import { keep } from "./bump.ts";
import { type CommandCall, ourUpdate, type Reply, refusal } from "./call.ts";

export async function backport(call: CommandCall): Promise<Reply> {
  const { repo, pull, args } = call;
  // Most backports are asked for once the pull request has been merged.
  const { moves: made } = pull && repo.isOurs(pull) ? stateOf(pull.body) : ourUpdate(call).state;
  const others = [...repo.bases.keys()].filter((name) => name !== pull?.base);
  const [name = ""] = args;
  const base = args.length === 1 && others.includes(name) && repo.bases.get(name);
  if (!base) {
    throw refusal(
      `\`backport\` takes one other branch of \`branches\`.${nearestOrAll(name, others, "others")}`,
    );
  }
  const roots = made.filter(({ pinnedBy }) => !made.some((move) => move.name === pinnedBy));
  const requests: Request[] = [];
  for (const move of roots) {
    const { tag } = move;
    const followed = followedAs(base.planContext, move) ?? allAbout(base.planContext, move)[0];
    if (!followed) throw refusal(`${base.name} does not follow ${originIdIn(move) ?? move.name}.`);
    const upstream = followed.name;
    if (requests.some((other) => other.name === upstream)) continue;
    requests.push({ name: upstream, tag });
    const release = await followed.upstream.require(tag);
    if (!(await wouldMove({ followed, release, byPerson: false })))
      throw refusal(`${base.name} already holds ${upstream} ${tag}, or a later release.`);
    await requireInRange(base, followed, release);
  }
  return { says: "chosen", updates: [await keep(call, base, requests)] };
}

async function requireInRange(
  base: BaseBranch,
  followed: FollowedUpstream,
  { tag, version }: Release,
): Promise<void> {
  const { name, config } = followed;
  const { versions } = policyFor(config, levelBetween(highest(await followed.held()), version));
  if (!versions || (await followed.policyObstacle(version)) !== "outside `versions`") return;
  const within = (await followed.candidates()).at(-1);
  const newest = within
    ? `The newest release within it is ${within.tag}.`
    : "It has no release within that.";
  throw refusal(
    `${base.name} keeps ${name} to \`versions: ${versions.text}\`, which leaves out ${tag}. ${newest}`,
  );
}
