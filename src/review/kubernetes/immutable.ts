import { isDeepStrictEqual } from "node:util";
import { differences, type FieldDifference } from "../differences.ts";
import { listAt, recordAt, valueAt } from "../manifest-data.ts";
import type { Resource } from "../rule.ts";
import { canonical } from "./canonical.ts";
import { servedVersion } from "./kinds.ts";

type Data = Record<string, unknown>;

/** Both versions of an object, in their canonical forms and as they were written. */
interface Update {
  old: Data;
  next: Data;
  written: { old: Data; next: Data };
}

/** A field that never changes, or a test that gives the changes which the server refuses. */
type Fixed = string | ((update: Update) => string[]);

const MUTABLE_IN_VOLUME =
  /^spec\.(capacity|accessModes|claimRef|persistentVolumeReclaimPolicy|storageClassName|mountOptions|volumeAttributesClassName)\b/;
const SCHEDULING =
  /^spec\.template\.(metadata\.(labels|annotations)|spec\.(nodeSelector|tolerations|schedulingGates|affinity\.nodeAffinity))\b/;
/** A Pod gets these when it is admitted. A template does not. */
const POD_DEFAULTS = new Map<string, unknown>([
  ["spec.serviceAccountName", "default"],
  ["spec.enableServiceLinks", true],
  ["spec.priority", 0],
  ["spec.preemptionPolicy", "PreemptLowerPriority"],
]);

/** From the API server's validation of updates, which its schemas do not publish. */
// biome-ignore format: a table
const FIXED: Record<string, Fixed[]> = {
  "apps/Deployment": ["spec.selector"],
  "apps/DaemonSet": ["spec.selector"],
  "apps/ReplicaSet": ["spec.selector"],
  "apps/StatefulSet": ["spec.selector", "spec.volumeClaimTemplates", "spec.serviceName", "spec.podManagementPolicy"],
  "apps/ControllerRevision": ["data"],
  "batch/Job": ["spec.selector", jobTemplate, completions, "spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy", "spec.backoffLimitPerIndex", "spec.managedBy"],
  "/Pod": [podSpec],
  "/Service": [serviceSpec],
  "/PersistentVolumeClaim": [claimSpec],
  "/PersistentVolume": [volumeSpec],
  "/ConfigMap": [frozenData],
  "/Secret": ["type", frozenData],
  "/ResourceQuota": ["spec.scopes"],
  "rbac.authorization.k8s.io/RoleBinding": ["roleRef"],
  "rbac.authorization.k8s.io/ClusterRoleBinding": ["roleRef"],
  "storage.k8s.io/StorageClass": ["provisioner", "parameters", emptyParameters, "reclaimPolicy", "volumeBindingMode"],
  "storage.k8s.io/CSIDriver": ["spec.attachRequired", "spec.volumeLifecycleModes"],
  "storage.k8s.io/CSIStorageCapacity": ["nodeTopology", "storageClassName"],
  "storage.k8s.io/VolumeAttachment": ["spec"],
  "storage.k8s.io/VolumeAttributesClass": ["driverName", "parameters"],
  "scheduling.k8s.io/PriorityClass": ["value", "preemptionPolicy"],
  "networking.k8s.io/IngressClass": ["spec.controller"],
  "networking.k8s.io/IPAddress": ["spec"],
  "networking.k8s.io/ServiceCIDR": [({ old, next }) => listAt(old, "spec", "cidrs").some((cidr, at) => cidr !== listAt(next, "spec", "cidrs")[at]) ? ["spec.cidrs"] : []],
  "node.k8s.io/RuntimeClass": ["handler"],
  "discovery.k8s.io/EndpointSlice": ["addressType"],
  "resource.k8s.io/ResourceClaim": ["spec"],
  "resource.k8s.io/ResourceClaimTemplate": ["spec"],
  "resource.k8s.io/ResourceSlice": ["spec.driver", "spec.nodeName", "spec.pool.name"],
};

/** The fields whose change the API server refuses. */
export function immutableChanges(before: Resource, after: Resource): string[] {
  const fields = FIXED[`${after.group}/${after.kind}`];
  if (!fields || before.data === after.data) return [];
  const written = { old: before.data, next: after.data };
  // An API version that is gone has no schema, and the two must be spelt by the same one.
  const apiVersion = servedVersion(after.kind);
  const [old, next] = [
    canonical({ ...written.old, apiVersion }),
    canonical({ ...written.next, apiVersion }),
  ];
  const update = { old, next, written };
  return fields.flatMap((field) =>
    typeof field === "string" ? pathsOf(changesAt(update, field)) : field(update),
  );
}

function at(data: unknown, path: string): unknown {
  return valueAt(data, ...path.split("."));
}

function changesAt({ old, next }: Update, path: string): FieldDifference[] {
  return differences(at(old, path), at(next, path), path);
}

function pathsOf(changes: readonly FieldDifference[]): string[] {
  return changes.map(({ path }) => path);
}

/** The server stores an empty map as none, and then takes the next empty map for a change. */
function emptyParameters({ old, written }: Update): string[] {
  return !old.parameters && isDeepStrictEqual(written.next.parameters, {})
    ? ["parameters, where {} differs from none"]
    : [];
}

function frozenData(update: Update): string[] {
  if (update.old.immutable !== true) return [];
  const changes = ["immutable", "data", "binaryData"].flatMap((path) => changesAt(update, path));
  // The server keeps no stringData, so a key that leaves it stays in the Secret.
  const stays = ({ path, to }: FieldDifference): boolean =>
    to === undefined &&
    valueAt(update.written.old, "stringData", path.slice("data.".length)) !== undefined;
  return pathsOf(changes.filter((change) => !stays(change)));
}

