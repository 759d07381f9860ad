import { reportCrds } from "../crd-changes.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import type { Rule } from "../rule.ts";

export const crdExtended: Rule = ({ pairs }) =>
  reportCrds(pairs, ["added", "loosened"], (crd, texts, gravest) =>
    withList(
      resourceFinding(crd, "crd-extended", "note", gravest === "added" ? "gains" : "changes:"),
      texts,
    ),
  );
