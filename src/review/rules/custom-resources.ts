import type { Finding } from "../../model/finding.ts";
import { customFaults, newFaults } from "../kubernetes/faults.ts";
import type { Fault } from "../kubernetes/validate.ts";
import { definedKind, isCrd, listAt, textAt, valueAt } from "../manifest-data.ts";
import { resourceFinding } from "../resource-finding.ts";
import { hookOf, isSentOnUpgrade } from "../resources.ts";
import type { Pair, Resource, Rule } from "../rule.ts";
import { faultFindings } from "./resource-invalid.ts";

const APPLY = "Apply the CRD with kubectl apply --server-side before upgrading.";

/** Holds each of the chart's custom resources to the CRD that the cluster has during the upgrade. */
export const customResources: Rule = ({ pairs, before: { files }, assumed }) => {
  const crds = new Map(
    pairs.flatMap(({ before, after }) =>
      after && isCrd(after) && !after.provider ? [[definedKind(after), { before, after }]] : [],
    ),
  );
  const used = new Set(pairs.flatMap(({ before }) => (before ? apiOf(before) : [])));
  return pairs.flatMap(({ before, after }) => {
    const crd = after && crds.get(`${after.group}/${after.kind}`);
    if (!after || !crd || !isSentOnUpgrade(after) || files.size === 0) return [];
    // The cluster has it from elsewhere, or the template has asked first.
    const isKnown =
      used.has(apiOf(after)) || assumed.some((api) => `${apiOf(after)}/`.startsWith(`${api}/`));
    // Helm looks up the kinds of all but hooks before it applies anything.
    const comesInTime = !crd.after.isInstallOnly && !!hookOf(after.data);
    if (!isKnown && !comesInTime && !versionIn(crd.before, after))
      return unserved(after, crd.after);
    return misfits(before, after, crd);
  });
};

function apiOf({ data, kind }: Resource): string {
  return `${data.apiVersion}/${kind}`;
}

function versionIn(crd: Resource | undefined, { data, group }: Resource): unknown {
  return listAt(crd?.data, "spec", "versions").find(
    (version) =>
      `${group}/${textAt(version, "name")}` === data.apiVersion &&
      valueAt(version, "served") === true,
  );
}

function unserved(resource: Resource, crd: Resource): Finding {
  const api = textAt(resource.data, "apiVersion");
  if (!versionIn(crd, resource))
    return resourceFinding(
      resource,
      "resource-invalid",
      "error",
      `is of ${api}, which the CRD ${crd.name} does not serve.`,
    );
  const why = crd.isInstallOnly
    ? "helm upgrade passes over crds/"
    : "Helm looks for it before it applies the CRD";
  const remedy = crd.isInstallOnly ? APPLY : "Release the CRD first.";
  const predicate = `needs ${api} from the CRD ${crd.name}, which the cluster does not serve yet: ${why}. ${remedy}`;
  return resourceFinding(resource, "crd-not-upgraded", "error", predicate);
}

function misfits(
  before: Resource | undefined,
  after: Resource,
  crd: Pair & { after: Resource },
): Finding[] {
  const installed = crd.after.isInstallOnly ? crd.before : crd.after;
  const faultsIn = (resource: Resource | undefined, definition: Resource | undefined): Fault[] =>
    resource ? customFaults(resource, versionIn(definition, resource)) : [];
  // The server tolerates what an update leaves as it was.
  const faults = newFaults(faultsIn(after, installed), () => faultsIn(before, installed));
  const mended = newFaults(faults, () => faultsIn(after, crd.after));
  return mended.length > 0
    ? faultFindings(
        after,
        "crd-not-upgraded",
        "error",
        "does not fit the installed CRD, which helm upgrade leaves as it is",
        faults,
        APPLY,
      )
    : faultFindings(after, "resource-invalid", "error", "does not fit its CRD", faults);
}
