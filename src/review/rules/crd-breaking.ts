import { reportCrds } from "../crd-changes.ts";
import { about, naming } from "../resource-finding.ts";
import type { Rule } from "../rule.ts";

export const crdBreaking: Rule = ({ pairs }) =>
  reportCrds(pairs, ["rejected", "removed", "tightened"], (crd, texts, gravest) => {
    if (gravest === "rejected") {
      const found = about(crd, "crd-breaking", "error", "cannot be updated:");
      return naming(found, texts, "The API server will refuse it; plan a migration.");
    }
    const found = about(crd, "crd-breaking", "warning", "may break existing objects:");
    return naming(found, texts, "Check yours before upgrading.");
  });
