import { RELEASE_NAMESPACE } from "../../charts/render.ts";
import type { Finding } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { isBootstrapped } from "../kubernetes/kinds.ts";
import { annotationWords, isCrd } from "../manifest-data.ts";
import { added, identityOf } from "../pairs.ts";
import { resourceFinding } from "../resource-finding.ts";
import { bearsReleaseMarks, isInRelease } from "../resources.ts";
import type { Pair, Resource, Rule } from "../rule.ts";

const RULE = "ownership-clash";
/** Controllers put these into each namespace. */
const IN_EVERY_NAMESPACE = ["ServiceAccount/default", "ConfigMap/kube-root-ca.crt"];
const TAKE = "upgrade with --take-ownership";

export const ownershipClash: Rule = ({ pairs, after: { resources } }) => {
  const fresh = added(pairs).filter(isInRelease);
  const namespaces = new Set(fresh.flatMap(({ kind, name }) => (kind === "Namespace" ? name : [])));
  return [
    ...fresh
      .filter((resource) => isThereAlready(resource, namespaces))
      .map((resource) =>
        resourceFinding(
          resource,
          RULE,
          "error",
          `is in the cluster already, and Helm refuses an object that its release does not own. Leave it out, or ${TAKE}.`,
        ),
      ),
    ...pairs.flatMap(formerHook),
    ...pairs.flatMap(({ after }) => (after ? aggregated(after) : [])),
    ...twins(resources.filter(isInRelease), new Set(fresh.map(identityOf))),
  ];
};

function isThereAlready(
  { group, kind, namespace, name, label }: Resource,
  newNamespaces: Set<string>,
): boolean {
  if (isBootstrapped(group, kind, namespace, name)) return true;
  if (group) return false;
  if (label === `Namespace/${RELEASE_NAMESPACE}`) return true;
  return IN_EVERY_NAMESPACE.includes(label) && !(namespace && newNamespaces.has(namespace));
}

/** Helm does not mark a hook as its release's, and leaves it in the cluster unless told otherwise. */
function formerHook({ before, after }: Pair): Finding[] {
  if (!before || !after || before.provider || !isInRelease(after) || bearsReleaseMarks(before))
    return [];
  const events = annotationWords(before, "helm.sh/hook");
  const isDeleted =
    !isCrd(before) &&
    annotationWords(before, "helm.sh/hook-delete-policy").includes("hook-succeeded");
  if (isDeleted || !events.some((event) => /-(install|upgrade)$/.test(event))) return [];
  const isSure = events.some((event) => event.endsWith("-install"));
  const predicate =
    `was a hook, which Helm left in the cluster${isSure ? "" : " if it ever ran"} and now refuses as not its own. ` +
    `Rename it, delete it first, or ${TAKE}.`;
  return [resourceFinding(after, RULE, isSure ? "error" : "warning", predicate)];
}

function aggregated(role: Resource): Finding[] {
  const { kind, data } = role;
  if (
    kind !== "ClusterRole" ||
    !data.aggregationRule ||
    !Array.isArray(data.rules) ||
    !isInRelease(role)
  )
    return [];
  const predicate =
    "is aggregated and also sets rules, so Helm 4 refuses each upgrade once the controller has filled them. Leave rules out.";
  return [resourceFinding(role, RULE, "warning", predicate)];
}

/** Helm 3 creates the first copy, and then finds the second one's object in the way. */
function twins(resources: readonly Resource[], fresh: ReadonlySet<string>): Finding[] {
  const predicate = "is new and declared twice, which Helm 3 refuses. Declare it once.";
  return [...groupBy(resources, identityOf)].flatMap(([key, [, second]]) =>
    second && fresh.has(key) ? resourceFinding(second, RULE, "warning", predicate) : [],
  );
}
