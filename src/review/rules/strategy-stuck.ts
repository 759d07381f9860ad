import type { Finding } from "../../model/finding.ts";
import { isGiven } from "../kubernetes/check.ts";
import { listAt, recordAt, textAt, valueAt } from "../manifest-data.ts";
import { resourceFinding } from "../resource-finding.ts";
import { isInRelease } from "../resources.ts";
import type { Resource, Rule } from "../rule.ts";

const RULE = "strategy-stuck";

export const strategyStuck: Rule = ({ pairs }) =>
  pairs.flatMap(({ before, after }) =>
    before && after?.group === "apps" && isInRelease(after)
      ? [stuckStrategy(before, after), stuckVolumes(before, after)].flat()
      : [],
  );

/**
 * The server fills in `rollingUpdate`, and no manifest then owns it, so Helm leaves it there when
 * the strategy becomes one that forbids it.
 */
function stuckStrategy(before: Resource, after: Resource): Finding | [] {
  const field = after.kind === "Deployment" ? "strategy" : "updateStrategy";
  const [old, next] = [recordAt(before.data, "spec", field), recordAt(after.data, "spec", field)];
  if (old.type === next.type || Object.values(recordAt(old.rollingUpdate)).some(isGiven)) return [];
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
}

/** So it is with the `emptyDir` of a volume that named no source. */
function stuckVolumes(before: Resource, after: Resource): Finding[] {
  const volumes = ({ data }: Resource): unknown[] =>
    listAt(data, "spec", "template", "spec", "volumes");
  const hasSource = (volume: unknown): boolean =>
    Object.entries(recordAt(volume)).some(([key, value]) => key !== "name" && isGiven(value));
  const bare = new Set(
    volumes(before)
      .filter((one) => !hasSource(one))
      .map((one) => textAt(one, "name")),
  );
  return volumes(after)
    .filter((one) => bare.has(textAt(one, "name")) && hasSource(one) && !valueAt(one, "emptyDir"))
    .map((one) =>
      resourceFinding(
        after,
        RULE,
        "warning",
        `gives the volume ${textAt(one, "name")} a source, which Helm 4 cannot apply, as the server's default emptyDir stays. Rename the volume.`,
      ),
    );
}
