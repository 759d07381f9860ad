import type { Finding, Severity } from "../../model/finding.ts";
import type { RuleName } from "../../model/rule-names.ts";
import { newFaults, objectFaults } from "../kubernetes/faults.ts";
import { KUBERNETES_MINOR } from "../kubernetes/kinds.ts";
import type { Fault } from "../kubernetes/validate.ts";
import { renames } from "../pairs.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import { isSentOnUpgrade } from "../resources.ts";
import type { Resource, Rule } from "../rule.ts";

const MAX_FAULTS = 200;

export const resourceInvalid: Rule = ({ pairs, before: { files }, kubernetes }) => {
  const formerly = new Map([...renames(pairs)].map(([before, after]) => [after, before]));
  return pairs.flatMap((pair) => {
    const { after } = pair;
    // A provider's components hold variables, which the operator fills in.
    if (!after || after.provider || after.data === pair.before?.data) return [];
    const before = pair.before ?? formerly.get(after);
    const faults = newFaults(objectFaults(after), () => (before ? objectFaults(before) : []));
    // A later Kubernetes may have the field.
    const sure = faults.filter(({ isHelm4Only }) => !isHelm4Only || kubernetes <= KUBERNETES_MINOR);
    // A new chart may need values that nobody has given it yet.
    const severity = files.size > 0 && isSentOnUpgrade(after) ? "error" : "warning";
    return faultFindings(after, "resource-invalid", severity, "is invalid", sure);
  });
};

/** One finding for an object's faults. It is only a warning if Helm 3 gets them all past the server. */
export function faultFindings(
  resource: Resource,
  rule: RuleName,
  severity: Severity,
  predicate: string,
  faults: readonly Fault[],
  advice = "",
): Finding[] {
  if (faults.length === 0) return [];
  const grave = faults.filter(({ isHelm4Only }) => !isHelm4Only);
  const all = (grave.length > 0 ? grave : faults).slice(0, MAX_FAULTS).map(({ text }) => text);
  // A fault in a label shows again in the pods' labels.
  const texts = all.filter((text) => !all.some((other) => text.endsWith(`.${other}`)));
  const found = resourceFinding(
    resource,
    rule,
    grave.length > 0 ? severity : "warning",
    `${predicate}:`,
  );
  return [
    withList(
      found,
      texts,
      `${grave.length > 0 ? "The API server" : "Helm 4"} refuses it. ${advice}`,
    ),
  ];
}
