import { type Manifests, manifest } from "../manifests.ts";

export type UpgradeRow = [
  about: string,
  verdict: "accepted" | "refused" | "Helm 3 refuses" | "Helm 4 refuses",
  old: Manifests,
  next: Manifests,
  needs?: "needs a cluster",
];

export const RBAC = "rbac.authorization.k8s.io/v1";
const labels = { app: "owl" };

export const podSpec = (container = {}, rest = {}) => ({
  containers: [{ name: "owl", image: "acme.example/owl:1", ...container }],
  ...rest,
});

const workload =
  (kind: string, own = {}) =>
  (spec = {}, container = {}, pod = {}, meta = {}) => {
    const template = { metadata: { labels }, spec: podSpec(container, pod) };
    const whole = { selector: { matchLabels: labels }, template, ...own, ...spec };
    return [manifest("apps/v1", kind, { spec: whole }, meta)];
  };
export const deployment = workload("Deployment");
export const daemonSet = workload("DaemonSet");
export const replicaSet = workload("ReplicaSet");
export const statefulSet = workload("StatefulSet", { serviceName: "owl" });

const jobSpec = (spec = {}, container = {}, pod = {}) => ({
  template: { spec: podSpec(container, { restartPolicy: "Never", ...pod }) },
  ...spec,
});
export const job = (spec = {}, container = {}, pod = {}, meta = {}) => [
  manifest("batch/v1", "Job", { spec: jobSpec(spec, container, pod) }, meta),
];
export const cronJob = (spec = {}, container = {}, meta = {}) => {
  const jobTemplate = { spec: jobSpec({}, container) };
  const whole = { schedule: "0 3 * * *", jobTemplate, ...spec };
  return [manifest("batch/v1", "CronJob", { spec: whole }, meta)];
};
export const barePod = (container = {}, pod = {}) => [
  manifest("v1", "Pod", { spec: podSpec(container, pod) }),
];
export const service = (spec = {}, meta = {}) => [
  manifest("v1", "Service", { spec: { selector: labels, ports: [{ port: 80 }], ...spec } }, meta),
];
export const claimSpec = (storage = "2Gi", spec = {}) => ({
  accessModes: ["ReadWriteOnce"],
  resources: { requests: { storage } },
  ...spec,
});
export const configMap = (rest = {}, meta = {}) => [manifest("v1", "ConfigMap", rest, meta)];
export const secret = (rest = {}, meta = {}) => [manifest("v1", "Secret", rest, meta)];
export const budget = (spec = {}, apiVersion = "policy/v1") => [
  manifest(apiVersion, "PodDisruptionBudget", {
    spec: { minAvailable: 1, selector: { matchLabels: labels }, ...spec },
  }),
];
export const binding = (kind: string, roleRef = {}, subjects: object[] = [], meta = {}) => {
  const role = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view" };
  return [manifest(RBAC, kind, { roleRef: { ...role, ...roleRef }, subjects }, meta)];
};
/** A chart needs something in it to be a release. */
export const BASE = configMap({}, { name: "base" });
