import { planFix } from "../../check/fix.ts";
import { planEnsure } from "../../plan/ensure.ts";
import { ENSURE } from "../updates/chores.ts";
import { commitTo } from "./bump.ts";
import { baseOf, type CommandCall, type Reply } from "./call.ts";

/** On a person's pull request it adds a commit; elsewhere it opens our own for what is missing. */
export async function fix(call: CommandCall): Promise<Reply> {
  const { repo, updates, update, pull } = call;
  if (pull && !update) {
    return commitTo(call, pull, async (base, branch) =>
      planFix(branch, {
        base: base.planContext.tree,
        time: await repo.lockTime(base, pull.branch),
        title: pull.title,
      }),
    );
  }
  const [first = repo.defaultBranch] = repo.bases.keys();
  const base = await baseOf(call, update?.base ?? first);
  const { changes, findings } = await planEnsure(base.planContext, {
    time: await repo.lockTime(base),
  });
  if (changes.length === 0) return { says: "current", view: { findings } };
  const own = updates.get(base.name, ENSURE);
  updates.amend(own, { isAsked: true });
  return { says: "done", updates: [own] };
}
