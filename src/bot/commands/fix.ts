import { planFix } from "../../check/fix.ts";
import { planEnsure } from "../../plan/ensure.ts";
import { ENSURE } from "../updates/chores.ts";
import { commitTo } from "./bump.ts";
import { baseOf, type Call, type Reply } from "./call.ts";

/** On a person's pull request it adds a commit; elsewhere it opens our own for what is missing. */
export async function fix(call: Call): Promise<Reply> {
  const { visit, lanes, lane, pull } = call;
  if (pull && !lane) {
    return commitTo(call, pull, async (base, branch) =>
      planFix(branch, { base: base.survey.tree, time: await visit.lockTime(base, pull.branch) }),
    );
  }
  const [first = visit.defaultBranch] = visit.bases.keys();
  const base = await baseOf(call, lane?.base ?? first);
  const { changes, findings } = await planEnsure(base.survey, { time: await visit.lockTime(base) });
  if (changes.length === 0) return { says: "current", view: { findings } };
  const own = lanes.get(base.name, ENSURE);
  own.isAsked = true;
  return { says: "done", lanes: [own] };
}
