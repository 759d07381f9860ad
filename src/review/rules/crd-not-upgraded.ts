import type { Finding, Severity } from "../../model/finding.ts";
import { annotation, isCrd, recordAt, semanticHash } from "../manifest-data.ts";
import { resourceFinding } from "../resource-finding.ts";
import { bearsReleaseMarks, hookOf } from "../resources.ts";
import type { Resource, Rule } from "../rule.ts";

const APPLY = "Apply it with kubectl apply --server-side before upgrading.";
const DEFAULTS = { preserveUnknownFields: false, conversion: { strategy: "None" } };
/** What has a CA injected for conversion, and Cluster API's contract labels. */
const ACTED_ON = /\/inject-ca|^cluster\.x-k8s\.io\/v\d/;

export const crdNotUpgraded: Rule = ({ pairs, before: { files } }) =>
  // A new chart is installed, not upgraded.
  files.size === 0 ? [] : pairs.flatMap(({ before, after }) => (after ? judge(before, after) : []));

function judge(before: Resource | undefined, after: Resource): Finding[] {
  const say = (severity: Severity, predicate: string): Finding[] => [
    resourceFinding(after, "crd-not-upgraded", severity, predicate),
  ];
  if (!after.isInstallOnly) {
    if (!before?.isInstallOnly || after.provider) return [];
    if (hookOf(after.data) || bearsReleaseMarks(before)) return [];
    return say(
      "error",
      "moves from crds/ to the templates, and helm upgrade refuses an object that its release " +
        "does not own. Upgrade with --take-ownership.",
    );
  }
  if (!before) return say("warning", `is new in crds/, which helm upgrade passes over. ${APPLY}`);
  const wasInRelease = !before.isInstallOnly && !before.provider;
  if (wasInRelease && annotation(before, "helm.sh/resource-policy") !== "keep") {
    return say(
      "error",
      "moves from the templates to crds/, so helm upgrade deletes it, and a CRD's objects go " +
        "with it. First release it with helm.sh/resource-policy: keep.",
    );
  }
  if (substance(before) === substance(after)) return [];
  return say("warning", `changes in crds/, which helm upgrade passes over. ${APPLY}`);
}

/** Most of a CRD's metadata changes with each version of its generator, to no effect. */
function substance(resource: Resource): string {
  const { data } = resource;
  if (!isCrd(resource)) return semanticHash(data);
  const marks = ["labels", "annotations"]
    .flatMap((part) => Object.entries(recordAt(data, "metadata", part)))
    .filter(([key]) => ACTED_ON.test(key));
  return semanticHash({ ...DEFAULTS, ...recordAt(data, "spec"), marks });
}
