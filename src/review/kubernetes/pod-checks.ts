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
  type TypeCheck,
  unique,
  written,
} from "./check.ts";
import { FORMATS } from "./formats.ts";
import { builtInType } from "./kinds.ts";
import { amountOf } from "./quantity.ts";
import { itemPath } from "./schema.ts";

type Data = Record<string, unknown>;

const { label, labelKey, labelValue, subdomain, portName, percentage, relativePath } = FORMATS;
const PROBES = ["livenessProbe", "readinessProbe", "startupProbe"];
const port = (field: string): TypeCheck[] => [between(field, 1, 65_535), written(field, portName)];
const LONG_RUNNING = [
  selectsItsPods,
  mountsItsVolumes,
  between("replicas", 0),
  between("minReadySeconds", 0),
  restarts("Always"),
  refuses("template.spec.activeDeadlineSeconds", "is only for Jobs and Pods", (spec) =>
    valueAt(spec, "template", "spec", "activeDeadlineSeconds"),
  ),
];
const ROLLING = [
  written("maxSurge", percentage),
  written("maxUnavailable", percentage),
  between("maxSurge", 0),
  between("maxUnavailable", 0),
];
// biome-ignore format: a table
const CRON_RANGES = [["minute", 0, 59], ["hour", 0, 23], ["day", 1, 31], ["month", 1, 12], ["weekday", 0, 6]] as const;
/** Huge pages, and what a device plugin offers, such as a GPU. */
const NOT_OVERCOMMITTED = /^hugepages-|^(?!.*kubernetes\.io\/).*\//;
const isZero = (value: unknown): boolean => value === 0 || value === "0%";
const onlyRolling = (type: string): TypeCheck =>
  refuses(
    "rollingUpdate",
    `may not be set with the type ${type}`,
    (strategy) => strategy.type === type && strategy.rollingUpdate,
  );

