import type { Finding, Severity } from "../../model/finding.ts";
import { annotation, listAt } from "../manifest-data.ts";
import { resourceFinding } from "../resource-finding.ts";
import { isInRelease } from "../resources.ts";
import type { Resource, Rule } from "../rule.ts";

const POLICY = "helm.sh/resource-policy";

export const keepPolicy: Rule = ({ pairs }) =>
  pairs.flatMap(({ before, after }) => {
    const old = before && isInRelease(before) ? before : undefined;
    if (after) return isInRelease(after) ? changed(old, after) : [];
    return old ? removed(old) : [];
  });

/** Uninstall trims the value and lowers its case; upgrade takes it as it stands. */
function policyOf(resource: Resource | undefined): "none" | "keep" | "misspelt" {
  const value = resource ? annotation(resource, POLICY) : "";
  if (value === "keep") return "keep";
  return value.trim().toLowerCase() === "keep" ? "misspelt" : "none";
}

function isKeptInVain(resource: Resource | undefined): boolean {
  const owners = listAt(resource?.data, "metadata", "ownerReferences");
  return policyOf(resource) !== "none" && owners.length > 0;
}

function spelling(resource: Resource): string {
  return `${POLICY}: ${JSON.stringify(annotation(resource, POLICY))}`;
}

function removed(resource: Resource): Finding[] {
  const policy = policyOf(resource);
  if (policy === "none") return [];
  const fate =
    policy === "keep"
      ? `but has ${POLICY}: keep, so it stays in the cluster, orphaned. ` +
        "Delete it by hand once nothing needs it."
      : `and helm upgrade deletes it despite ${spelling(resource)}. ` +
        'To keep it, first set exactly "keep" on the live object.';
  return [resourceFinding(resource, "keep-policy", "warning", `leaves the chart ${fate}`)];
}

function changed(before: Resource | undefined, after: Resource): Finding[] {
  const say = (severity: Severity, predicate: string): Finding[] => [
    resourceFinding(after, "keep-policy", severity, predicate),
  ];
  const [from, to] = [policyOf(before), policyOf(after)];
  const faults: string[] = [];
  if (to === "misspelt" && from !== "misspelt") {
    faults.push(
      `has ${spelling(after)}, which helm uninstall honours and helm upgrade does not. ` +
        'Write exactly "keep".',
    );
  }
  if (isKeptInVain(after) && !isKeptInVain(before)) {
    faults.push(
      "is marked to be kept but has an owner reference, so the garbage collector deletes it " +
        "with its owner all the same. Remove the reference.",
    );
  }
  if (faults.length > 0) return say("warning", faults.join(" It "));
  if (!before || from === to) return [];
  return to === "keep"
    ? say("note", `gains ${POLICY}: keep, so Helm will never delete it.`)
    : say("warning", `loses ${POLICY}: keep, so helm uninstall will delete it.`);
}
