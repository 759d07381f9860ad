import type { Pull } from "../../forge/pulls.ts";
import { planView } from "../../messages/plan-view.ts";
import { Refusal } from "../../model/finding.ts";
import { hasFailed, type Plan } from "../../model/plan.ts";
import { compareVersions, type Level } from "../../model/version.ts";
import { assemble } from "../../plan/assemble.ts";
import { type Choice, choose, parseRequest, type Request, wouldMove } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import { planOnBranch, planVersions } from "../../plan/on-branch.ts";
import { didYouMean } from "../../text/nearest.ts";
import { commitMessage } from "../branches/commit-message.ts";
import { addOnTop } from "../branches/commits.ts";
import type { BaseBranch } from "../repo/context.ts";
import { type KeptChoice, stateOf } from "../repo/markers.ts";
import { slugFor } from "../updates/find.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { skipUsedVersions } from "../updates/used-versions.ts";
import { baseOf, type CommandCall, ourUpdate, type Reply, refusal } from "./call.ts";

export async function bump(call: CommandCall): Promise<Reply> {
  const { repo, update, pull } = call;
  const requests = call.args.map(parseRequest);
  if (new Set(requests.map(({ name }) => name)).size < requests.length)
    throw refusal("An upstream is named twice.");
  if (pull && !update) return addCommit(call, pull, requests);
  if (update?.state.chore)
    throw refusal("This pull request is no release's; `bump` on the dashboard.");
  if (update && requests.length === 0) {
    call.updates.amend(update, { state: { choices: [] } });
    return { says: "following", updates: [update] };
  }
  const [first = repo.defaultBranch] = repo.bases.keys();
  const base = await baseOf(call, update?.base ?? first);
  if (requests.length > 0)
    return { says: "chosen", updates: [await keep(call, base, requests, update)] };
  const updates: UpdateBranch[] = [];
  for (const choice of await choose(base.planContext, [])) {
    if (!choice.pinnedBy && (await wouldMove(choice)))
      updates.push(await keep(call, base, [{ name: choice.followed.name }]));
  }
  return { says: updates.length > 0 ? "chosen" : "current", updates };
}

export async function backport(call: CommandCall): Promise<Reply> {
  const { repo, pull, args } = call;
  // Most backports are asked for once the pull request has been merged.
  const { moves: made } = pull && repo.isOurs(pull) ? stateOf(pull.body) : ourUpdate(call).state;
  const others = [...repo.bases.keys()].filter((name) => name !== pull?.base);
  const [name = ""] = args;
  const base = args.length === 1 && others.includes(name) && repo.bases.get(name);
  if (!base) {
    throw refusal(
      `\`backport\` takes one other branch of \`branches\`.${didYouMean(name, others)}`,
    );
  }
  const roots = made.filter(({ pinnedBy }) => !made.some((move) => move.name === pinnedBy));
  for (const { name: upstream, tag } of roots) {
    const followed = base.planContext.get(upstream);
    const release = await followed.upstream.require(tag);
    if (!(await wouldMove({ followed, release, byPerson: false })))
      throw refusal(`${base.name} already holds ${upstream} ${tag}, or a later release.`);
  }
  const requests = roots.map(({ name: upstream, tag }) => ({ name: upstream, tag }));
  return { says: "chosen", updates: [await keep(call, base, requests)] };
}

/** Keeps a person's choice in an update branch, once it has been shown that it can be carried out. */
async function keep(
  call: CommandCall,
  base: BaseBranch,
  requests: Request[],
  given?: UpdateBranch,
): Promise<UpdateBranch> {
  const chosen = await choose(base.planContext, requests);
  const plan = requireSound(
    await assemble(base.planContext, chosen, { time: await call.repo.lockTime(base) }),
  );
  const named = chosen.filter(({ followed }) =>
    requests.some(({ name }) => name === followed.name),
  );
  const [first] = named;
  if (!first || plan.changes.length === 0)
    throw refusal(
      `${base.name} already holds ${call.args.join(" ") || "that"}; nothing would change.`,
    );
  const update = given ?? call.updates.get(base.name, await slugFor(first.followed, first.release));
  if (update.state.hold) throw refusal("Its pull request is on hold; `unhold` it first.");
  const kept = await Promise.all(named.map((choice) => keptChoice(choice)));
  const others = update.state.choices.filter(({ name }) => !kept.some((own) => own.name === name));
  call.updates.amend(update, { state: { choices: [...others, ...kept] } });
  return update;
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
  call: CommandCall,
  pull: Pull,
  requests: Request[],
  level?: Level,
): Promise<Reply> {
  return commitTo(call, pull, async (base, branch) => {
    const time = await call.repo.lockTime(base, pull.branch);
    if (requests.length > 0)
      return planOnBranch(base.planContext, branch, await choose(base.planContext, requests), {
        time,
      });
    return planVersions(base.planContext, branch, await changedBy(call, base, pull), {
      level,
      time,
    });
  });
}

export async function changedBy(
  { repo }: CommandCall,
  base: BaseBranch,
  pull: Pull,
): Promise<string[]> {
  const { clone } = repo.services;
  const { tree } = await clone.merge(repo.tips.get(pull.branch) ?? "", base.tip);
  return (await clone.tree(tree)).differences(await clone.tree(base.tip));
}

export async function commitTo(
  call: CommandCall,
  pull: Pull,
  plan: (base: BaseBranch, branch: PlanContext) => Promise<Plan>,
): Promise<Reply> {
  const { repo } = call;
  if (pull.state !== "open" || !repo.tips.has(pull.branch))
    throw refusal(`This pull request is ${pull.state}, so nothing can be added to it.`);
  if (pull.branch === repo.defaultBranch || repo.bases.has(pull.branch))
    throw refusal(`Its branch is ${pull.branch}, which Chartwright never pushes to.`);
  const base = await baseOf(call, pull.base);
  const added = requireSound(
    await addOnTop(repo, base, {
      branch: pull.branch,
      redone: [],
      plan: (branch) =>
        skipUsedVersions(repo, base, (planContext) => plan({ ...base, planContext }, branch)),
      message: (made) => commitMessage(repo, base, made),
    }),
  );
  const says = added.changes.length > 0 ? "committed" : "current";
  return { says, view: { ...planView(added), findings: added.findings } };
}
