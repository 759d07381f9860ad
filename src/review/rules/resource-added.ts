import { added, renames } from "../pairs.ts";
import { noteResources } from "../resource-list.ts";
import type { Rule } from "../rule.ts";

export const resourceAdded: Rule = ({ pairs, counted }) => {
  const renamed = new Set(renames(pairs).values());
  const fresh = added(pairs).filter(
    (resource) => !renamed.has(resource) && !counted.has(resource.label),
  );
  return noteResources("resource-added", "added", fresh);
};
