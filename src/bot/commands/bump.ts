import type { Pull } from "../../forge/github/pulls.ts";
import { Refusal } from "../../model/finding.ts";
import { hasFailed, type Plan } from "../../model/plan.ts";
import { compareVersions, type Level } from "../../model/version.ts";
import { assemble } from "../../plan/assemble.ts";
import { type Choice, choose, moves, parseRequest, type Request } from "../../plan/choose.ts";
import type { Survey } from "../../plan/context.ts";
import { planOnBranch, planVersions } from "../../plan/on-branch.ts";
import { didYouMean } from "../../text/nearest.ts";
import { addOnTop } from "../branches/commits.ts";
import { commitMessage, planView } from "../pulls/text.ts";
import type { Base } from "../repo/context.ts";
import { type KeptChoice, stateOf } from "../repo/markers.ts";
import { slugFor } from "../updates/find.ts";
import type { Lane } from "../updates/update-branch.ts";
import { pastSpentVersions } from "../updates/used-versions.ts";
import { baseOf, type Call, ourLane, type Reply, refusal } from "./call.ts";

export async function bump(call: Call): Promise<Reply> {
  const { visit, lane, pull } = call;
  const requests = call.args.map(parseRequest);
  if (new Set(requests.map(({ name }) => name)).size < requests.length)
    throw refusal("An upstream is named twice.");
  if (pull && !lane) return addCommit(call, pull, requests);
  if (lane?.state.chore)
    throw refusal("This pull request is no release's; `bump` on the dashboard.");
  if (lane && requests.length === 0) {
    lane.state.choices = [];
    return { says: "following", lanes: [lane] };
  }
  const [first = visit.defaultBranch] = visit.bases.keys();
  const base = await baseOf(call, lane?.base ?? first);
  if (requests.length > 0)
    return { says: "chosen", lanes: [await keep(call, base, requests, lane)] };
  const lanes = new Set<Lane>();
  for (const choice of await choose(base.survey, [])) {
    if (!choice.pinnedBy && (await moves(choice)))
      lanes.add(await keep(call, base, [{ name: choice.followed.name }]));
  }
  return { says: lanes.size > 0 ? "chosen" : "current", lanes: [...lanes] };
}

export async function backport(call: Call): Promise<Reply> {
  const { visit, pull, args } = call;
  // Most backports are asked for once the pull request has been merged.
  const { moves: made } = pull && visit.isOurs(pull) ? stateOf(pull.body) : ourLane(call).state;
  const others = [...visit.bases.keys()].filter((name) => name !== pull?.base);
  const [name = ""] = args;
  const base = args.length === 1 && others.includes(name) && visit.bases.get(name);
  if (!base) {
    throw refusal(
      `\`backport\` takes one other branch of \`branches\`.${didYouMean(name, others)}`,
    );
  }
  const roots = made.filter(({ pinnedBy }) => !made.some((move) => move.name === pinnedBy));
  for (const { name: upstream, tag } of roots) {
    const followed = base.survey.get(upstream);
    const release = await followed.upstream.require(tag);
    if (!(await moves({ followed, release, byPerson: false })))
      throw refusal(`${base.name} already holds ${upstream} ${tag}, or a later release.`);
  }
  const requests = roots.map(({ name: upstream, tag }) => ({ name: upstream, tag }));
  return { says: "chosen", lanes: [await keep(call, base, requests)] };
}

/** Keeps a person's choice in a lane, once it has been shown that it can be carried out. */
async function keep(call: Call, base: Base, requests: Request[], given?: Lane): Promise<Lane> {
  const chosen = await choose(base.survey, requests);
  const plan = requireSound(
    await assemble(base.survey, chosen, { time: await call.visit.lockTime(base) }),
  );
  const named = chosen.filter(({ followed }) =>
    requests.some(({ name }) => name === followed.name),
  );
  const [first] = named;
  if (!first || plan.changes.length === 0)
    throw refusal(
      `${base.name} already holds ${call.args.join(" ") || "that"}; nothing would change.`,
    );
  const lane = given ?? call.lanes.get(base.name, await slugFor(first.followed, first.release));
  if (lane.state.hold) throw refusal("Its pull request is on hold; `unhold` it first.");
  const kept = await Promise.all(named.map((choice) => keptChoice(choice)));
  const others = lane.state.choices.filter(({ name }) => !kept.some((own) => own.name === name));
  lane.state.choices = [...others, ...kept];
  return lane;
}

async function keptChoice({ followed, release, byPerson }: Choice): Promise<KeptChoice> {
  const { name } = followed;
  if (!byPerson && !followed.config.pinnedBy) return { name, major: release.version.numbers[0] };
  const lowers = (await followed.held()).some((held) => compareVersions(held, release.version) > 0);
  return { name, tag: release.tag, lowers: lowers || undefined };
}

function requireSound(plan: Plan): Plan {
  const [first] = plan.findings;
  if (first && hasFailed(plan)) throw new Refusal(first.rule, first.message);
  return plan;
}

/** On a person's pull request: their chart versions or, with names, those upstreams' releases. */
export function addCommit(
  call: Call,
  pull: Pull,
  requests: Request[],
  level?: Level,
): Promise<Reply> {
  return commitTo(call, pull, async (base, branch) => {
    const time = await call.visit.lockTime(base, pull.branch);
    if (requests.length > 0)
      return planOnBranch(base.survey, branch, await choose(base.survey, requests), { time });
    return planVersions(base.survey, branch, await changedBy(call, base, pull), { level, time });
  });
}

export async function changedBy({ visit }: Call, base: Base, pull: Pull): Promise<string[]> {
  const { clone } = visit.access;
  const { tree } = await clone.merge(visit.tips.get(pull.branch) ?? "", base.tip);
  return (await clone.tree(tree)).differences(await clone.tree(base.tip));
}

export async function commitTo(
  call: Call,
  pull: Pull,
  plan: (base: Base, branch: Survey) => Promise<Plan>,
): Promise<Reply> {
  const { visit } = call;
  if (pull.state !== "open" || !visit.tips.has(pull.branch))
    throw refusal(`This pull request is ${pull.state}, so nothing can be added to it.`);
  if (pull.branch === visit.defaultBranch || visit.bases.has(pull.branch))
    throw refusal(`Its branch is ${pull.branch}, which Chartwright never pushes to.`);
  const base = await baseOf(call, pull.base);
  const added = requireSound(
    await addOnTop(visit, base, {
      branch: pull.branch,
      redone: [],
      plan: (branch) =>
        pastSpentVersions(visit, base, (survey) => plan({ ...base, survey }, branch)),
      message: (made) => commitMessage(visit, base, made),
    }),
  );
  const says = added.changes.length > 0 ? "committed" : "current";
  return { says, view: { ...planView(added), findings: added.findings } };
}
