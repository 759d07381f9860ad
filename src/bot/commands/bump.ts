import type { Pull } from "../../forge/pulls.ts";
import { planView } from "../../messages/plan-view.ts";
import { type Finding, findingOf, Refusal } from "../../model/finding.ts";
import { hasFailed, type Plan } from "../../model/plan.ts";
import { compareVersions, type Level } from "../../model/version.ts";
import { assemble } from "../../plan/assemble.ts";
import { type Choice, choose, type Request, wouldMove } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { planOnBranch, planVersions } from "../../plan/on-branch.ts";
import { whyNotPromoted } from "../../plan/promotion/offers.ts";
import { commitMessage } from "../branches/commit-message.ts";
import { addOnTop } from "../branches/commits.ts";
import type { BaseBranch } from "../repo/context.ts";
import { entryFor, entryOf } from "../repo/entries.ts";
import { entryKey, type KeptChoice } from "../repo/markers.ts";
import { slugFor } from "../updates/slugs.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";
import { skipUsedVersions } from "../updates/used-versions.ts";
import { baseOf, type CommandCall, oneOf, ourUpdate, type Reply, refusal } from "./call.ts";
import { isUpstreamName, requestsOf } from "./requests.ts";

const LEVELS = ["patch", "minor", "major"] as const;

export async function bump(call: CommandCall): Promise<Reply> {
  const { repo, update, pull, args } = call;
  const [first = repo.defaultBranch] = repo.bases.keys();
  const baseName = pull?.base ?? first;
  const known = args.length > 0 ? (await baseOf(call, baseName)).planContext : undefined;
  const [word = ""] = args;
  const isLevel = args.length === 1 && LEVELS.some((one) => one === word.toLowerCase());
  if (known && isLevel && !isUpstreamName(known, word)) return setLevel({ ...call, verb: "level" });
  const requests = known ? requestsOf(call, args, known) : [];
  if (new Set(requests.map(({ name }) => name)).size < requests.length)
    throw refusal("An upstream is named twice.");
  if (pull && !update) return addCommit(call, pull, requests);
  if (update?.state.chore)
    throw refusal("This pull request is no release's; `bump` on the dashboard.");
  if (update && requests.length === 0) {
    call.updates.amend(update, { state: { choices: [] } });
    return { says: "following", updates: [update] };
  }
  const base = await baseOf(call, baseName);
  if (requests.length === 0) return bumpAll(call, base);
  const parts = withParts(base.planContext, requests, update);
  if (update || parts.length === requests.length)
    return { says: "chosen", updates: [await keep(call, base, parts, update)] };
  // The parts of an upstream go each to the pull request that its policy gives it.
  const updates: UpdateBranch[] = [];
  const findings: Finding[] = [];
  for (const part of parts) {
    const [choice] = await choose(base.planContext, [part]);
    if (choice && (await wouldMove(choice))) updates.push(await keep(call, base, [part]));
    else findings.push(...(await whyNotPromoted(base.planContext.get(part.name))));
  }
  return { says: updates.length > 0 ? "chosen" : "current", updates, view: { findings } };
}

export function setLevel(call: CommandCall): Reply | Promise<Reply> {
  const chosen = oneOf(call, LEVELS);
  if (call.pull && !call.update) return addCommit(call, call.pull, [], chosen);
  const update = ourUpdate(call);
  call.updates.amend(update, { state: { level: chosen } });
  return { says: "level", view: { level: chosen }, updates: [update] };
}

/** A name stands for all parts of its upstream or, on a pull request, for those that it has. */
function withParts(
  planContext: PlanContext,
  requests: Request[],
  update?: UpdateBranch,
): Request[] {
  const all = requests.flatMap(({ name, tag }) => {
    const parts = planContext.named(name, tag !== undefined);
    const here = parts.filter((part) => update && entryFor(update.state.moves, part));
    const meant = here.length > 0 ? here : planContext.meant(name, tag !== undefined);
    return meant.map((part) => ({ name: part.name, tag }));
  });
  // A part that is named itself has the tag that was given with it.
  return [
    ...new Map(
      all.map((one) => [one.name, requests.find(({ name }) => name === one.name) ?? one]),
    ).values(),
  ];
}

/** A discovered upstream that fails stops no other, and the answer says why. */
async function bumpAll(call: CommandCall, base: BaseBranch): Promise<Reply> {
  const updates: UpdateBranch[] = [];
  const findings: Finding[] = [];
  const keepEach = async (some: FollowedUpstream[]): Promise<void> => {
    const requests = some.map(({ name }) => ({ name }));
    for (const choice of some.length > 0 ? await choose(base.planContext, requests) : [])
      if (!choice.pinnedBy && (await wouldMove(choice)))
        updates.push(await keep(call, base, [{ name: choice.followed.name }]));
  };
  const all = [...base.planContext.followed.values()];
  await keepEach(all.filter(({ config }) => !config.isDiscovered));
  for (const followed of all.filter(({ config }) => config.isDiscovered))
    await keepEach([followed]).catch((error) => findings.push(findingOf(error)));
  const says = updates.length > 0 ? "chosen" : findings.length > 0 ? "refused" : "current";
  return { says, updates, view: { findings } };
}

/** Keeps a person's choice in an update branch, once it has been shown that it can be carried out. */
export async function keep(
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
  if (!first || plan.changes.length === 0) {
    const open = requests.filter(({ tag }) => tag === undefined);
    const causes = await Promise.all(
      open.map(({ name }) => whyNotPromoted(base.planContext.get(name))),
    );
    throw refusal(
      causes.flat()[0]?.message ??
        `${base.name} already holds ${call.args.join(" ") || "that"}; nothing would change.`,
    );
  }
  const update = given ?? call.updates.get(base.name, await slugFor(first.followed, first.release));
  if (update.state.hold) throw refusal("Its pull request is on hold; `unhold` it first.");
  const kept = await Promise.all(named.map((choice) => keptChoice(choice)));
  const others = update.state.choices.filter(
    (old) => !kept.some((own) => entryKey(own) === entryKey(old)),
  );
  call.updates.amend(update, { state: { choices: [...others, ...kept] } });
  return update;
}

async function keptChoice({ followed, release, byPerson }: Choice): Promise<KeptChoice> {
  const entry = entryOf(followed);
  if (!byPerson && !followed.config.pinnedBy)
    return { ...entry, major: release.version.numbers[0] };
  const lowers = (await followed.held()).some((held) => compareVersions(held, release.version) > 0);
  return { ...entry, tag: release.tag, lowers: lowers || undefined };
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
      return planOnBranch(
        base.planContext,
        branch,
        await choose(base.planContext, withParts(base.planContext, requests)),
        {
          time,
        },
      );
    return planVersions(base.planContext, branch, await changedBy(call, base, pull), {
      level,
      time,
      title: pull.title,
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
  if (pull.isFromFork)
    throw refusal(
      "This pull request comes from a fork, which Chartwright cannot push to. Run the `chartwright` command line in the fork instead.",
    );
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
