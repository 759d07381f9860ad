import { manifest } from "../manifests.ts";
import {
  BASE,
  binding,
  budget,
  claimSpec,
  configMap,
  cronJob,
  deployment,
  job,
  RBAC,
  secret,
  service,
  statefulSet,
  type UpgradeRow,
} from "./objects.ts";

const plus = (objects: object[]) => [...BASE, ...objects];
const adding = (about: string, verdict: UpgradeRow[1], objects: object[]): UpgradeRow => [
  about,
  verdict,
  BASE,
  plus(objects),
];
const running = (
  about: string,
  verdict: UpgradeRow[1],
  container: object,
  pod = {},
): UpgradeRow => [about, verdict, deployment(), deployment({}, container, pod)];
const named = (apiVersion: string, kind: string, name: string, rest = {}) => [
  manifest(apiVersion, kind, rest, { name }),
];
const hook = (policy?: string) =>
  configMap(
    {},
    { annotations: { "helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": policy } },
  );
const aggregated = (rest = {}) =>
  named(RBAC, "ClusterRole", "owl", {
    aggregationRule: {
      clusterRoleSelectors: [
        { matchLabels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } },
      ],
    },
    ...rest,
  });
const ingress = (path = {}, host = "owl.example") => {
  const paths = [
    {
      path: "/",
      pathType: "Prefix",
      backend: { service: { name: "owl", port: { number: 80 } } },
      ...path,
    },
  ];
  return named("networking.k8s.io/v1", "Ingress", "owl", {
    spec: { rules: [{ host, http: { paths } }] },
  });
};
const scaler = (apiVersion: string, spec = {}) =>
  named(apiVersion, "HorizontalPodAutoscaler", "owl", {
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "owl" },
      maxReplicas: 3,
      ...spec,
    },
  });
const fromFields = (...paths: string[]) => ({
  env: paths.map((fieldPath, at) => ({ name: `A${at}`, valueFrom: { fieldRef: { fieldPath } } })),
});
const fileOf = (fieldPath: string) => ({
  volumes: [{ name: "pod", downwardAPI: { items: [{ path: "a", fieldRef: { fieldPath } }] } }],
});
const onNodes = (...matchExpressions: object[]) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    },
  },
});
const admitting = (...ranges: string[]) =>
  named("networking.k8s.io/v1", "NetworkPolicy", "owl", {
    spec: { podSelector: {}, ingress: [{ from: ranges.map((cidr) => ({ ipBlock: { cidr } })) }] },
  });
const MOUNT = { volumeMounts: [{ name: "data", mountPath: "/data" }] };
const ASKS = "policy/{{ ternary `v1beta1` `v1` (.Capabilities.APIVersions.Has `policy/v1beta1`) }}";

