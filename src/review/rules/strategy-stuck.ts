import type { Finding } from "../../model/finding.ts";
import { isGiven } from "../kubernetes/check.ts";
import { recordAt } from "../manifest-data.ts";
import { resourceFinding } from "../resource-finding.ts";
import { isInRelease } from "../resources.ts";
import type { Rule } from "../rule.ts";

const RULE = "strategy-stuck";

/**
 * The server fills in `rollingUpdate`, and no manifest then owns it, so Helm leaves it there when
 * the strategy becomes one that forbids it.
 */
export const strategyStuck: Rule = ({ pairs }) =>
  pairs.flatMap(({ before, after }) => {
    if (!before || !after || after.group !== "apps" || !isInRelease(after)) return [];
    const field = after.kind === "Deployment" ? "strategy" : "updateStrategy";
    const [old, next] = [recordAt(before.data, "spec", field), recordAt(after.data, "spec", field)];
    if (old.type === next.type || Object.values(recordAt(old.rollingUpdate)).some(isGiven))
      return [];
    const say = (isHelm4Only: boolean, remedy: string): Finding =>
      resourceFinding(
        after,
        RULE,
        isHelm4Only ? "warning" : "error",
        `changes spec.${field}.type to ${next.type}, which ${isHelm4Only ? "Helm 4" : "Helm"} ` +
          `cannot apply, as the server's default rollingUpdate stays. First release a version that ${remedy}.`,
      );
    if (after.kind === "Deployment" && next.type === "Recreate")
      return say(true, "spells out rollingUpdate.maxSurge");
    // A StatefulSet that names its type is given no default.
    if (after.kind !== "StatefulSet" || next.type !== "OnDelete" || old.type) return [];
    return say(next.rollingUpdate === null, "spells out rollingUpdate.partition");
  });
