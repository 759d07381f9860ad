import { listAt, recordAt, textAt, textsAt, valueAt } from "../manifest-data.ts";
import {
  atMostOne,
  between,
  entries,
  exactlyOne,
  isGiven,
  needs,
  type Problem,
  refuses,
  repeated,
  type TypeCheck,
  unique,
  written,
} from "./check.ts";
import { FORMATS, type Format } from "./formats.ts";
import { itemPath } from "./schema.ts";

type Data = Record<string, unknown>;

const { label, labelKey, labelValue, dataKey, segment } = FORMATS;
const MIB = 1024 * 1024;
const SECRET_KEYS: Record<string, string[]> = {
  "kubernetes.io/tls": ["tls.crt", "tls.key"],
  "kubernetes.io/dockerconfigjson": [".dockerconfigjson"],
  "kubernetes.io/dockercfg": [".dockercfg"],
  "kubernetes.io/ssh-auth": ["ssh-privatekey"],
};
const isExposed = ({ type }: Data): boolean => type === "NodePort" || type === "LoadBalancer";
const sizeOf = (map: unknown): number =>
  Object.values(recordAt(map)).reduce(
    (sum: number, text) => sum + Buffer.byteLength(textAt(text)),
    0,
  );
const SCALER = [
  between("maxReplicas", 1),
  between("minReplicas", 1),
  refuses(
    "minReplicas",
    "exceeds maxReplicas",
    (spec) => Number(spec.minReplicas) > Number(spec.maxReplicas),
  ),
];
const WEBHOOK = [
  between("timeoutSeconds", 1, 30),
  refuses(
    "name",
    "must be a domain of at least three parts",
    ({ name }) => textAt(name).split(".").length < 3,
  ),
];
const BUDGET = ["minAvailable", "maxUnavailable"];

/** The names of the kinds that are not called by a DNS subdomain. */
// biome-ignore format: a table
export const NAME_FORMATS = new Map<string, Format>([
  ["/Service", FORMATS.serviceName],
  ["/Namespace", label],
  ["apps/StatefulSet", label],
  // Its name becomes a label of its pods, and a CronJob adds 11 characters to name each Job.
  ["batch/Job", { ...FORMATS.subdomain, longest: 63 }],
  ["batch/CronJob", { ...FORMATS.subdomain, longest: 52 }],
  ...["Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"].map((kind): [string, Format] => [`rbac.authorization.k8s.io/${kind}`, segment]),
  ...["policy/PodDisruptionBudget", "apiregistration.k8s.io/APIService", "certificates.k8s.io/CertificateSigningRequest", "networking.k8s.io/IPAddress", "storage.k8s.io/CSIDriver", "/Event"].map((kind): [string, Format] => [kind, segment]),
]);

