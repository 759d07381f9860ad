import { mapActions } from "../text/go-template.ts";

const HAS = /"(?:[^"\\]|\\.)*"|`[^`]*`|(?<![\w.$)])(\$?[\w.]*\.Capabilities\.APIVersions\.Has)\b/g;

/**
 * Has a template's questions about APIs answered from `apis`. With no cluster, Helm would say yes
 * to every version that it was built with, removed ones too, and no flag takes those away.
 */
export function answerCapabilities(template: string, apis: readonly string[]): string {
  if (!template.includes(".APIVersions.Has")) return template;
  const answer = `hasKey (dict ${apis.map((api) => `\`${api}\` 1`).join(" ")})`;
  return mapActions(template, (action) =>
    action.replace(HAS, (text, call) => (call ? answer : text)),
  );
}