/** What the API server asks of pods and of the workloads that make them, by type. */
// biome-ignore format: a table
export const POD_CHECKS: Record<string, TypeCheck[]> = {
  "apps.v1.DeploymentSpec": LONG_RUNNING,
  "apps.v1.DaemonSetSpec": LONG_RUNNING,
  "apps.v1.ReplicaSetSpec": LONG_RUNNING,
  "apps.v1.StatefulSetSpec": LONG_RUNNING,
  "apps.v1.DeploymentStrategy": [onlyRolling("Recreate")],
  "apps.v1.StatefulSetUpdateStrategy": [onlyRolling("OnDelete")],
  "apps.v1.RollingUpdateDeployment": [...ROLLING, refuses("maxUnavailable", "may not be 0 when maxSurge is", (own) => isZero(own.maxSurge) && isZero(own.maxUnavailable))],
  "apps.v1.RollingUpdateDaemonSet": ROLLING,
  "batch.v1.JobSpec": [mountsItsVolumes, restarts("Never", "OnFailure"), ...["completions", "parallelism", "backoffLimit", "ttlSecondsAfterFinished"].map((field) => between(field, 0))],
  "batch.v1.CronJobSpec": [written("schedule", FORMATS.schedule), scheduleInRange, between("startingDeadlineSeconds", 0), between("successfulJobsHistoryLimit", 0), between("failedJobsHistoryLimit", 0)],
  "core.v1.Pod": [(pod) => unknownMounts(pod, "spec", [])],
  "core.v1.PodSpec": [
    needs("containers"), unique("name", "containers", "initContainers"), unique("name", "volumes"), initProbes, hostPorts,
    entries("nodeSelector", labelKey, labelValue), written("serviceAccountName", subdomain), written("priorityClassName", subdomain), written("hostname", label), written("subdomain", label),
    refuses("dnsConfig", "is missing, with the dnsPolicy None", (pod) => pod.dnsPolicy === "None" && !pod.dnsConfig),
  ],
  "core.v1.Container": [
    written("name", label), needs("image"), unique("name", "ports"), unique("mountPath", "volumeMounts"),
    ...["livenessProbe", "startupProbe"].map((probe) => refuses(`${probe}.successThreshold`, "must be 1", (own) => Number(valueAt(own, probe, "successThreshold")) > 1)),
  ],
  "core.v1.ContainerPort": [written("name", portName), between("containerPort", 1, 65_535), between("hostPort", 0, 65_535)],
  "core.v1.EnvVar": [written("name", FORMATS.variable), atMostOne("value", "valueFrom")],
  "core.v1.EnvVarSource": [exactlyOne("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"), written("fieldRef.fieldPath", FORMATS.variableField)],
  "core.v1.DownwardAPIVolumeFile": [written("fieldRef.fieldPath", FORMATS.fileField)],
  "core.v1.EnvFromSource": [exactlyOne("configMapRef", "secretRef")],
  "core.v1.SecretKeySelector": [needs("name"), written("name", subdomain), written("key", FORMATS.dataKey)],
  "core.v1.ConfigMapKeySelector": [needs("name"), written("name", subdomain), written("key", FORMATS.dataKey)],
  "core.v1.SecretEnvSource": [needs("name")],
  "core.v1.ConfigMapEnvSource": [needs("name")],
  "core.v1.Probe": [exactlyOne("exec", "httpGet", "tcpSocket", "grpc"), ...["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold"].map((field) => between(field, 0))],
  "core.v1.LifecycleHandler": [exactlyOne("exec", "httpGet", "tcpSocket", "sleep")],
  "core.v1.HTTPGetAction": port("port"),
  "core.v1.TCPSocketAction": port("port"),
  "core.v1.ResourceRequirements": [withinLimits],
  "core.v1.SecurityContext": [between("runAsUser", 0, 2 ** 31 - 1), refuses("allowPrivilegeEscalation", "may not be false in a privileged container", (own) => own.privileged === true && own.allowPrivilegeEscalation === false)],
  "core.v1.PodSecurityContext": ["runAsUser", "runAsGroup", "fsGroup"].map((field) => between(field, 0, 2 ** 31 - 1)),
  "core.v1.Toleration": [
    written("key", labelKey), written("value", labelValue),
    refuses("value", "must be empty with the operator Exists", (own) => own.operator === "Exists" && own.value),
    refuses("operator", "must be Exists where there is no key", (own) => !own.key && own.operator !== "Exists"),
    refuses("effect", "must be NoExecute with tolerationSeconds", (own) => isGiven(own.tolerationSeconds) && own.effect !== "NoExecute"),
  ],
  "core.v1.NodeSelectorRequirement": [
    refuses("values", "must be given with In, NotIn, Gt and Lt, and only with them", (own) => isGiven(own.values) !== /^(In|NotIn|Gt|Lt)$/.test(textAt(own.operator))),
  ],
  "core.v1.WeightedPodAffinityTerm": [between("weight", 1, 100)],
  "core.v1.PreferredSchedulingTerm": [between("weight", 1, 100)],
  "core.v1.TopologySpreadConstraint": [between("maxSkew", 1)],
  "core.v1.Volume": [written("name", label), atMostOne(...Object.keys(recordAt(builtInType("core.v1.Volume"), "properties")).filter((field) => field !== "name"))],
  "core.v1.VolumeMount": [written("subPath", relativePath), atMostOne("subPath", "subPathExpr")],
  "core.v1.KeyToPath": [written("path", relativePath), between("mode", 0, 0o777)],
  "core.v1.SecretVolumeSource": [needs("secretName"), between("defaultMode", 0, 0o777)],
  "core.v1.ConfigMapVolumeSource": [needs("name"), between("defaultMode", 0, 0o777)],
};

function restarts(...policies: string[]): TypeCheck {
  return refuses(
    "template.spec.restartPolicy",
    `must be ${policies.join(" or ")}`,
    (spec) => !policies.includes(textAt(spec, "template", "spec", "restartPolicy") || "Always"),
  );
}

