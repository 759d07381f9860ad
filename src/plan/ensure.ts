import type { BumpReason } from "../charts/next-version.ts";
import { Draft } from "../model/draft.ts";
import { type Finding, finding } from "../model/finding.ts";
import type { Plan } from "../model/plan.ts";
import { ensuredFiles, type Gap, gapsIn } from "../targets/ensure.ts";
import { sopsSet } from "../text/sops.ts";
import { formatYamlPath } from "../text/yaml/path.ts";
import { finishPlan, type PlanOptions, type TargetEdits } from "./assemble.ts";
import type { PlanContext } from "./context.ts";
import { sopsFinding } from "./rewrite.ts";

const BY_RULE: BumpReason = { bump: "patch" };

export async function planEnsure(context: PlanContext, options: PlanOptions): Promise<Plan> {
  return finishPlan(context, await addEnsured(context), options);
}

/** Adds the fields that `ensure` asks for, on a draft of the context's tree. */
export async function addEnsured({
  tree,
  config,
}: PlanContext): Promise<TargetEdits & { added: Gap[] }> {
  const draft = new Draft(tree);
  const reasons = new Map<string, BumpReason[]>();
  const findings: Finding[] = [];
  const added: Gap[] = [];
  for (const file of await ensuredFiles(tree, config.ensure)) {
    const gaps = await gapsIn(tree, file, config.ensure);
    if (gaps.some(({ isEncrypted }) => isEncrypted)) {
      const fields = gaps.flatMap((gap) => gap.fields);
      findings.push(
        sopsFinding(
          file,
          fields.map(({ path, value }) => sopsSet(file, path, value)),
        ),
      );
      continue;
    }
    findings.push(...gaps.filter(({ obstacle }) => obstacle).map(missingFinding));
    added.push(...gaps.filter(({ obstacle }) => !obstacle));
    if (
      await draft.edit(
        file,
        gaps.flatMap(({ edits }) => edits),
      )
    )
      reasons.set(file, [BY_RULE]);
  }
  return { draft, moves: [], reasons, findings, added };
}

export function fieldNames({ fields }: Gap): string {
  return fields.map(({ path }) => formatYamlPath(path)).join(", ");
}

export function missingFinding(gap: Gap): Finding {
  const { file, line, resource, obstacle, isEncrypted } = gap;
  const byHand = obstacle ?? (isEncrypted ? "SOPS has encrypted it" : undefined);
  const advice = byHand ? `add that by hand, since ${byHand}` : "`chartwright fix` adds that";
  const message = `${resource} lacks ${fieldNames(gap)}; ${advice}.`;
  return finding("ensure-missing", "warning", message, { file, line, resource });
}
