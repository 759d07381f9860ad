import type { NewCommit } from "../../git/clone.ts";
import { Draft } from "../../model/draft.ts";
import { Refusal } from "../../model/finding.ts";
import { hasFailed, type Plan } from "../../model/plan.ts";
import type { FileTree } from "../../model/tree.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { trailerFor } from "./authorship.ts";

type Content = Omit<NewCommit, "author">;

/** Makes a commit of ours, without moving any branch. */
export async function makeCommit(repo: RepoContext, content: Content): Promise<string> {
  const { clone, forge } = repo.services;
  const { botUser } = forge;
  const { signOff, verified } = repo.config.pullRequests;
  const signature = signOff ? `Signed-off-by: ${botUser.login} <${botUser.email}>\n` : "";
  const trailer = trailerFor(`${content.message}\n${signature}`, content.changes);
  const message = `${content.message}\n\n${trailer}\n${signature}`;
  const local = await clone.commit({ ...content, message, author: botUser });
  const sign = verified && forge.signCommit?.bind(forge);
  if (!sign) return local;
  const tree = (await clone.treeId(local)) ?? "";
  const signed = await clone.withUploaded(local, () =>
    sign({ tree, parents: content.parents, message }),
  );
  await clone.fetchCommit(signed);
  return signed;
}

/** Moves a branch, unless someone has moved it since it was fetched. */
export async function pushBranch(
  repo: RepoContext,
  branch: string,
  commit?: string,
): Promise<void> {
  await repo.services.clone.push(commit, `refs/heads/${branch}`, repo.tips.get(branch));
  if (commit) repo.tips.set(branch, commit);
  else repo.tips.delete(branch);
}

/** Whether merging the branch would change the base by exactly this plan. */
export async function mergesAs(
  { services: { clone } }: RepoContext,
  base: BaseBranch,
  head: string,
  { changes }: Plan,
): Promise<boolean> {
  const { tree, conflicts } = await clone.merge(base.tip, head);
  if (conflicts.length > 0) return false;
  const merged = await clone.tree(tree);
  if (merged.differences(await clone.tree(base.tip)).length !== changes.length) return false;
  const draft = new Draft(merged);
  for (const { path, after } of changes) if (await draft.put(path, after)) return false;
  return true;
}

export interface BranchAddition {
  branch: string;
  /** Files that hold nothing but our own earlier work, which is done afresh. */
  redone: readonly string[];
  /** Merge the base in even if we need not. */
  merge?: boolean;
  plan(branch: PlanContext): Promise<Plan>;
  /** `result` is the tree that merging the branch will then give. */
  message(plan: Plan, result: FileTree): string | Promise<string>;
}

/**
 * Adds to a branch that people work on. The plan is made on what merging it would give, and the
 * base is merged in first only if it has changed a file that we must write.
 */
export async function addOnTop(
  repo: RepoContext,
  base: BaseBranch,
  addition: BranchAddition,
): Promise<Plan> {
  const { clone, templates } = repo.services;
  const { branch, redone } = addition;
  const head = repo.tips.get(branch) ?? "";
  const merged = await clone.merge(head, base.tip);
  const stuck = merged.conflicts.filter((path) => !redone.includes(path));
  if (stuck.length > 0) {
    const reason = `The branch conflicts with ${base.name} in ${stuck.slice(0, 5).join(", ")}, where people have worked. Resolve that, and the rest will be added.`;
    throw new Refusal("branch-conflict", reason);
  }
  const baseTree = await clone.tree(base.tip);
  const start = new Draft(await clone.tree(merged.tree));
  for (const path of redone) await start.put(path, await baseTree.read(path));
  const plan = await addition.plan(repo.planContextLike(base, start));
  if (hasFailed(plan)) return plan;

  const result = new Draft(start.base);
  for (const { path, after } of [...(await start.changes()), ...plan.changes])
    await result.put(path, after);
  const written = await result.changes();
  const fork = await clone.mergeBase(head, base.tip);
  const incoming = new Set(fork ? baseTree.differences(await clone.tree(fork)) : baseTree.paths());
  const mustMerge =
    merged.conflicts.length > 0 ||
    (addition.merge && fork !== base.tip) ||
    written.some(({ path }) => incoming.has(path));
  let tip = head;
  if (mustMerge) {
    const tree = await clone.treeWith(merged.tree, await start.changes());
    const message = templates.plain("merge", { base: base.name, branch });
    tip = await makeCommit(repo, { parents: [head, base.tip], tree, changes: [], message });
  }
  const changes = mustMerge ? plan.changes : written;
  if (changes.length > 0)
    tip = await makeCommit(repo, {
      parents: [tip],
      changes,
      message: await addition.message(plan, result),
    });
  if (tip !== head) await pushBranch(repo, branch, tip);
  return { ...plan, changes };
}
