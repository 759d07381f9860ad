import published from "./published.json" with { type: "json" };

/** The newest Kubernetes that the review knows: 34 for 1.34. */
export const KUBERNETES_MINOR: number = published.minor;

const KINDS = new Map(Object.entries(published.kinds));
const TYPES = new Map<string, unknown>(Object.entries(published.types));
const OBJECTS = new Map<string, string[]>(Object.entries(published.objects));
const GROUPS = new Set(["extensions", ...[...KINDS.keys()].map(groupOfKey)]);

/** What is no longer served, from Kubernetes' guide to deprecated APIs, by the minor that ended it. */
// biome-ignore format: a table
const REMOVED: [apiVersion: string, minor: number, kinds: string][] = [
  ["extensions/v1beta1", 16, "Deployment DaemonSet ReplicaSet NetworkPolicy PodSecurityPolicy"],
  ["apps/v1beta1", 16, "Deployment StatefulSet"],
  ["apps/v1beta2", 16, "Deployment StatefulSet DaemonSet ReplicaSet"],
  ["extensions/v1beta1", 22, "Ingress"],
  ["networking.k8s.io/v1beta1", 22, "Ingress IngressClass"],
  ["admissionregistration.k8s.io/v1beta1", 22, "MutatingWebhookConfiguration ValidatingWebhookConfiguration"],
  ["apiextensions.k8s.io/v1beta1", 22, "CustomResourceDefinition"],
  ["apiregistration.k8s.io/v1beta1", 22, "APIService"],
  ["certificates.k8s.io/v1beta1", 22, "CertificateSigningRequest"],
  ["coordination.k8s.io/v1beta1", 22, "Lease"],
  ["rbac.authorization.k8s.io/v1beta1", 22, "Role ClusterRole RoleBinding ClusterRoleBinding"],
  ["scheduling.k8s.io/v1beta1", 22, "PriorityClass"],
  ["storage.k8s.io/v1beta1", 22, "CSIDriver CSINode StorageClass VolumeAttachment"],
  ["batch/v1beta1", 25, "CronJob"],
  ["discovery.k8s.io/v1beta1", 25, "EndpointSlice"],
  ["autoscaling/v2beta1", 25, "HorizontalPodAutoscaler"],
  ["policy/v1beta1", 25, "PodDisruptionBudget PodSecurityPolicy"],
  ["node.k8s.io/v1beta1", 25, "RuntimeClass"],
  ["autoscaling/v2beta2", 26, "HorizontalPodAutoscaler"],
  ["flowcontrol.apiserver.k8s.io/v1beta1", 26, "FlowSchema PriorityLevelConfiguration"],
  ["storage.k8s.io/v1beta1", 27, "CSIStorageCapacity"],
  ["flowcontrol.apiserver.k8s.io/v1beta2", 29, "FlowSchema PriorityLevelConfiguration"],
  ["flowcontrol.apiserver.k8s.io/v1beta3", 32, "FlowSchema PriorityLevelConfiguration"],
];
const REMOVALS = new Map(
  REMOVED.flatMap(([apiVersion, minor, kinds]) =>
    kinds.split(" ").map((kind): [string, number] => [`${apiVersion}/${kind}`, minor]),
  ),
);

function groupOfKey(key: string): string {
  return key.split("/").slice(0, -2).join();
}

/** A kind that Kubernetes serves. Its `type` names its schema, as in `apps.v1.Deployment`. */
export function builtInKind(
  data: Record<string, unknown>,
): { type: string; isNamespaced: boolean } | undefined {
  return KINDS.get(`${data.apiVersion}/${data.kind}`);
}

export function builtInType(name: string): unknown {
  return TYPES.get(name);
}

export function isBuiltInGroup(group: string): boolean {
  return GROUPS.has(group);
}

export function removedIn(apiVersion: string, kind: string): number | undefined {
  return REMOVALS.get(`${apiVersion}/${kind}`);
}

/** The newest API version under which a kind is served. */
export function servedVersion(kind: string): string | undefined {
  return [...KINDS.keys()].findLast((key) => key.endsWith(`/${kind}`))?.slice(0, -kind.length - 1);
}

/** What `.Capabilities.APIVersions` holds on a cluster: `apps/v1`, `apps/v1/Deployment` and so on. */
export function servedApis(minor: number): string[] {
  const kinds = [
    ...KINDS.keys(),
    ...[...REMOVALS].flatMap(([key, end]) => (minor < end ? key : [])),
  ];
  return [...new Set(kinds.flatMap((key) => [key.replace(/\/\w+$/, ""), key]))];
}

/** Whether the API server makes this object itself, when it first starts. */
export function isBootstrapped(
  group: string,
  kind: string,
  namespace: string | undefined,
  name: string,
): boolean {
  return !!OBJECTS.get(`${group}/${kind}`)?.includes(namespace ? `${namespace}/${name}` : name);
}
