import { RELEASE_NAMESPACE } from "../charts/render.ts";
import {
  annotationWords,
  isCrd,
  listAt,
  recordAt,
  textAt,
  textsAt,
  valueAt,
} from "../review/manifest-data.ts";
import { isInRelease } from "../review/resources.ts";
import type { Resource } from "../review/rule.ts";
import type { Cluster } from "./cluster.ts";

// What a cluster's controllers and helm's hooks would have done, as far as it decides a verdict.

const CLASSES_PATH = "/apis/storage.k8s.io/v1/storageclasses";
const ROLES_PATH = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
const DEFAULT_CLASS = "rehearsal-default";
const IN_EVERY_NAMESPACE = [
  { kind: "ServiceAccount", plural: "serviceaccounts", name: "default" },
  { kind: "ConfigMap", plural: "configmaps", name: "kube-root-ca.crt" },
];

/** Creates the namespaces that a chart names and does not hold, and what each namespace has. */
export async function provideNamespaces({ api }: Cluster, resources: Resource[]): Promise<void> {
  const held = resources.filter(isInRelease);
  const own = new Set(held.filter(({ kind }) => kind === "Namespace").map(({ name }) => name));
  own.delete(RELEASE_NAMESPACE);
  for (const namespace of new Set([RELEASE_NAMESPACE, ...resources.map(namespaceOf)])) {
    const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}`;
    if (!own.has(namespace)) {
      const { status, body } = await api.ask("POST", "/api/v1/namespaces", {
        metadata: { name: namespace },
      });
      // Helm will be told the same of a name that no namespace can have.
      if (status === 422) continue;
      if (status !== 201 && status !== 409)
        throw new Error(`No namespace ${namespace} could be made: ${body}`);
    }
    const isNew = own.has(namespace) && (await api.ask("GET", path)).status === 404;
    for (const { kind, plural, name } of IN_EVERY_NAMESPACE) {
      // In a namespace that it makes itself, helm comes before the controller.
      const isHeld = held.some(
        (one) => one.kind === kind && one.name === name && namespaceOf(one) === namespace,
      );
      if (!(isNew && isHeld)) await api.ask("POST", `${path}/${plural}`, { metadata: { name } });
    }
  }
}

/** Only a bound claim may grow, and only if its class allows that. A class of the chart's decides for itself. */
export async function bindClaims({ api }: Cluster, next: Resource[]): Promise<void> {
  for (const claim of await api.list("/api/v1/persistentvolumeclaims")) {
    const [namespace, name] = [
      textAt(claim, "metadata", "namespace"),
      textAt(claim, "metadata", "name"),
    ];
    const path = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`;
    const successor = next.find(
      (one) =>
        one.kind === "PersistentVolumeClaim" && one.name === name && namespaceOf(one) === namespace,
    );
    const named = classOf(claim);
    if (named === undefined && classOf(successor?.data) === undefined)
      await api.ask("PATCH", path, { spec: { storageClassName: DEFAULT_CLASS } });
    const className = named ?? DEFAULT_CLASS;
    if (className && !next.some((one) => one.kind === "StorageClass" && one.name === className)) {
      const metadata = { name: className };
      await api.ask("POST", CLASSES_PATH, {
        metadata,
        provisioner: "rehearsal",
        allowVolumeExpansion: true,
      });
    }
    const capacity = valueAt(claim, "spec", "resources", "requests");
    const accessModes = valueAt(claim, "spec", "accessModes");
    await api.ask("PATCH", `${path}/status`, { status: { phase: "Bound", capacity, accessModes } });
  }
}

export function classOf(claim: unknown): unknown {
  return valueAt(claim, "spec", "storageClassName") ?? undefined;
}

/** Once the controller owns an aggregated role's `rules`, Helm 4 may no longer set them. */
export async function aggregateRoles({ api }: Cluster, resources: Resource[]): Promise<void> {
  for (const { kind, name, data } of resources.filter(isInRelease)) {
    const selectors = listAt(data, "aggregationRule", "clusterRoleSelectors");
    if (kind !== "ClusterRole" || selectors.length === 0) continue;
    const rules: unknown[] = [];
    for (const selector of selectors) {
      const roles = await api.list(
        `${ROLES_PATH}?labelSelector=${encodeURIComponent(selectorText(selector))}`,
      );
      const others = roles.filter((role) => textAt(role, "metadata", "name") !== name);
      rules.push(...others.flatMap((role) => listAt(role, "rules")));
    }
    if (rules.length === 0 && listAt(data, "rules").length === 0) continue;
    await api.ask(
      "PATCH",
      `${ROLES_PATH}/${encodeURIComponent(name)}?fieldManager=clusterrole-aggregation-controller&force=true`,
      { apiVersion: data.apiVersion, kind, metadata: { name }, rules },
      { "content-type": "application/apply-patch+yaml" },
    );
  }
}

function selectorText(selector: unknown): string {
  const labels = Object.entries(recordAt(selector, "matchLabels")).map(
    ([key, value]) => `${key}=${value ?? ""}`,
  );
  const expressions = listAt(selector, "matchExpressions").map((expression) => {
    const [key, operator] = [textAt(expression, "key"), textAt(expression, "operator")];
    if (operator.endsWith("In"))
      return `${key} ${operator.toLowerCase()} (${textsAt(expression, "values")})`;
    return operator === "Exists" ? key : `!${key}`;
  });
  return [...labels, ...expressions].join();
}

/** Creates what an install's hooks leave behind, if it is a CRD or the next version holds it. */
export async function leaveHooks(
  cluster: Cluster,
  resources: Resource[],
  next: Resource[],
): Promise<void> {
  const idOf = (one: Resource): string => `${one.group} ${one.label} ${namespaceOf(one)}`;
  const ordinary = new Set(next.filter(isInRelease).map(idOf));
  for (const hook of resources) {
    const hasRun = annotationWords(hook, "helm.sh/hook").some((event) =>
      event.endsWith("-install"),
    );
    const isDeleted = annotationWords(hook, "helm.sh/hook-delete-policy").includes(
      "hook-succeeded",
    );
    if (!hasRun || isDeleted || !(isCrd(hook) || ordinary.has(idOf(hook)))) continue;
    const path = await cluster.collectionOf(
      textAt(hook.data, "apiVersion"),
      hook.kind,
      namespaceOf(hook),
    );
    if (path) await cluster.api.ask("POST", path, hook.data);
  }
}

function namespaceOf({ namespace }: Resource): string {
  return namespace ?? RELEASE_NAMESPACE;
}
