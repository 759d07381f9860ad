import { chartFile } from "../../charts/chart.ts";
import { CONFIG_PATHS, ConfigError, configPathIn, loadConfig } from "../../config/load.ts";
import { configText } from "../../discover/config-text.ts";
import { isUnfollowed } from "../../discover/resolution.ts";
import type { Pull } from "../../forge/pulls.ts";
import { issueLink } from "../../messages/markdown.ts";
import type { ChoreView, OnboardingRow } from "../../messages/views.ts";
import { Draft } from "../../model/draft.ts";
import { findingOf } from "../../model/finding.ts";
import { sourceOf } from "../../model/origin.ts";
import { failedPlan, type Plan } from "../../model/plan.ts";
import { formatVersion, lowest } from "../../model/version.ts";
import { wouldMove } from "../../plan/choose.ts";
import type { PlanContext } from "../../plan/context.ts";
import { addEnsured, fieldNames, planEnsure } from "../../plan/ensure.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { planVersions } from "../../plan/on-branch.ts";
import { discoveringConfig } from "../../plan/open.ts";
import { leftBehind } from "../../plan/status.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import type { UnpublishedChart } from "../repo/facts.ts";
import { shortDigest, stateOf } from "../repo/markers.ts";
import { type ResolvedTip, resolveTip } from "../repo/resolve-tip.ts";
import type { BranchPlan, Chore } from "./branch-plan.ts";
import type { UpdateBranch } from "./update-branch.ts";
import { skipUsedVersions } from "./used-versions.ts";

// No upstream's name starts with an underscore.
export const ENSURE = "_ensure";
export const ONBOARDING = "_onboarding";
export const FOLLOW_UP = "_publish";
const MAX_ROWS = 100;

/** The plan of an update branch that is a chore's, and nothing for any other. */
export async function planChore(
  repo: RepoContext,
  base: BaseBranch,
  update: UpdateBranch,
  unpublished: readonly UnpublishedChart[],
): Promise<BranchPlan | undefined> {
  try {
    if (update.slug === FOLLOW_UP) return await followUp(repo, base, update, unpublished);
    if (update.slug === ENSURE) return await ensuring(repo, base, update);
    return update.slug === ONBOARDING ? await onboarding(repo, base) : undefined;
  } catch (error) {
    return { base, choices: [], plan: failedPlan([findingOf(error)]) };
  }
}

/** A merged one that is needed again has been reverted, so merged and closed count alike. */
export function declinesChore({ body, state }: Pull, subject: string): boolean {
  const { chore, retired } = stateOf(body);
  return chore === subject && !(retired && state === "closed");
}

async function ensuring(
  repo: RepoContext,
  base: BaseBranch,
  update: UpdateBranch,
): Promise<BranchPlan> {
  const options = { level: update.state.level, time: await repo.lockTime(base, update.branch) };
  const planOn = (planContext: PlanContext): Promise<Plan> =>
    skipUsedVersions(repo, base, ({ tree: released }) =>
      planEnsure(planContext, { ...options, released }),
    );
  const added = (await addEnsured(base.planContext)).added.map((gap) => ({
    file: gap.file,
    resource: gap.resource,
    fields: fieldNames(gap),
  }));
  const chore: Chore = {
    kind: "ensure",
    subject: shortDigest(JSON.stringify(added)),
    view: { added: added.slice(0, MAX_ROWS), more: Math.max(added.length - MAX_ROWS, 0) },
    onBranch: planOn,
  };
  return { base, choices: [], plan: await planOn(base.planContext), chore };
}

/** Raises the versions of charts whose last changes were merged without one of their own. */
async function followUp(
  repo: RepoContext,
  base: BaseBranch,
  update: UpdateBranch,
  charts: readonly UnpublishedChart[],
): Promise<BranchPlan> {
  const options = { level: update.state.level, time: await repo.lockTime(base, update.branch) };
  const files = charts.map(({ folder }) => chartFile(folder));
  const planOn = (branch: PlanContext): Promise<Plan> =>
    skipUsedVersions(repo, base, (released) => planVersions(released, branch, files, options));
  const unpublished = charts
    .slice(0, MAX_ROWS)
    .map(({ name, version, pulls }) => ({ name, version, pulls: pulls.map(issueLink) }));
  const chore: Chore = {
    kind: "follow-up",
    subject: shortDigest(charts.map(({ name, version }) => `${name}@${version}`).join()),
    view: { unpublished, more: 0 },
    onBranch: planOn,
    follows: [...new Set(charts.flatMap(({ pulls }) => pulls))],
  };
  return { base, choices: [], plan: await planOn(base.planContext), chore };
}

async function onboarding(repo: RepoContext, base: BaseBranch): Promise<BranchPlan> {
  const found = repo.isConfigured
    ? undefined
    : await resolveTip(repo.services, base.tip, discoveringConfig());
  const { upstreams: all = new Map() } = found?.context.config ?? {};
  const addTo = async (start: PlanContext): Promise<Plan> => {
    const draft = new Draft(start.tree);
    const isMissing = !CONFIG_PATHS.some((path) => start.tree.paths().includes(path));
    if (found && all.size > 0 && isMissing)
      await draft.write(
        configPathIn(repo.services.forge.configFolders[0]),
        configText({ upstreams: all, seen: found.seen }, found.unread),
      );
    return { moves: [], charts: [], changes: await draft.changes(), findings: [] };
  };
  const chore: Chore = {
    kind: "onboarding",
    subject: ONBOARDING,
    view: await outlooks(found),
    onBranch: addTo,
    viewOf: (tree) => editedOutlooks(repo, tree),
  };
  return { base, choices: [], plan: await addTo(base.planContext), chore };
}

/** What the config would follow, as people have left it on the onboarding branch. */
async function editedOutlooks({ services }: RepoContext, tree: string): Promise<ChoreView> {
  try {
    const config = await loadConfig(await services.clone.tree(tree));
    return {
      ...(await outlooks(config && (await resolveTip(services, tree, config)))),
      isEdited: true,
    };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return { mistakes: error.findings, more: 0 };
  }
}

async function outlooks(found: ResolvedTip | undefined): Promise<ChoreView> {
  const followed = [...(found?.context.followed.values() ?? [])];
  const upstreams = await Promise.all(followed.slice(0, MAX_ROWS).map(outlook));
  return {
    upstreams,
    more: followed.length - upstreams.length,
    unfollowed: found?.seen.filter(isUnfollowed).length,
  };
}

async function outlook(followed: FollowedUpstream): Promise<OnboardingRow> {
  const { name } = followed;
  const source = sourceOf(followed.config.origin);
  try {
    const held = lowest(await followed.held());
    const latest = (await followed.candidates()).at(-1);
    const isBehind = latest && (await wouldMove({ followed, release: latest, byPerson: false }));
    const higher = await leftBehind(followed);
    const problem = latest || higher ? undefined : "no release can be compared with it";
    return {
      name,
      source,
      held: held && formatVersion(held),
      update: isBehind && latest.tag,
      higher,
      problem,
    };
  } catch (error) {
    return { name, source, problem: findingOf(error).message };
  }
}
