import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { ENSURE, FOLLOW_UP, ONBOARDING } from "../updates/chores.ts";
import { type AvailableUpdates, findUpdates } from "../updates/find.ts";
import type { ReleaseFilter } from "../updates/holds.ts";
import type { UpdateResult } from "../updates/result.ts";
import { VersionClaims } from "../updates/taken-versions.ts";
import { hasOpenPull, type UpdateBranch, type UpdateBranches } from "../updates/update-branch.ts";
import { isSuperseded } from "./close.ts";
import { type SyncContext, syncUpdate, syncWithoutBase } from "./sync-update.ts";

export interface SyncReport {
  /** By base. */
  available: Map<string, AvailableUpdates>;
  /** One for each update branch. */
  results: UpdateResult[];
}

/** Makes every pull request of ours right. One that fails does not keep the others from it. */
export async function syncPullRequests(
  repo: RepoContext,
  updates: UpdateBranches,
  {
    releaseFilter,
    mayMerge,
    unpublished,
  }: { releaseFilter: ReleaseFilter } & Pick<SyncContext, "mayMerge" | "unpublished">,
): Promise<SyncReport> {
  const available = new Map<string, AvailableUpdates>();
  const results = new Map<string, UpdateResult>();
  const context: SyncContext = {
    repo,
    claims: new VersionClaims(repo),
    ignores: releaseFilter.ignores,
    mayMerge,
    unpublished,
    superseded: new Set(),
    current: () => updates.all().map((update) => results.get(update.branch) ?? update),
  };
  for (const base of repo.bases.values()) {
    const found = await findUpdates(base, releaseFilter);
    available.set(base.name, found);
    if (unpublished.get(base.name)?.length) updates.get(base.name, FOLLOW_UP);
    const wanted = wantedOn(base, found, updates);
    // These come last, so that each can name the pull request that takes its place.
    const last = wanted.filter((update) => isSuperseded(update, found));
    for (const { branch } of last) context.superseded.add(branch);
    for (const update of [...wanted.filter((other) => !last.includes(other)), ...last])
      results.set(update.branch, await syncUpdate(context, update, base, found));
  }
  const isNew =
    !repo.isConfigured && !repo.services.forge.repo.isFork && repo.configProblems.length === 0;
  const unconfigured = isNew && (await repo.base(repo.defaultBranch));
  if (unconfigured) {
    const update = updates.get(unconfigured.name, ONBOARDING);
    results.set(update.branch, await syncUpdate(context, update, unconfigured));
  }
  for (const update of updates.all().filter(hasOpenPull))
    if (!results.has(update.branch))
      results.set(update.branch, await syncWithoutBase(context, update));
  return {
    available,
    results: updates.all().map((update) => results.get(update.branch) ?? skipped(update)),
  };
}

/** The update branches that a base has already, and those that it now calls for. */
function wantedOn(
  { name, planContext }: BaseBranch,
  { bySlug }: AvailableUpdates,
  updates: UpdateBranches,
): UpdateBranch[] {
  for (const slug of bySlug.keys()) updates.get(name, slug);
  if (planContext.config.ensure.length > 0) updates.get(name, ENSURE);
  return updates.all().filter(({ base }) => base === name);
}

function skipped(update: UpdateBranch): UpdateResult {
  return { ...update, kind: "skipped", findings: [], declined: [], scheduled: [] };
}
