import { reportCrds } from "../crd-changes.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import type { Rule } from "../rule.ts";

export const crdBreaking: Rule = ({ pairs }) =>
  reportCrds(pairs, ["rejected", "removed", "tightened"], (crd, texts, gravest) => {
    if (gravest === "rejected") {
      // helm upgrade passes over crds/, so there it is refused only when it is applied by hand.
      const severity = crd.isInstallOnly ? "warning" : "error";
      const found = resourceFinding(crd, "crd-breaking", severity, "cannot be updated:");
      return withList(found, texts, "The API server will refuse it; plan a migration.");
    }
    const found = resourceFinding(crd, "crd-breaking", "warning", "may break existing objects:");
    return withList(found, texts, "Check yours before upgrading.");
  });
