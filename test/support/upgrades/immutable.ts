import { manifest } from "../manifests.ts";
import {
  barePod,
  binding,
  budget,
  claimSpec,
  configMap,
  cronJob,
  daemonSet,
  deployment,
  job,
  podSpec,
  replicaSet,
  secret,
  service,
  statefulSet,
  type UpgradeRow,
} from "./objects.ts";

const fox = { matchLabels: { app: "fox" } };
const foxes = {
  selector: fox,
  template: { metadata: { labels: { app: "fox" } }, spec: podSpec() },
};
const claims = (storage?: string, spec = {}, rest = {}) =>
  statefulSet({
    volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claimSpec(storage, spec), ...rest }],
  });
const claim = (storage?: string, spec = {}, meta = {}) => [
  manifest(
    "v1",
    "PersistentVolumeClaim",
    { spec: claimSpec(storage, { storageClassName: "slow", ...spec }) },
    meta,
  ),
];
const volume = (spec = {}) => {
  const own = {
    capacity: { storage: "1Gi" },
    accessModes: ["ReadWriteOnce"],
    hostPath: { path: "/a" },
  };
  return [manifest("v1", "PersistentVolume", { spec: { ...own, ...spec } })];
};
const storageClass = (rest = {}) => [
  manifest("storage.k8s.io/v1", "StorageClass", { provisioner: "acme.io/disk", ...rest }),
];
const priority = (rest = {}) => [
  manifest("scheduling.k8s.io/v1", "PriorityClass", { value: 10, ...rest }),
];
const driver = (spec = {}) => [manifest("storage.k8s.io/v1", "CSIDriver", { spec })];
const ingressClass = (controller: string) => [
  manifest("networking.k8s.io/v1", "IngressClass", { spec: { controller } }),
];
const runtime = (handler: string) => [manifest("node.k8s.io/v1", "RuntimeClass", { handler })];
const quota = (scopes: string[]) => [
  manifest("v1", "ResourceQuota", { spec: { hard: { pods: 9 }, scopes } }),
];
const slice = (addressType: string) => [
  manifest("discovery.k8s.io/v1", "EndpointSlice", { addressType, endpoints: [] }),
];
const probe = (httpGet = {}, rest = {}) => ({
  livenessProbe: { httpGet: { port: 80, ...httpGet }, ...rest },
});
const fromField = (rest = {}) => ({
  env: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name", ...rest } } }],
});
const mounted = (rest = {}) => ({ volumes: [{ name: "a", secret: { secretName: "a", ...rest } }] });
const indexed = (count: number) =>
  job({ completionMode: "Indexed", completions: count, parallelism: count });
const [RECREATE, ON_DELETE] = [
  { strategy: { type: "Recreate" } },
  { updateStrategy: { type: "OnDelete" } },
];
const [HEADLESS, BALANCED, TWO] = [
  { clusterIP: "None" },
  { type: "LoadBalancer" },
  { image: "acme.example/owl:2" },
];
const tolerating = { tolerations: [{ key: "a", operator: "Exists" }] };
const frozen = (data: object, meta = {}) => configMap({ immutable: true, data }, meta);

