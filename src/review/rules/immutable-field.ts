import { textOf } from "../../charts/contents.ts";
import type { Finding } from "../../model/finding.ts";
import { immutableChanges } from "../kubernetes/immutable.ts";
import { annotationWords, valueAt } from "../manifest-data.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import type { ChartFiles, Resource, Rule } from "../rule.ts";

const RULE = "immutable-field";

export const immutableField: Rule = ({ pairs, after: { files } }) =>
  pairs.flatMap(({ before, after }) => {
    // The operator deletes a provider's workloads before it installs the next version.
    if (!before || !after || after.provider || before.name !== after.name) return [];
    if (after.isInstallOnly || after.isNamedAfresh || isMadeAnew(before, after)) return [];
    const changed = refusedFields(before, after, files);
    if (changed.length === 0) return gainsClass(before, after);
    const expires = valueAt(before.data, "spec", "ttlSecondsAfterFinished") !== undefined;
    const advice =
      after.kind === "Job"
        ? "The upgrade fails while the old Job exists: rename it, or make it a hook with the " +
          "delete policy before-hook-creation."
        : "The upgrade fails unless it is renamed, or deleted first.";
    const severity = expires ? "warning" : "error";
    const found = resourceFinding(after, RULE, severity, "changes what cannot be changed:");
    return withList(found, changed, advice);
  });

/** What is left to chance differs at each upgrade, unless the chart looks up what it drew before. */
function refusedFields(before: Resource, after: Resource, files: ChartFiles): string[] {
  const drawn = new Set(after.nextTime ? immutableChanges(after, after.nextTime) : []);
  const changed = immutableChanges(before, after).filter((path) => !drawn.has(path));
  if (drawn.size === 0 || looksUp(after.file, files)) return changed;
  return [...changed, ...[...drawn].map((path) => `${path}, which is new at each upgrade`)];
}

/** In the template itself, or in any helper if it calls one. */
function looksUp(file: string, files: ChartFiles): boolean {
  const helpers = [...files.keys()].filter((path) => /(^|\/)templates\/(.*\/)?_[^/]*$/.test(path));
  const callsHelper = /\b(include|template)\s+"/.test(textOf(files, file));
  return [file, ...(callsHelper ? helpers : [])].some((path) =>
    /\blookup\s/.test(textOf(files, path)),
  );
}

function gainsClass(before: Resource, after: Resource): Finding[] {
  const [from, to] = [before, after].map(
    ({ data }) => valueAt(data, "spec", "storageClassName") ?? undefined,
  );
  if (after.kind !== "PersistentVolumeClaim" || from !== undefined || to === undefined) return [];
  const predicate =
    "now sets spec.storageClassName. The upgrade fails if the cluster gave the claim another class by default.";
  return [resourceFinding(after, RULE, "warning", predicate)];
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
