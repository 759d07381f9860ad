import {
  builtInKind,
  isBuiltInGroup,
  KUBERNETES_MINOR,
  removedIn,
  servedVersion,
} from "../kubernetes/kinds.ts";
import { definedKind, isCrd, textAt } from "../manifest-data.ts";
import { resourceFinding } from "../resource-finding.ts";
import { isSentOnUpgrade } from "../resources.ts";
import type { Rule } from "../rule.ts";

export const apiRemoved: Rule = ({ pairs, after: { resources }, kubernetes }) => {
  const defined = new Set(resources.filter(isCrd).map(definedKind));
  return pairs.flatMap(({ before, after }) => {
    if (!after || !isBuiltInGroup(after.group) || builtInKind(after.data)) return [];
    const { kind, group, data } = after;
    const apiVersion = textAt(data, "apiVersion");
    // Whoever runs the old version has a cluster that serves it.
    if (
      !apiVersion ||
      !kind ||
      before?.data.apiVersion === apiVersion ||
      defined.has(`${group}/${kind}`)
    )
      return [];
    const end = removedIn(apiVersion, kind);
    if (end ? kubernetes < end : kubernetes !== KUBERNETES_MINOR) return [];
    const fate = end ? `removed in 1.${end}` : `1.${KUBERNETES_MINOR} does not serve for that kind`;
    const served = servedVersion(kind);
    const predicate = `is of ${apiVersion}, which Kubernetes ${fate}. ${served ? `Use ${served}` : "Correct it, or leave it out"}.`;
    return resourceFinding(
      after,
      "api-removed",
      isSentOnUpgrade(after) ? "error" : "warning",
      predicate,
    );
  });
};
