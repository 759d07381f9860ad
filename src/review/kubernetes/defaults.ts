import { textAt, valueAt } from "../manifest-data.ts";

/** A value, or how it follows from the object that holds the field. */
type Defaults = Record<string, unknown | ((holder: unknown) => unknown)>;

const off = (names: string): Defaults =>
  Object.fromEntries(names.split(" ").map((name) => [name, false]));
const MODE = { defaultMode: 0o644 };
const WORKLOAD = { replicas: 1, revisionHistoryLimit: 10, minReadySeconds: 0 };
const ROLLING = { type: "RollingUpdate", rollingUpdate: {} };
const WEBHOOK = {
  failurePolicy: "Fail",
  matchPolicy: "Equivalent",
  timeoutSeconds: 10,
  namespaceSelector: {},
  objectSelector: {},
};
const RBAC = "rbac.authorization.k8s.io";

/** What the API server fills in, by type, beyond the few defaults that its schemas give. */
// biome-ignore format: a table
export const SERVER_DEFAULTS: Record<string, Defaults> = {
  "core.v1.PodSpec": { ...off("hostNetwork hostPID hostIPC"), dnsPolicy: "ClusterFirst", restartPolicy: "Always", schedulerName: "default-scheduler", terminationGracePeriodSeconds: 30, securityContext: {} },
  "core.v1.Container": { ...off("stdin stdinOnce tty"), imagePullPolicy: pullPolicyOf, terminationMessagePath: "/dev/termination-log", terminationMessagePolicy: "File" },
  "core.v1.ContainerPort": { hostPort: 0 },
  "core.v1.Probe": { initialDelaySeconds: 0, timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 },
  "core.v1.HTTPGetAction": { path: "/", scheme: "HTTP" },
  "core.v1.ObjectFieldSelector": { apiVersion: "v1" },
  "core.v1.ResourceFieldSelector": { divisor: 0 },
  "core.v1.VolumeMount": off("readOnly"),
  "core.v1.Volume": { emptyDir: {} },
  "core.v1.SecretVolumeSource": MODE,
  "core.v1.ConfigMapVolumeSource": MODE,
  "core.v1.DownwardAPIVolumeSource": MODE,
  "core.v1.ProjectedVolumeSource": MODE,
  "core.v1.ServiceAccountTokenProjection": { expirationSeconds: 3600 },
  "core.v1.PersistentVolumeClaimVolumeSource": off("readOnly"),
  "core.v1.NFSVolumeSource": off("readOnly"),
  "core.v1.CSIPersistentVolumeSource": off("readOnly"),
  "core.v1.PersistentVolumeClaim": { apiVersion: "v1", kind: "PersistentVolumeClaim" },
  "core.v1.PersistentVolumeClaimSpec": { volumeMode: "Filesystem" },
  "core.v1.PersistentVolumeSpec": { volumeMode: "Filesystem", persistentVolumeReclaimPolicy: "Retain" },
  "core.v1.ServiceSpec": { ...off("publishNotReadyAddresses"), type: "ClusterIP", sessionAffinity: "None", internalTrafficPolicy: "Cluster", externalTrafficPolicy: "Cluster", ipFamilyPolicy: "SingleStack", allocateLoadBalancerNodePorts: true },
  "core.v1.ServicePort": { targetPort: (port: unknown) => valueAt(port, "port"), nodePort: 0 },
  "core.v1.Secret": { type: "Opaque", immutable: false },
  "core.v1.ConfigMap": { immutable: false },
  "apps.v1.DeploymentSpec": { ...WORKLOAD, paused: false, progressDeadlineSeconds: 600 },
  "apps.v1.DeploymentStrategy": ROLLING,
  "apps.v1.RollingUpdateDeployment": { maxSurge: "25%", maxUnavailable: "25%" },
  "apps.v1.DaemonSetSpec": WORKLOAD,
  "apps.v1.DaemonSetUpdateStrategy": ROLLING,
  "apps.v1.RollingUpdateDaemonSet": { maxSurge: 0, maxUnavailable: 1 },
  "apps.v1.ReplicaSetSpec": WORKLOAD,
  "apps.v1.StatefulSetSpec": { ...WORKLOAD, podManagementPolicy: "OrderedReady", persistentVolumeClaimRetentionPolicy: {} },
  "apps.v1.StatefulSetUpdateStrategy": ROLLING,
  "apps.v1.RollingUpdateStatefulSetStrategy": { partition: 0 },
  "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy": { whenDeleted: "Retain", whenScaled: "Retain" },
  "batch.v1.JobSpec": { ...off("suspend manualSelector"), parallelism: 1, backoffLimit: 6, completionMode: "NonIndexed", completions: (job: unknown) => (valueAt(job, "parallelism") ?? 1) === 1 && 1 },
  "batch.v1.CronJobSpec": { suspend: false, concurrencyPolicy: "Allow", successfulJobsHistoryLimit: 3, failedJobsHistoryLimit: 1 },
  "autoscaling.v1.HorizontalPodAutoscalerSpec": { minReplicas: 1 },
  "autoscaling.v2.HorizontalPodAutoscalerSpec": { minReplicas: 1 },
  "networking.v1.NetworkPolicyPort": { protocol: "TCP" },
  "rbac.v1.RoleRef": { apiGroup: RBAC },
  "rbac.v1.Subject": { apiGroup: RBAC },
  "storage.v1.StorageClass": { reclaimPolicy: "Delete", volumeBindingMode: "Immediate", allowVolumeExpansion: false },
  "storage.v1.CSIDriverSpec": { ...off("podInfoOnMount storageCapacity requiresRepublish seLinuxMount"), attachRequired: true, fsGroupPolicy: "ReadWriteOnceWithFSType", volumeLifecycleModes: ["Persistent"] },
  "scheduling.v1.PriorityClass": { globalDefault: false, preemptionPolicy: "PreemptLowerPriority" },
  "admissionregistration.v1.ValidatingWebhook": WEBHOOK,
  "admissionregistration.v1.MutatingWebhook": { ...WEBHOOK, reinvocationPolicy: "Never" },
  "admissionregistration.v1.RuleWithOperations": { scope: "*" },
  "admissionregistration.v1.ServiceReference": { port: 443 },
  "apiextensions.v1.CustomResourceDefinitionSpec": { preserveUnknownFields: false, conversion: { strategy: "None" } },
  "apiextensions.v1.CustomResourceDefinitionNames": { singular: (names: unknown) => textAt(names, "kind").toLowerCase(), listKind: (names: unknown) => `${textAt(names, "kind")}List` },
};

function pullPolicyOf(container: unknown): string {
  const [name = "", digest] = textAt(container, "image").split("@");
  const tag = /:([^:/]+)$/.exec(name)?.[1] ?? (digest ? "" : "latest");
  return tag === "latest" ? "Always" : "IfNotPresent";
}
