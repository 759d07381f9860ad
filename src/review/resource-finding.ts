import type { Finding, Severity } from "../model/finding.ts";
import type { RuleName } from "../model/rule-names.ts";
import { shorten } from "../text/lines.ts";
import type { Resource } from "./rule.ts";

const NAMED = 3;
const MAX_NAMED_LENGTH = 160;
const MAX_DETAIL_LINES = 500;

export function resourceFinding(
  resource: Resource,
  rule: RuleName,
  severity: Severity,
  predicate: string,
): Finding {
  const { label, file } = resource;
  return { rule, severity, message: `${label} ${predicate}`, file, resource: label };
}

/** Ends a finding's message with the first few of `things`, and then the advice. */
export function withList(found: Finding, things: readonly string[], advice = ""): Finding {
  const named = things.slice(0, NAMED).map((thing) => shorten(thing, MAX_NAMED_LENGTH));
  const more = things.length > NAMED ? `; and ${things.length - NAMED} more` : "";
  const message = `${found.message} ${named.join("; ")}${more}. ${advice}`.trimEnd();
  if (things.every((thing, index) => thing === named[index])) return { ...found, message };
  const lines = things.slice(0, MAX_DETAIL_LINES);
  if (things.length > lines.length) lines.push(`and ${things.length - lines.length} more`);
  return { ...found, message, detail: lines.join("\n") };
}
