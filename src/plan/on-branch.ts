import type { BumpReason } from "../charts/next-version.ts";
import { Draft } from "../model/draft.ts";
import type { Plan } from "../model/plan.ts";
import { editTargets, finishPlan, type PlanOptions } from "./assemble.ts";
import type { Choice } from "./choose.ts";
import type { PlanContext } from "./context.ts";

/**
 * Choices that were made for the base, carried out on a branch that may already hold some of them.
 * Chart versions are raised from the base's, so planning twice raises them once.
 */
export async function planOnBranch(
  base: PlanContext,
  branch: PlanContext,
  choices: readonly Choice[],
  options: Omit<PlanOptions, "released">,
): Promise<Plan> {
  const { moves, reasons, copies } = await editTargets(base, choices, options.time);
  const own = choices.map((choice) => ({ ...choice, followed: branch.get(choice.followed.name) }));
  const moved = await editTargets(branch, own, options.time);
  const isNew = ({ move }: BumpReason): boolean =>
    !moves.some(({ upstream }) => upstream === move?.upstream);
  for (const [file, why] of moved.reasons) {
    const asOnBase = moves.flatMap((move) =>
      why.flatMap((reason) => (reason.move?.upstream === move.upstream ? { ...reason, move } : [])),
    );
    reasons.set(file, [...(reasons.get(file) ?? []), ...asOnBase, ...why.filter(isNew)]);
  }
  return finishPlan(
    branch,
    { ...moved, reasons, copies: new Map([...(moved.copies ?? []), ...(copies ?? [])]) },
    { ...options, released: base.tree },
  );
}

/** Gives each chart that holds one of the changed files its version bump, from the base's version. */
export function planVersions(
  base: PlanContext,
  branch: PlanContext,
  changed: readonly string[],
  options: Omit<PlanOptions, "released">,
): Promise<Plan> {
  const shown = new Set([...base.tree.paths(), ...branch.tree.paths()]);
  const reason: BumpReason = { bump: "patch" };
  const reasons = new Map(
    changed.filter((path) => shown.has(path)).map((path) => [path, [reason]]),
  );
  const moved = { draft: new Draft(branch.tree), moves: [], reasons, findings: [] };
  return finishPlan(branch, moved, { ...options, released: base.tree });
}
