import { changedCrds } from "./crd-changes.ts";
import { about, naming } from "./resource-finding.ts";
import type { Rule } from "./rule.ts";

export const crdExtended: Rule = ({ pairs }) =>
  changedCrds(pairs).flatMap(({ crd, changes }) => {
    const gains = changes.filter(({ effect }) => effect === "added" || effect === "loosened");
    if (gains.length === 0) return [];
    const predicate = gains[0]?.effect === "added" ? "gains" : "changes:";
    const texts = gains.map(({ text }) => text);
    return naming(about(crd, "crd-extended", "note", predicate), texts);
  });