// biome-ignore format: a table
export const INVALID_UPGRADES: UpgradeRow[] = [
  adding("the chart takes the account default", "refused", named("v1", "ServiceAccount", "default")),
  adding("the chart takes the role view", "refused", named(RBAC, "ClusterRole", "view")),
  adding("the chart takes its own namespace", "refused", named("v1", "Namespace", "release-namespace")),
  adding("the chart takes kube-system", "refused", named("v1", "Namespace", "kube-system")),
  adding("the chart adds a Role called view", "accepted", named(RBAC, "Role", "view")),
  adding("the chart adds a ClusterRole under system:", "accepted", named(RBAC, "ClusterRole", "system:owl")),
  adding("the chart adds one object twice", "Helm 3 refuses", [...configMap(), ...configMap()]),
  ["a hook becomes a resource", "refused", plus(hook()), plus(configMap()), "needs a cluster"],
  ["a hook that was deleted becomes a resource", "accepted", plus(hook("hook-succeeded")), plus(configMap())],
  ["an aggregated role has empty rules", "Helm 4 refuses", aggregated({ rules: [] }), plus(aggregated({ rules: [] })), "needs a cluster"],
  ["an aggregated role has no rules", "accepted", aggregated(), plus(aggregated())],

  ["a budget goes back to a removed version", "refused", budget(), budget({}, "policy/v1beta1")],
  adding("a PodSecurityPolicy comes", "refused", named("policy/v1beta1", "PodSecurityPolicy", "owl")),
  adding("an Ingress of extensions comes", "refused", named("extensions/v1beta1", "Ingress", "owl")),
  adding("a kind is misspelt", "refused", named("v1", "Configmap", "owl")),
  adding("a removed version is used only where it is served", "accepted", budget({}, ASKS)),
  ["an autoscaler goes from v1 to v2", "accepted", scaler("autoscaling/v1"), scaler("autoscaling/v2")],

  ["replicas is text", "refused", deployment(), deployment({ replicas: "2" })],
  ["replicas is negative", "refused", deployment(), deployment({ replicas: -1 })],
  ["a label is a number", "refused", configMap(), configMap({}, { labels: { a: 1 } })],
  ["an annotation is a boolean", "refused", configMap(), configMap({}, { annotations: { a: true } })],
  ["a ConfigMap's value is a number", "refused", configMap(), configMap({ data: { a: 1 } })],
  ["a ConfigMap's value is yes, unquoted", "refused", configMap(), configMap({ data: { a: "yes" } })],
  ["a ConfigMap's key has a slash", "refused", configMap(), configMap({ data: { "a/b": "c" } })],
  ["a Secret's data is not base64", "refused", secret(), secret({ data: { a: "hunter two" } })],
  ["a label has a plus", "refused", configMap(), configMap({}, { labels: { version: "1.0.0+up2" } })],
  ["a label is too long", "refused", configMap(), configMap({}, { labels: { a: "x".repeat(64) } })],
  ["a label is empty, and an annotation long", "accepted", configMap(), configMap({}, { labels: { a: "" }, annotations: { "acme.io/B": "x +".repeat(64) } })],
  adding("an object has no apiVersion", "refused", [{ kind: "ConfigMap", metadata: { name: "owl" } }]),
  adding("a name has capitals", "refused", configMap({}, { name: "Owl" })),
  adding("a ConfigMap's name is long and has dots", "accepted", configMap({}, { name: `a.${"x".repeat(70)}` })),
  adding("a Service's name is too long", "refused", service({}, { name: "x".repeat(64) })),
  adding("a Service's name starts with a digit", "refused", service({}, { name: "1owl" })),
  adding("a CronJob's name is too long", "refused", cronJob({}, {}, { name: "x".repeat(53) })),
  adding("a Job's name is too long", "refused", job({}, {}, {}, { name: "x".repeat(64) })),
  adding("a Job restarts always", "refused", job({}, {}, { restartPolicy: undefined })),
  adding("a schedule has the hour 24", "refused", cronJob({ schedule: "0 24 * * *" })),
  adding("a schedule has a long step and names", "accepted", cronJob({ schedule: "*/90 0-23 1,31 JAN sun" })),
  adding("a schedule lacks a field", "refused", cronJob({ schedule: "0 3 * *" })),
  adding("a Deployment has no selector", "refused", deployment({ selector: undefined })),
  adding("a selector does not match its pods", "refused", deployment({ selector: { matchLabels: { app: "fox" } } })),
  adding("Recreate comes with rollingUpdate", "refused", deployment({ strategy: { type: "Recreate", rollingUpdate: { maxSurge: 1 } } })),
  adding("a TLS Secret lacks its key", "refused", secret({ type: "kubernetes.io/tls", stringData: { "tls.crt": "" } })),
  adding("a budget has both bounds", "refused", budget({ maxUnavailable: 1 })),
  adding("an autoscaler's bounds cross", "refused", scaler("autoscaling/v2", { minReplicas: 4 })),
  adding("an Ingress is sound", "accepted", ingress({}, "*.owl.example")),
  adding("an Ingress's path has no type", "refused", ingress({ pathType: undefined })),
  adding("an Ingress's path is relative", "refused", ingress({ path: "owl" })),
  adding("a cluster-wide binding's account has no namespace", "refused", binding("ClusterRoleBinding", {}, [{ kind: "ServiceAccount", name: "owl" }])),
  adding("a Role's rule has no groups", "refused", named(RBAC, "Role", "owl", { rules: [{ resources: ["pods"], verbs: ["get"] }] })),
  adding("a claim has no access modes", "refused", named("v1", "PersistentVolumeClaim", "owl", { spec: claimSpec("1Gi", { accessModes: [] }) })),
  adding("a StatefulSet mounts its claim", "accepted", statefulSet({ volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claimSpec() }] }, MOUNT)),
  ["a StatefulSet mounts what it lacks", "refused", statefulSet(), statefulSet({}, MOUNT)],
  ["one of two Service ports has no name", "refused", service(), service({ ports: [{ port: 80 }, { name: "tls", port: 443 }] })],
  ["a target port is a number in quotes", "refused", service(), service({ ports: [{ port: 80, targetPort: "8080" }] })],
  ["a plain Service has a node port", "refused", service(), service({ ports: [{ port: 80, nodePort: 30080 }] })],
  ["a node port is out of range", "refused", service(), service({ type: "NodePort", ports: [{ port: 80, nodePort: 8080 }] })],
  running("a mount has no volume", "refused", MOUNT),
  running("a volume has no mount, and no source", "accepted", {}, { volumes: [{ name: "data" }] }),
  running("a volume has two sources", "refused", {}, { volumes: [{ name: "data", emptyDir: {}, secret: { secretName: "a" } }] }),
  running("a request exceeds its limit", "refused", { resources: { requests: { memory: "1Gi" }, limits: { memory: "1G" } } }),
  running("a request equals its limit", "accepted", { resources: { requests: { cpu: "1000m" }, limits: { cpu: 1 } } }),
  running("a quantity has an unknown unit", "refused", { resources: { limits: { memory: "1GB" } } }),
  running("a pull policy is misspelt", "refused", { imagePullPolicy: "always" }),
  running("a container's name has an underscore", "refused", { name: "owl_main" }),
  running("a container has no image", "refused", { image: "" }),
  running("an init container has its container's name", "refused", {}, { initContainers: [{ name: "owl", image: "a" }] }),
  running("a port's name is too long", "refused", { ports: [{ name: "metrics-of-the-owl", containerPort: 80 }] }),
  running("a port is out of range", "refused", { ports: [{ containerPort: 70000 }] }),
  running("a probe has no handler", "refused", { readinessProbe: { periodSeconds: 5 } }),
  running("a header has no value", "accepted", { readinessProbe: { httpGet: { port: "http", httpHeaders: [{ name: "A" }] } } }),
  running("a variable has a value and a source", "refused", { env: [{ name: "A", value: "b", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }] }),
  running("a privileged container may not escalate", "refused", { securityContext: { privileged: true, allowPrivilegeEscalation: false } }),
  running("a variable names no field of a pod", "refused", fromFields("spec.podIP")),
  running("a file names a field that only a variable can hold", "refused", {}, fileOf("status.podIP")),
  running("variables and a file name fields of the pod", "accepted", fromFields("status.hostIPs", "spec.host", "metadata.uid", "metadata.labels['acme.io/a']"), fileOf("metadata.labels")),
  running("a GPU is requested with no limit", "refused", { resources: { requests: { "acme.io/gpu": 1 } } }),
  running("a GPU is requested at its limit", "accepted", { resources: { requests: { "acme.io/gpu": "1", cpu: 1 }, limits: { "acme.io/gpu": 1, "acme.io/fpga": 1 } } }),
  running("nodes are chosen by In, with no values", "refused", {}, onNodes({ key: "a", operator: "In" })),
  running("nodes are chosen by Gt and Exists", "accepted", {}, onNodes({ key: "a", operator: "Gt", values: ["1"] }, { key: "b", operator: "Exists", values: [] })),
  adding("a policy's range has no mask", "refused", admitting("10.0.0.1")),
  adding("a policy has ranges of both families", "accepted", admitting("0.0.0.0/0", "2001:DB8::/32")),
  running("fields are null or empty", "accepted", { env: null, resources: null, imagePullPolicy: "" }, { affinity: {}, tolerations: [], priorityClassName: "" }),
  running("a field is unknown", "Helm 4 refuses", { imagePullSecrets: [] }),
  running("a variable is named twice", "Helm 4 refuses", { env: [{ name: "A", value: "1" }, { name: "A", value: "2" }] }),
  running("a port is listed twice", "Helm 4 refuses", { ports: [{ name: "a", containerPort: 80 }, { name: "b", containerPort: 80, protocol: "TCP" }] }),
  running("a port is listed for two protocols", "accepted", { ports: [{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }] }),

  ["a template no longer renders", "refused", configMap(), configMap({ data: { a: "{{ .Values.a.b }}" } })],
  ["a template refuses to be upgraded to", "refused", configMap(), configMap({ data: { a: "a{{ if .Release.IsUpgrade }}{{ fail `no` }}{{ end }}" } })],
];
