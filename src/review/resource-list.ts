import type { Finding } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import type { RuleName } from "../model/rule-names.ts";
import { compareText } from "../text/order.ts";
import { resourceFinding } from "./resource-finding.ts";
import type { Resource } from "./rule.ts";

const MAX_NAMED = 3;

/** Names a few resources, and counts many by kind. */
export function nameResources(resources: readonly Resource[]): string {
  if (resources.length <= MAX_NAMED) return resources.map(({ label }) => label).join(", ");
  const kinds = [...groupBy(resources, ({ kind }) => kind)]
    .sort(([a, few], [b, many]) => many.length - few.length || compareText(a, b))
    .map(([kind, { length }]) => `${length} ${kind}`);
  const more = kinds.length > 5 ? ", …" : "";
  return `${resources.length} resources (${kinds.slice(0, 5).join(", ")}${more})`;
}

/** A note for each of a few resources, or one note for many. */
export function noteResources(rule: RuleName, verb: string, all: readonly Resource[]): Finding[] {
  if (all.length <= MAX_NAMED) {
    return all.map((resource) => resourceFinding(resource, rule, "note", `is ${verb}.`));
  }
  const detail = all
    .map(({ label }) => label)
    .sort()
    .join("\n");
  return [{ rule, severity: "note", message: `${nameResources(all)} are ${verb}.`, detail }];
}