/** What the API server asks of the other built-in types. */
// biome-ignore format: a table
export const OBJECT_CHECKS: Record<string, TypeCheck[]> = {
  "meta.v1.ObjectMeta": [written("namespace", label), entries("labels", labelKey, labelValue), entries("annotations", { ...labelKey, pattern: new RegExp(labelKey.pattern, "i") }), refuses("annotations", "exceed 256 KiB", (own) => sizeOf(own.annotations) > MIB / 4)],
  "meta.v1.LabelSelector": [entries("matchLabels", labelKey, labelValue)],
  "meta.v1.LabelSelectorRequirement": [
    refuses("operator", "must be In, NotIn, Exists or DoesNotExist", ({ operator }) => !/^(In|NotIn|Exists|DoesNotExist)$/.test(textAt(operator))),
    refuses("values", "must be given with In and NotIn, and only with them", (own) => isGiven(own.values) !== textAt(own.operator).endsWith("In")),
  ],
  "core.v1.ConfigMap": [entries("data", dataKey), entries("binaryData", dataKey), refuses("data", "exceeds 1 MiB", (own) => sizeOf(own.data) + sizeOf(own.binaryData) * 0.75 > MIB)],
  "core.v1.Secret": [entries("data", dataKey), entries("stringData", dataKey), secretKeys],
  "core.v1.ServiceSpec": [
    servicePorts, unique("name", "ports"), entries("selector", labelKey, labelValue),
    refuses("ports", "is missing", (spec) => !isGiven(spec.ports) && spec.clusterIP !== "None" && listAt(spec.clusterIPs)[0] !== "None" && spec.type !== "ExternalName"),
    refuses("clusterIP", "may not be None in a NodePort or LoadBalancer", (spec) => spec.clusterIP === "None" && isExposed(spec)),
    refuses("externalName", "is missing", (spec) => spec.type === "ExternalName" && !spec.externalName),
    refuses("externalTrafficPolicy", "is only for a Service that is reached from outside", (spec) => spec.externalTrafficPolicy && !isExposed(spec) && !isGiven(spec.externalIPs)),
    ...["loadBalancerClass", "loadBalancerSourceRanges", "allocateLoadBalancerNodePorts"].map((field) => refuses(field, "is only for a LoadBalancer", (spec) => isGiven(spec[field]) && spec.type !== "LoadBalancer")),
  ],
  "core.v1.ServicePort": [written("name", label), between("port", 1, 65_535), between("targetPort", 0, 65_535), written("targetPort", FORMATS.portName), refuses("nodePort", "is outside the usual range, 30000 to 32767", ({ nodePort }) => !!nodePort && (Number(nodePort) < 30_000 || Number(nodePort) > 32_767))],
  "core.v1.PersistentVolumeClaimSpec": [needs("accessModes"), needs("resources.requests.storage"), written("storageClassName", FORMATS.subdomain)],
  "core.v1.PersistentVolumeSpec": [needs("accessModes"), needs("capacity.storage")],
  "policy.v1.PodDisruptionBudgetSpec": [atMostOne(...BUDGET), ...BUDGET.flatMap((field) => [written(field, FORMATS.percentage), between(field, 0)])],
  "autoscaling.v1.HorizontalPodAutoscalerSpec": SCALER,
  "autoscaling.v2.HorizontalPodAutoscalerSpec": SCALER,
  "networking.v1.IngressSpec": [refuses("rules", "is missing, and so is defaultBackend", (spec) => !isGiven(spec.rules) && !spec.defaultBackend)],
  "networking.v1.IngressRule": [written("host", FORMATS.host)],
  "networking.v1.HTTPIngressPath": [written("path", FORMATS.path)],
  "networking.v1.IngressBackend": [exactlyOne("service", "resource")],
  "networking.v1.IngressServiceBackend": [needs("port"), written("name", FORMATS.serviceName)],
  "networking.v1.ServiceBackendPort": [exactlyOne("name", "number"), written("name", FORMATS.portName)],
  "networking.v1.IPBlock": [written("cidr", FORMATS.cidr)],
  "networking.v1.NetworkPolicyPort": [between("port", 1, 65_535), written("port", FORMATS.portName)],
  "rbac.v1.PolicyRule": [needs("verbs"), atMostOne("resources", "nonResourceURLs"), ...["apiGroups", "resources"].map((field) => refuses(field, "is missing", (rule) => !isGiven(rule[field]) && !isGiven(rule.nonResourceURLs)))],
  "rbac.v1.RoleRef": [refuses("kind", "must be Role or ClusterRole", ({ kind }) => kind !== "Role" && kind !== "ClusterRole")],
  "rbac.v1.Subject": [
    refuses("kind", "must be ServiceAccount, User or Group", ({ kind }) => !/^(ServiceAccount|User|Group)$/.test(textAt(kind))),
    refuses("apiGroup", "must be empty for a ServiceAccount", (own) => own.kind === "ServiceAccount" && own.apiGroup),
  ],
  "rbac.v1.ClusterRoleBinding": [
    refuses("roleRef.kind", "must be ClusterRole", (own) => textAt(own, "roleRef", "kind") === "Role"),
    refuses("subjects", "has a ServiceAccount with no namespace", (own) => listAt(own, "subjects").some((one) => textAt(one, "kind") === "ServiceAccount" && !textAt(one, "namespace"))),
  ],
  "scheduling.v1.PriorityClass": [between("value", -(2 ** 31), 1e9)],
  "admissionregistration.v1.ValidatingWebhook": WEBHOOK,
  "admissionregistration.v1.MutatingWebhook": WEBHOOK,
  "admissionregistration.v1.WebhookClientConfig": [exactlyOne("url", "service")],
};

function secretKeys({ type, data, stringData }: Data): Problem[] {
  const given = { ...recordAt(data), ...recordAt(stringData) };
  return textsAt(SECRET_KEYS, textAt(type)).map((key) => [
    `data.${key}`,
    !Object.hasOwn(given, key) && `is missing, with the type ${type}`,
  ]);
}

function servicePorts(spec: Data): Problem[] {
  const ports = listAt(spec, "ports");
  const numbers = ports.map(
    (port) => `${textAt(port, "port")}/${textAt(port, "protocol") || "TCP"}`,
  );
  return [
    ...repeated(numbers).map((twice): Problem => ["ports", `has ${twice} twice`]),
    ...ports.flatMap((port, index): Problem[] => [
      [
        `${itemPath("ports", port, index)}.name`,
        ports.length > 1 && !textAt(port, "name") && "is missing, and there are several ports",
      ],
      [
        `${itemPath("ports", port, index)}.nodePort`,
        !!valueAt(port, "nodePort") &&
          (spec.type || "ClusterIP") === "ClusterIP" &&
          "is only for a NodePort or LoadBalancer",
      ],
    ]),
  ];
}