/** A suspended Job that never started may still be told where to run. */
function jobTemplate(update: Update): string[] {
  const isSuspended = at(update.old, "spec.suspend") === true;
  return pathsOf(changesAt(update, "spec.template")).filter(
    (path) => !(isSuspended && SCHEDULING.test(path)),
  );
}

/** The default of 1 is given once, to a Job with no parallelism, and stays until a chart sets it. */
function completions({ written }: Update): string[] {
  const [old, next] = [recordAt(written.old, "spec"), recordAt(written.next, "spec")];
  if (next.completionMode === "Indexed" && next.completions === (next.parallelism ?? 1)) return [];
  const held = old.completions ?? (old.parallelism == null ? 1 : undefined);
  const dropsBoth = old.parallelism != null && next.parallelism == null;
  const unset = old.completions == null ? held : undefined;
  return held === (next.completions ?? unset ?? (dropsBoth ? 1 : undefined))
    ? []
    : ["spec.completions"];
}

function podSpec(update: Update): string[] {
  const changes = changesAt(update, "spec");
  const paths = new Set(pathsOf(changes));
  const has = (data: Data, key: string, item: unknown): boolean =>
    listAt(data, "spec", key).some((own) =>
      isDeepStrictEqual(withoutSeconds(own), withoutSeconds(item)),
    );
  const keeps = (key: string, from: Data, to: Data): boolean =>
    listAt(from, "spec", key).every((item) => has(to, key, item));
  const limits = (data: Data): Data => ({ spec: withRequests(recordAt(data, "spec")) });
  const isAllowed = ({ path, from, to }: FieldDifference): boolean => {
    if (/^spec\.(initC|c)ontainers\[[^\]]*\]\.image$/.test(path)) return true;
    // Its default follows the image, and the Pod keeps the one that it was given.
    if (path.endsWith(".imagePullPolicy"))
      return paths.has(path.replace(/PullPolicy$/, "")) && !(from && to);
    if (path.startsWith("spec.tolerations")) return keeps("tolerations", update.old, update.next);
    if (path.startsWith("spec.schedulingGates"))
      return keeps("schedulingGates", update.next, update.old);
    if (path === "spec.activeDeadlineSeconds") return Number(to) <= Number(from ?? Infinity);
    return POD_DEFAULTS.has(path) && from === undefined && to === POD_DEFAULTS.get(path);
  };
  return pathsOf(
    differences(limits(update.old), limits(update.next)).filter((change) => !isAllowed(change)),
  );
}

function withoutSeconds(toleration: unknown): Data {
  return { ...recordAt(toleration), tolerationSeconds: null };
}

/** A Pod requests its limits, unless it says otherwise. */
function withRequests(spec: Data): Data {
  const filled = (container: unknown): Data => {
    const resources = recordAt(container, "resources");
    const requests = { ...recordAt(resources, "limits"), ...recordAt(resources, "requests") };
    return { ...recordAt(container), resources: { ...resources, requests } };
  };
  const lists = ["containers", "initContainers"].map((key) => [key, listAt(spec, key).map(filled)]);
  return { ...spec, ...Object.fromEntries(lists) };
}

/** What the server allotted stays when a chart stops naming it. So does `clusterIP: None`. */
function serviceSpec(update: Update): string[] {
  const [old, next] = [recordAt(update.old, "spec"), recordAt(update.next, "spec")];
  if ([old.type, next.type].includes("ExternalName")) return [];
  const [from, to] = [old, next].map((spec) => spec.clusterIP ?? listAt(spec, "clusterIPs")[0]);
  const isReplaced = (a: unknown, b: unknown): boolean => !!a && !!b && a !== b;
  const isBalanced = old.type === "LoadBalancer" && next.type === "LoadBalancer";
  const refused = {
    "spec.clusterIP": !!to && from !== to,
    "spec.type, as it stays headless": from === "None" && !to && !!next.type,
    "spec.loadBalancerClass": isBalanced && old.loadBalancerClass !== next.loadBalancerClass,
    "spec.healthCheckNodePort":
      isBalanced && isReplaced(old.healthCheckNodePort, next.healthCheckNodePort),
    "spec.ipFamilies":
      from !== "None" && isReplaced(listAt(old, "ipFamilies")[0], listAt(next, "ipFamilies")[0]),
  };
  return Object.entries(refused).flatMap(([path, isRefused]) => (isRefused ? path : []));
}

function claimSpec(update: Update): string[] {
  return changesAt(update, "spec").flatMap(({ path, from, to }) => {
    if (path === "spec.resources.requests.storage")
      return Number(to) < Number(from) ? `${path}, which may only grow` : [];
    const maySetOnce = path === "spec.volumeName" || path === "spec.storageClassName";
    return (maySetOnce && from === undefined) || path === "spec.volumeAttributesClassName"
      ? []
      : path;
  });
}

function volumeSpec(update: Update): string[] {
  const unset = ["spec.nodeAffinity", "spec.csi.controllerExpandSecretRef"].filter(
    (path) => !at(update.old, path),
  );
  return pathsOf(changesAt(update, "spec")).filter(
    (path) => !MUTABLE_IN_VOLUME.test(path) && !unset.some((field) => path.startsWith(field)),
  );
}