// biome-ignore format: a table
export const IMMUTABLE_UPGRADES: UpgradeRow[] = [
  ["a Deployment's selector changes", "refused", deployment(), deployment(foxes)],
  ["a DaemonSet's selector changes", "refused", daemonSet(), daemonSet(foxes)],
  ["a ReplicaSet's selector changes", "refused", replicaSet(), replicaSet(foxes)],
  ["a selector changes under a new name", "accepted", deployment(), deployment(foxes, {}, {}, { name: "fox" })],
  ["a Service's selector changes", "accepted", service(), service({ selector: { app: "fox" } })],
  ["a budget's selector changes", "accepted", budget(), budget({ selector: fox })],
  ["a claim template grows", "refused", claims(), claims("3Gi")],
  ["a claim template gains a label", "refused", claims(), claims("2Gi", {}, { metadata: { name: "data", labels: { a: "b" } } })],
  ["a claim template is written another way", "accepted", claims(), claims("2048Mi", { volumeMode: "Filesystem" }, { apiVersion: "v1", kind: "PersistentVolumeClaim" })],
  ["a StatefulSet's service changes", "refused", statefulSet(), statefulSet({ serviceName: "fox" })],
  ["a StatefulSet's pods start in parallel", "refused", statefulSet(), statefulSet({ podManagementPolicy: "Parallel" })],
  ["a StatefulSet keeps less history", "accepted", statefulSet(), statefulSet({ revisionHistoryLimit: 2, podManagementPolicy: "OrderedReady" })],
  ["a StatefulSet with no strategy goes to OnDelete", "refused", statefulSet(), statefulSet(ON_DELETE)],
  ["a StatefulSet goes to OnDelete and clears rollingUpdate", "Helm 4 refuses", statefulSet(), statefulSet({ updateStrategy: { type: "OnDelete", rollingUpdate: null } })],
  ["a StatefulSet that named its strategy goes to OnDelete", "accepted", statefulSet({ updateStrategy: { type: "RollingUpdate" } }), statefulSet(ON_DELETE)],
  ["a StatefulSet that had a partition goes to OnDelete", "accepted", statefulSet({ updateStrategy: { rollingUpdate: { partition: 1 } } }), statefulSet(ON_DELETE)],
  ["a DaemonSet goes to OnDelete", "accepted", daemonSet(), daemonSet(ON_DELETE)],
  ["a Deployment goes to Recreate", "Helm 4 refuses", deployment(), deployment(RECREATE)],
  ["a Deployment that named its strategy goes to Recreate", "Helm 4 refuses", deployment({ strategy: { type: "RollingUpdate" } }), deployment(RECREATE)],
  ["a Deployment that set maxSurge goes to Recreate", "accepted", deployment({ strategy: { rollingUpdate: { maxSurge: 2 } } }), deployment(RECREATE)],
  ["a Deployment leaves Recreate", "accepted", deployment(RECREATE), deployment()],
  ["a Job names its account by the newer field", "accepted", job({}, {}, { serviceAccount: "owl" }), job({}, {}, { serviceAccountName: "owl" })],
  ["a volume with no source gains one", "Helm 4 refuses", deployment({}, {}, { volumes: [{ name: "data" }] }), deployment({}, {}, { volumes: [{ name: "data", configMap: { name: "owl" } }] })],
  ["a Job's image changes", "refused", job(), job({}, TWO)],
  ["a Job's container gains an empty securityContext", "refused", job(), job({}, { securityContext: {} })],
  ["a Job names the account default", "refused", job(), job({}, {}, { serviceAccountName: "default" })],
  ["a Job's probe spells out defaults", "accepted", job({}, probe()), job({}, probe({ path: "/", scheme: "HTTP" }, { timeoutSeconds: 1, failureThreshold: 3, initialDelaySeconds: 0 }))],
  ["a Job's fieldRef spells out its version", "accepted", job({}, fromField()), job({}, fromField({ apiVersion: "v1" }))],
  ["a Job's pod spells out defaults", "accepted", job({}, {}, mounted()), job({}, { resources: {}, env: [], imagePullPolicy: "IfNotPresent" }, { ...mounted({ defaultMode: 420 }), securityContext: {}, dnsPolicy: "ClusterFirst", nodeSelector: {} })],
  ["a Job's quantities are written another way", "accepted", job({}, { resources: { limits: { cpu: 0.5, memory: "1Gi" } } }), job({}, { resources: { limits: { cpu: "500m", memory: "1024Mi" } } })],
  ["a Job's completions change", "refused", job({ completions: 2 }), job({ completions: 3 })],
  ["a Job gains completions", "refused", job(), job({ completions: 3 })],
  ["a Job spells out one completion", "accepted", job(), job({ completions: 1, parallelism: 1 })],
  ["a Job drops its one completion", "refused", job({ completions: 1 }), job()],
  ["a Job runs in parallel", "accepted", job(), job({ parallelism: 2 })],
  ["an indexed Job grows as a whole", "accepted", indexed(2), indexed(3)],
  ["a Job becomes indexed", "refused", job({ completions: 2, parallelism: 2 }), indexed(2)],
  ["a Job's deadline and retries change", "accepted", job(), job({ activeDeadlineSeconds: 60, backoffLimit: 1, ttlSecondsAfterFinished: 600 })],
  ["a suspended Job moves to other nodes", "accepted", job({ suspend: true }), job({ suspend: true }, {}, { nodeSelector: { a: "b" } })],
  ["a CronJob's template changes", "accepted", cronJob(), cronJob({}, TWO)],
  ["a Pod's image changes", "accepted", barePod({ imagePullPolicy: "IfNotPresent" }), barePod({ imagePullPolicy: "IfNotPresent", image: "acme.example/owl" })],
  ["a Pod gains a variable", "refused", barePod(), barePod({ env: [{ name: "A", value: "b" }] })],
  ["a Pod's resources change", "refused", barePod({ resources: { limits: { cpu: 1 } } }), barePod({ resources: { limits: { cpu: 2 } } })],
  ["a Pod spells out its defaults", "accepted", barePod({ resources: { limits: { cpu: 1 } } }), barePod({ resources: { limits: { cpu: 1 }, requests: { cpu: 1 } } }, { serviceAccountName: "default", enableServiceLinks: true, restartPolicy: "Always" })],
  ["a Pod gains a toleration and a deadline", "accepted", barePod(), barePod({}, { ...tolerating, activeDeadlineSeconds: 60 })],
  ["a Pod loses a toleration", "refused", barePod({}, tolerating), barePod()],
  ["a Pod's deadline grows", "refused", barePod({}, { activeDeadlineSeconds: 60 }), barePod({}, { activeDeadlineSeconds: 90 })],
  ["a Service becomes headless", "refused", service(), service(HEADLESS)],
  ["a Service drops clusterIP: None", "accepted", service(HEADLESS), service()],
  ["a Service's address changes", "refused", service({ clusterIP: "10.96.0.50" }), service({ clusterIP: "10.96.0.51" })],
  ["a headless Service becomes a LoadBalancer", "refused", service(HEADLESS), service(BALANCED)],
  ["a headless Service becomes a NodePort", "refused", service(HEADLESS), service({ type: "NodePort" })],
  ["a Service becomes a LoadBalancer of a class", "accepted", service(), service({ ...BALANCED, loadBalancerClass: "acme.io/a" })],
  ["a LoadBalancer gains a class", "refused", service(BALANCED), service({ ...BALANCED, loadBalancerClass: "acme.io/a" })],
  ["a LoadBalancer of a class becomes a plain Service", "accepted", service({ ...BALANCED, loadBalancerClass: "acme.io/a" }), service()],
  ["an ExternalName becomes headless", "accepted", service({ type: "ExternalName", externalName: "acme.example" }), service(HEADLESS)],
  ["a claim's class changes", "refused", claim(), claim("2Gi", { storageClassName: "fast" })],
  ["a claim drops its class", "refused", claim(), claim("2Gi", { storageClassName: undefined })],
  ["a claim with no class gains one", "accepted", claim("2Gi", { storageClassName: undefined }), claim()],
  ["a claim's access modes change", "refused", claim(), claim("2Gi", { accessModes: ["ReadWriteMany"] })],
  ["a claim shrinks", "refused", claim(), claim("1Gi")],
  ["a claim grows", "accepted", claim(), claim("3Gi")],
  ["a claim's size is written another way", "accepted", claim(), claim("2048Mi", { volumeMode: "Filesystem" })],
  ["a claim names its volume", "accepted", claim(), claim("2Gi", { volumeName: "owl" })],
  ["a volume's source changes", "refused", volume(), volume({ hostPath: { path: "/b" } })],
  ["a volume's size and policy change", "accepted", volume(), volume({ capacity: { storage: "2Gi" }, persistentVolumeReclaimPolicy: "Delete", accessModes: ["ReadWriteMany"] })],
  ["a ClusterRoleBinding names another role", "refused", binding("ClusterRoleBinding"), binding("ClusterRoleBinding", { name: "edit" }, [], { namespace: "stray" })],
  ["a RoleBinding names another kind of role", "refused", binding("RoleBinding"), binding("RoleBinding", { kind: "Role" })],
  ["a binding spells out its role's group", "accepted", binding("RoleBinding", { apiGroup: undefined }), binding("RoleBinding")],
  ["a binding's subjects change", "accepted", binding("RoleBinding"), binding("RoleBinding", {}, [{ kind: "ServiceAccount", name: "fox" }])],
  ["an immutable ConfigMap's data changes", "refused", frozen({ a: "1" }), frozen({ a: "2" })],
  ["an immutable ConfigMap gains an empty key", "refused", frozen({ a: "1" }), frozen({ a: "1", b: "" })],
  ["a ConfigMap is no longer immutable", "refused", frozen({ a: "1" }), configMap({ data: { a: "1" } })],
  ["a ConfigMap becomes immutable, with new data", "accepted", configMap({ data: { a: "1" } }), frozen({ a: "2" })],
  ["an immutable ConfigMap gains a label", "accepted", frozen({ a: "1" }), frozen({ a: "1" }, { labels: { a: "b" } })],
  ["an immutable Secret's data changes", "refused", secret({ immutable: true, stringData: { a: "one" } }), secret({ immutable: true, stringData: { a: "two" } })],
  ["an immutable Secret's bytes are written another way", "accepted", secret({ immutable: true, data: { a: "b25l" } }), secret({ immutable: true, type: "Opaque", stringData: { a: "one" } })],
  ["an immutable Secret drops a key of stringData", "accepted", secret({ immutable: true, stringData: { a: "one", b: "two" } }), secret({ immutable: true, stringData: { a: "one" } })],
  ["a Secret's type changes", "refused", secret({ stringData: { username: "a" } }), secret({ type: "kubernetes.io/basic-auth", stringData: { username: "a" } })],
  ["a StorageClass's parameters change", "refused", storageClass(), storageClass({ parameters: { a: "b" } })],
  ["a StorageClass gains empty parameters", "refused", storageClass(), storageClass({ parameters: {} })],
  ["a StorageClass's reclaim policy changes", "refused", storageClass(), storageClass({ reclaimPolicy: "Retain" })],
  ["a StorageClass allows expansion", "accepted", storageClass(), storageClass({ allowVolumeExpansion: true, reclaimPolicy: "Delete", volumeBindingMode: "Immediate" })],
  ["a PriorityClass's value changes", "refused", priority(), priority({ value: 20 })],
  ["a PriorityClass stops preempting", "refused", priority(), priority({ preemptionPolicy: "Never" })],
  ["an IngressClass's controller changes", "refused", ingressClass("acme.io/a"), ingressClass("acme.io/b")],
  ["a CSIDriver needs no attaching", "refused", driver(), driver({ attachRequired: false })],
  ["a CSIDriver's other settings change", "accepted", driver(), driver({ attachRequired: true, podInfoOnMount: true, fsGroupPolicy: "File", volumeLifecycleModes: ["Persistent"] })],
  ["a RuntimeClass's handler changes", "refused", runtime("a"), runtime("b")],
  ["a quota's scopes change", "refused", quota(["BestEffort"]), quota(["NotBestEffort"])],
  ["an EndpointSlice's address type changes", "refused", slice("IPv4"), slice("IPv6")],
];
