import { lineOfReleases } from "../../discover/peers.ts";
import { isSameVersion } from "../../model/version.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { offerTo } from "../../plan/promotion/offers.ts";
import { allAbout } from "../repo/entries.ts";
import { type StoredMove, stateOf } from "../repo/markers.ts";
import { isIgnoredRelease } from "../updates/holds.ts";
import { slugFor } from "../updates/slugs.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { baseOf, type CommandCall, type Reply, refusal } from "./call.ts";

/** `promote [NAME…]`. With no name: what follows this pull request or, on the dashboard, all. */
export async function promote(call: CommandCall): Promise<Reply> {
  const { repo, pull, args, updates } = call;
  const [first = repo.defaultBranch] = repo.bases.keys();
  const base = await baseOf(call, pull?.base ?? first);
  if (!repo.bases.has(base.name)) throw refusal(`${base.name} is not one of \`branches\`.`);
  if (pull && args.length === 0 && !repo.isOurs(pull))
    throw refusal("Name what to promote, as in `/chartwright promote NAME`.");
  const { planContext } = base;
  const moves = pull && args.length === 0 ? stateOf(pull.body).moves : undefined;
  const meant =
    args.length > 0
      ? args.flatMap((name) => planContext.named(name))
      : [...planContext.followed.values()];
  const due: { update: UpdateBranch; key: string }[] = [];
  const causes: string[] = [];
  for (const followed of new Set(meant)) {
    const offer = await offerTo(followed);
    if (!offer || (moves && !moves.some((move) => isOfLine(planContext, move, followed)))) continue;
    const { release, finding, obstacle, arrival, key } = offer;
    if (!release) {
      const cause =
        obstacle && `${followed.name} cannot take what its earlier paths hold: ${obstacle}.`;
      causes.push(finding?.message ?? cause ?? "");
      continue;
    }
    const isShown = ({ tag }: StoredMove): boolean =>
      isSameVersion(followed.upstream.readVersion(tag), release.version);
    if (moves && !moves.some(isShown)) continue;
    const named = `${followed.name} ${release.tag}`;
    if (arrival && arrival.at > call.at && arrival.at <= repo.now)
      throw refusal(`${named} began to wait after this comment. Look again, and repeat.`);
    const update = updates.get(base.name, await slugFor(followed, release));
    if (isIgnoredRelease(call.dashboard.state.ignores, followed, release))
      causes.push(`${named} is ignored; \`unignore\` it first.`);
    else if (update.state.hold)
      causes.push(`The pull request of ${followed.name} is on hold; \`unhold\` it first.`);
    else due.push({ update, key });
  }
  if (due.length === 0)
    throw refusal(
      causes.find((cause) => cause) ??
        "Nothing of that waits for a promotion; the dashboard shows each environment.",
    );
  for (const { update, key } of due) {
    base.timeline.waived.add(key);
    const { promoted = [] } = updates.get(base.name, update.slug).state;
    updates.amend(update, { state: { promoted: [...promoted, key] } });
  }
  return { says: "promoted", updates: due.map(({ update }) => update) };
}

function isOfLine(
  planContext: PlanContext,
  move: StoredMove,
  { config }: FollowedUpstream,
): boolean {
  return allAbout(planContext, move).some(
    (other) => lineOfReleases(other.config) === lineOfReleases(config),
  );
}
