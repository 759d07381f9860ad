import { changedCrds } from "./crd-changes.ts";
import { about, naming } from "./resource-finding.ts";
import type { Rule } from "./rule.ts";

export const crdBreaking: Rule = ({ pairs }) =>
  changedCrds(pairs).flatMap(({ crd, changes }) => {
    const breaks = changes.filter(({ effect }) => effect !== "added" && effect !== "loosened");
    if (breaks.length === 0) return [];
    const texts = breaks.map(({ text }) => text);
    if (breaks[0]?.effect === "rejected") {
      const found = about(crd, "crd-breaking", "error", "cannot be updated:");
      return naming(found, texts, "The API server will refuse it; plan a migration.");
    }
    const found = about(crd, "crd-breaking", "warning", "may break existing objects:");
    return naming(found, texts, "Check yours before upgrading.");
  });
