import { isRecord } from "../../text/yaml/data.ts";
import { annotationWords, listAt, recordAt, textAt, valueAt } from "../manifest-data.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import type { Resource, Rule } from "../rule.ts";

const FIXED_FIELDS = new Map([
  ["apps/Deployment", ["selector"]],
  ["apps/DaemonSet", ["selector"]],
  ["apps/ReplicaSet", ["selector"]],
  ["apps/StatefulSet", ["selector", "volumeClaimTemplates", "serviceName", "podManagementPolicy"]],
  ["batch/Job", ["selector", "template"]],
]);
/** What the API server fills in, so that spelling it out changes nothing. */
const DEFAULTS = new Map([
  ["podManagementPolicy", "OrderedReady"],
  ["volumeMode", "Filesystem"],
  ["dnsPolicy", "ClusterFirst"],
  ["schedulerName", "default-scheduler"],
  ["terminationGracePeriodSeconds", "30"],
  ["protocol", "TCP"],
  ["terminationMessagePath", "/dev/termination-log"],
  ["terminationMessagePolicy", "File"],
  ["defaultMode", "420"],
  ...["hostNetwork", "hostPID", "hostIPC", "readOnly", "stdin", "tty"].map(
    (key): [string, string] => [key, "false"],
  ),
]);
const QUANTITY_PATH = /\.resources\.(requests|limits)\.|\.sizeLimit$/;

export const immutableField: Rule = ({ pairs }) =>
  pairs.flatMap(({ before, after }) => {
    // The operator deletes a provider's workloads before it installs the next version.
    if (!before || !after || after.provider || before.name !== after.name) return [];
    const fields = FIXED_FIELDS.get(`${after.group}/${after.kind}`) ?? [];
    const changed = fields.flatMap((field) => [
      ...differences(fixed(before, field), fixed(after, field), `spec.${field}`),
    ]);
    if (changed.length === 0 || isMadeAnew(before, after)) return [];
    const isJob = after.kind === "Job";
    if (isJob && after.isNamedAfresh) return [];
    const expires = valueAt(before.data, "spec", "ttlSecondsAfterFinished") !== undefined;
    const severity = expires ? "warning" : "error";
    const advice = isJob
      ? "The upgrade fails while the old Job exists: rename it, or make it a hook with the " +
        "delete policy before-hook-creation."
      : "The upgrade fails unless it is deleted first.";
    const found = resourceFinding(
      after,
      "immutable-field",
      severity,
      "changes what cannot be changed:",
    );
    return withList(found, changed, advice);
  });

function fixed({ data }: Resource, field: string): unknown {
  const value = valueAt(data, "spec", field) ?? DEFAULTS.get(field);
  if (field !== "volumeClaimTemplates") return value;
  // A claim's apiVersion, kind and status are filled in too.
  return listAt(value).map((claim) => ({
    metadata: valueAt(claim, "metadata"),
    spec: valueAt(claim, "spec"),
  }));
}

/** The paths at which two values differ. To the API server, null, empty and absent are alike. */
function* differences(old: unknown, next: unknown, path: string): Iterable<string> {
  if (Array.isArray(old) || Array.isArray(next)) {
    const [from, to] = [listAt(old), listAt(next)];
    if (from.length !== to.length) yield path;
    else
      for (const [at, item] of from.entries()) yield* differences(item, to[at], `${path}[${at}]`);
  } else if (isRecord(old) || isRecord(next)) {
    for (const key of new Set(Object.keys({ ...recordAt(old), ...recordAt(next) }))) {
      const [from, to] = [old, next].map(
        (version) => valueAt(version, key) ?? defaultOf(version, key),
      );
      yield* differences(from, to, `${path}.${key}`);
    }
  } else {
    const [from, to] = [textAt(old), textAt(next)];
    if (from !== to && !(QUANTITY_PATH.test(path) && amountOf(from) === amountOf(to))) yield path;
  }
}

function defaultOf(holder: unknown, key: string): string | undefined {
  if (key !== "imagePullPolicy") return DEFAULTS.get(key);
  const [name = "", digest] = textAt(holder, "image").split("@");
  const tag = /:([^:/]+)$/.exec(name)?.[1] ?? (digest ? "" : "latest");
  return tag === "latest" ? "Always" : "IfNotPresent";
}

/** A Kubernetes quantity in thousandths, which is as fine as they go. NaN equals nothing. */
function amountOf(quantity: string): number {
  const [, number, unit = " ", binary] =
    /^([\d.]+(?:e\d+)?)(?:([mkKMGTPE])(i)?)?$/.exec(quantity) ?? [];
  const power = "m kMGTPE".indexOf(unit.replace("K", "k")) - 1;
  return Math.round(Number(number) * 1000 * (binary ? 1024 : 1000) ** power);
}

/** The old object is gone by the time that the new one is applied, or the new one never is. */
function isMadeAnew(before: Resource, after: Resource): boolean {
  const options = annotationWords(after, "argocd.argoproj.io/sync-options");
  if (options.includes("Force=true") && options.includes("Replace=true")) return true;
  const deletesFirst = (key: string, beforeCreation: string, onSuccess: string): boolean => {
    const policies = annotationWords(after, key);
    const isDefault = policies.length === 0;
    return (
      isDefault ||
      policies.includes(beforeCreation) ||
      annotationWords(before, key).includes(onSuccess)
    );
  };
  if (annotationWords(after, "argocd.argoproj.io/hook").length > 0) {
    const key = "argocd.argoproj.io/hook-delete-policy";
    return deletesFirst(key, "BeforeHookCreation", "HookSucceeded");
  }
  const events = annotationWords(after, "helm.sh/hook");
  if (events.length === 0) return false;
  return (
    !events.some((event) => event.endsWith("-upgrade")) ||
    deletesFirst("helm.sh/hook-delete-policy", "before-hook-creation", "hook-succeeded")
  );
}
