import type { NewCommit } from "../../git/clone.ts";
import { Draft } from "../../model/draft.ts";
import { Refusal } from "../../model/finding.ts";
import { hasFailed, type Plan } from "../../model/plan.ts";
import type { Survey } from "../../plan/context.ts";
import type { Base, Visit } from "../repo/context.ts";
import { trailerFor } from "./authorship.ts";

type Content = Omit<NewCommit, "author">;

/** Makes a commit of ours, without moving any branch. */
export async function makeCommit(visit: Visit, content: Content): Promise<string> {
  const { clone, repository, us } = visit.access;
  const { signOff, verified } = visit.config.pullRequests;
  const signature = signOff ? `Signed-off-by: ${us.login} <${us.email}>\n` : "";
  const trailer = trailerFor(`${content.message}\n${signature}`, content.changes);
  const message = `${content.message}\n\n${trailer}\n${signature}`;
  const local = await clone.commit({ ...content, message, author: us });
  if (!verified) return local;
  const tree = (await clone.treeId(local)) ?? "";
  const signed = await clone.withUploaded(local, () =>
    repository.signedCommit(tree, content.parents, message),
  );
  await clone.fetchCommit(signed);
  return signed;
}

/** Moves a branch, unless someone has moved it since it was fetched. */
export async function pushBranch(visit: Visit, branch: string, commit?: string): Promise<void> {
  await visit.access.clone.push(commit, `refs/heads/${branch}`, visit.tips.get(branch));
  if (commit) visit.tips.set(branch, commit);
  else visit.tips.delete(branch);
}

/** Whether merging the branch would change the base by exactly this plan. */
export async function mergesAs(
  { access: { clone } }: Visit,
  base: Base,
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

export interface Addition {
  branch: string;
  /** Files that hold nothing but our own earlier work, which is done afresh. */
  redone: readonly string[];
  /** Merge the base in even if we need not. */
  merge?: boolean;
  plan(branch: Survey): Promise<Plan>;
  message(plan: Plan): string;
}

/**
 * Adds to a branch that people work on. The plan is made on what merging it would give, and the
 * base is merged in first only if it has changed a file that we must write.
 */
export async function addOnTop(visit: Visit, base: Base, addition: Addition): Promise<Plan> {
  const { clone, templates } = visit.access;
  const { branch, redone } = addition;
  const head = visit.tips.get(branch) ?? "";
  const merged = await clone.merge(head, base.tip);
  const stuck = merged.conflicts.filter((path) => !redone.includes(path));
  if (stuck.length > 0) {
    const reason = `The branch conflicts with ${base.name} in ${stuck.slice(0, 5).join(", ")}, where people have worked. Resolve that, and the rest will be added.`;
    throw new Refusal("branch-conflict", reason);
  }
  const baseTree = await clone.tree(base.tip);
  const start = new Draft(await clone.tree(merged.tree));
  for (const path of redone) await start.put(path, await baseTree.read(path));
  const plan = await addition.plan(visit.surveyLike(base, start));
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
    tip = await makeCommit(visit, { parents: [head, base.tip], tree, changes: [], message });
  }
  const changes = mustMerge ? plan.changes : written;
  if (changes.length > 0)
    tip = await makeCommit(visit, { parents: [tip], changes, message: addition.message(plan) });
  if (tip !== head) await pushBranch(visit, branch, tip);
  return { ...plan, changes };
}
