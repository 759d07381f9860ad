import type { ChangeRehearsal } from "../rehearse/change.ts";
import type { Change } from "../review/repository/unit.ts";
import { RepoContext } from "./repo/context.ts";
import { baseKey, keepRehearsal, lastRehearsal } from "./repo/rehearsals.ts";
import { changeOf } from "./repo/reviews.ts";
import type { RepoServices } from "./repo/services.ts";

/** Rehearses one of our pull requests, and keeps the result. Says whether there is one to show. */
export async function rehearsePull(
  services: RepoServices,
  number: number,
  rehearse: (change: Change, earlier: ChangeRehearsal | undefined) => Promise<ChangeRehearsal>,
): Promise<boolean> {
  const pull = await services.forge.pulls.get(number);
  if (pull.state !== "open") return false;
  try {
    const repo = await RepoContext.begin(services);
    const [base, head] = [repo.bases.get(pull.base), repo.tips.get(pull.branch)];
    if (!base || !head || !repo.isOurs(pull)) return false;
    const last = await lastRehearsal(services, number);
    if (last?.head === head && last.base === baseKey(base)) return true;
    const result = await rehearse(await changeOf(repo, base, head), last?.result);
    await keepRehearsal(repo, number, { format: 1, head, base: baseKey(base), result });
    return true;
  } finally {
    await services.clone.close();
  }
}
