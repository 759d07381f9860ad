import { reportCrds } from "../crd-changes.ts";
import { about, naming } from "../resource-finding.ts";
import type { Rule } from "../rule.ts";

export const crdExtended: Rule = ({ pairs }) =>
  reportCrds(pairs, ["added", "loosened"], (crd, texts, gravest) =>
    naming(about(crd, "crd-extended", "note", gravest === "added" ? "gains" : "changes:"), texts),
  );
