import type { Finding } from "../../model/finding.ts";
import { annotation } from "../manifest-data.ts";
import { removed, renames } from "../pairs.ts";
import { resourceFinding } from "../resource-finding.ts";
import { noteResources } from "../resource-list.ts";
import { hookOf, isInRelease } from "../resources.ts";
import type { Pair, Resource, Rule } from "../rule.ts";

const RULE = "resource-removed";

/** What is lost with a resource of each kind. */
const DELETED_WITH = new Map([
  ["CustomResourceDefinition", "every object of its kind"],
  ["PersistentVolumeClaim", "its data"],
  ["Namespace", "all that is in it"],
]);

export const resourceRemoved: Rule = ({ pairs, counted }) => {
  const renamed = renames(pairs);
  const findings = pairs.flatMap(madeHook);
  const harmless: Resource[] = [];
  for (const resource of removed(pairs).filter(({ label }) => !counted.has(label))) {
    const successor = renamed.get(resource);
    const contents = DELETED_WITH.get(resource.kind);
    if (successor) findings.push(rename(resource, successor));
    else if (isKept(resource)) continue;
    else if (contents)
      findings.push(
        resourceFinding(resource, RULE, "warning", `is removed${fate(resource, contents)}.`),
      );
    else harmless.push(resource);
  }
  return [...findings, ...noteResources(RULE, "removed", harmless)];
};

/** A hook is no part of the release, so to an upgrade the resource has left it. */
function madeHook({ before, after }: Pair): Finding[] {
  if (!before || !after || !isInRelease(before) || !hookOf(after.data)) return [];
  if (after.provider || after.isInstallOnly) return [];
  const contents = DELETED_WITH.get(after.kind);
  const change = "becomes a Helm hook, and so leaves the release";
  return contents
    ? [
        resourceFinding(
          after,
          RULE,
          "warning",
          `${change}; an upgrade can delete it, and with it ${contents}.`,
        ),
      ]
    : [resourceFinding(after, RULE, "note", `${change}.`)];
}

/** keep-policy reports these as orphaned. */
function isKept(resource: Resource): boolean {
  return annotation(resource, "helm.sh/resource-policy") === "keep" && isInRelease(resource);
}

function fate({ provider, isInstallOnly, data }: Resource, contents: string): string {
  if (provider) return ` from the provider ${provider}`;
  if (isInstallOnly || hookOf(data)) return "; clusters that have it keep it, and new ones lack it";
  return `; an upgrade deletes it, and with it ${contents}`;
}

function rename(before: Resource, after: Resource): Finding {
  const change =
    before.name === after.name
      ? `moves to ${after.namespace ? `the namespace ${after.namespace}` : "the release's namespace"}`
      : `is renamed to ${after.name}`;
  const moved = { ...before, file: after.file };
  // A Job's name is meant to change, so that it runs again.
  if (before.kind === "Job" || hookOf(before.data))
    return resourceFinding(moved, RULE, "note", `${change}.`);
  const contents =
    DELETED_WITH.get(before.kind) ?? (before.kind === "StatefulSet" && "its volumes' data");
  const effect = `the new one is created afresh${contents ? `, without ${contents}` : ""}`;
  return resourceFinding(moved, RULE, "warning", `${change}; ${effect}.`);
}
