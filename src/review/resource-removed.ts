import type { Finding } from "../model/finding.ts";
import { valueAt } from "./manifest-data.ts";
import { removed, renames } from "./pairs.ts";
import { about } from "./resource-finding.ts";
import { noteResources } from "./resource-list.ts";
import { hookOf } from "./resources.ts";
import type { Resource, Rule } from "./rule.ts";

const RULE = "resource-removed";

/** What is lost with a resource of each kind. */
const LOSSES = new Map([
  ["CustomResourceDefinition", "every object of its kind"],
  ["PersistentVolumeClaim", "its data"],
  ["Namespace", "all that is in it"],
]);

export const resourceRemoved: Rule = ({ pairs, counted }) => {
  const renamed = renames(pairs);
  const findings: Finding[] = [];
  const harmless: Resource[] = [];
  for (const resource of removed(pairs).filter(({ label }) => !counted.has(label))) {
    const successor = renamed.get(resource);
    const loss = LOSSES.get(resource.kind);
    if (successor) findings.push(rename(resource, successor));
    else if (isKept(resource)) continue;
    else if (loss)
      findings.push(about(resource, RULE, "warning", `is removed${fate(resource, loss)}.`));
    else harmless.push(resource);
  }
  return [...findings, ...noteResources(RULE, "removed", harmless)];
};

/** keep-policy reports these as orphaned. */
function isKept({ data, provider, isInstallOnly }: Resource): boolean {
  const policy = valueAt(data, "metadata", "annotations", "helm.sh/resource-policy");
  return policy === "keep" && !provider && !isInstallOnly && !hookOf(data);
}

function fate({ provider, isInstallOnly, data }: Resource, loss: string): string {
  if (provider) return ` from the provider ${provider}`;
  if (isInstallOnly || hookOf(data)) return "; clusters that have it keep it, and new ones lack it";
  return `; an upgrade deletes it, and with it ${loss}`;
}

function rename(before: Resource, after: Resource): Finding {
  const change =
    before.name === after.name
      ? `moves to ${after.namespace ? `the namespace ${after.namespace}` : "the release's namespace"}`
      : `is renamed to ${after.name}`;
  const moved = { ...before, file: after.file };
  // A Job's name is meant to change, so that it runs again.
  if (before.kind === "Job" || hookOf(before.data)) return about(moved, RULE, "note", `${change}.`);
  const loss = LOSSES.get(before.kind) ?? (before.kind === "StatefulSet" && "its volumes' data");
  const effect = `the new one is created afresh${loss ? `, without ${loss}` : ""}`;
  return about(moved, RULE, "warning", `${change}; ${effect}.`);
}