function scheduleInRange({ schedule }: Data): Problem[] {
  const fields = textAt(schedule).trim().split(/\s+/);
  if (fields.length !== CRON_RANGES.length) return [];
  return CRON_RANGES.map(([name, least, most], index) => {
    const numbers = fields[index]?.replace(/\/\d+/g, "").match(/\d+/g) ?? [];
    const isOutside = numbers.some((text) => Number(text) < least || Number(text) > most);
    return ["schedule", isOutside && `must have its ${name} from ${least} to ${most}`];
  });
}

function selectsItsPods({ selector, template }: Data): Problem[] {
  if (!selector) return [];
  const labels = recordAt(template, "metadata", "labels");
  const wanted = Object.entries(recordAt(selector, "matchLabels"));
  const expressions = listAt(selector, "matchExpressions");
  const holds = (expression: unknown): boolean => {
    const [key, operator] = [textAt(expression, "key"), textAt(expression, "operator")];
    const isThere = Object.hasOwn(labels, key);
    const isListed = isThere && textsAt(expression, "values").includes(textAt(labels, key));
    return (operator.endsWith("In") ? isListed : isThere) !== operator.includes("Not");
  };
  const matches =
    wanted.every(
      ([key, value]) => Object.hasOwn(labels, key) && textAt(labels, key) === textAt(value),
    ) && expressions.every(holds);
  return [
    ["selector", wanted.length + expressions.length === 0 && "is empty"],
    ["selector", !matches && "does not match the labels of its pods"],
  ];
}

function mountsItsVolumes(spec: Data): Problem[] {
  const claims = listAt(spec, "volumeClaimTemplates").map((claim) =>
    textAt(claim, "metadata", "name"),
  );
  return unknownMounts(spec, "template.spec", claims);
}

function unknownMounts(holder: Data, path: string, claims: readonly string[]): Problem[] {
  const pod = valueAt(holder, ...path.split("."));
  const volumes = new Set([
    ...claims,
    ...listAt(pod, "volumes").map((volume) => textAt(volume, "name")),
  ]);
  return ["containers", "initContainers"].flatMap((list) =>
    listAt(pod, list).flatMap((container, index) =>
      listAt(container, "volumeMounts").map(
        (mount, at): Problem => [
          itemPath(`${itemPath(`${path}.${list}`, container, index)}.volumeMounts`, mount, at),
          !volumes.has(textAt(mount, "name")) && "names no volume of the pod",
        ],
      ),
    ),
  );
}

function initProbes(pod: Data): Problem[] {
  return listAt(pod, "initContainers").flatMap((container, index) =>
    [...PROBES, "lifecycle"].map(
      (field): Problem => [
        `${itemPath("initContainers", container, index)}.${field}`,
        !!valueAt(container, field) &&
          textAt(container, "restartPolicy") !== "Always" &&
          "is only for a sidecar, with restartPolicy: Always",
      ],
    ),
  );
}

function hostPorts(pod: Data): Problem[] {
  const ports = listAt(pod, "containers").flatMap((container) => listAt(container, "ports"));
  const differs = (own: unknown): boolean =>
    !!valueAt(own, "hostPort") && valueAt(own, "hostPort") !== valueAt(own, "containerPort");
  return [
    [
      "hostNetwork",
      pod.hostNetwork === true &&
        ports.some(differs) &&
        "needs each hostPort to be its containerPort",
    ],
  ];
}

function withinLimits({ requests, limits }: Data): Problem[] {
  return Object.entries(recordAt(requests)).map(([name, amount]) => {
    const [asked, limit] = [amountOf(amount), amountOf(valueAt(limits, name))];
    if (NOT_OVERCOMMITTED.test(name) && isGiven(amount) && asked !== limit)
      return [`requests.${name}`, "needs a limit of the same amount"];
    return [`requests.${name}`, asked > limit && "exceeds its limit"];
  });
}
