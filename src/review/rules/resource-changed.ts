import { type Finding, finding } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import type { RuleName } from "../../model/rule-names.ts";
import { shorten } from "../../text/lines.ts";
import { hasCrdChanges } from "../crd-changes.ts";
import { differences, type FieldDifference } from "../differences.ts";
import { canonical } from "../kubernetes/canonical.ts";
import { isCrd, listAt, recordAt, semanticHash, textAt } from "../manifest-data.ts";
import { renames } from "../pairs.ts";
import { Permissions } from "../permissions.ts";
import { RbacModel } from "../rbac-model.ts";
import { renderedDiff } from "../rendered-diff.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import type { Comparison, Resource } from "../rule.ts";

const RULE = "resource-changed";
const MAX_FINDINGS = 8;
/** It changes whenever a CRD is made anew, and adds nothing to what is told of its schema. */
const GENERATOR_VERSION = "controller-gen.kubebuilder.io/version";
const MAX_DETAIL = 40_000;
const CONTAINER = String.raw`(^spec|[cC]ontainers\[[^\]]*\])`;
/** The fields that a rule's finding on a resource has told of already. */
const TOLD_BY: Partial<Record<RuleName, RegExp>> = {
  "image-changed": new RegExp(String.raw`${CONTAINER}\.image(Url)?$`),
  "args-changed": new RegExp(String.raw`${CONTAINER}\.(args|command)\b`),
  "keep-policy": /helm\.sh\/resource-policy$/,
  "sync-wave": /argoproj\.io\/sync-wave$/,
  "resource-removed": /helm\.sh\/hook$/,
  "api-removed": /^apiVersion$/,
  "hardening-lost": /\.(hostNetwork|hostPID|hostIPC|privileged)$/,
};
/** Its value is the chart's version, or the application's. */
const VERSION_LABEL_PATH =
  /\.(labels|annotations)\.(helm\.sh\/chart|chart|app\.kubernetes\.io\/version|version)$/;

/**
 * What has changed and no other finding tells of. `named` holds the changes that earlier sets of
 * values showed, and gains this one's.
 */
export function resourceChanged(
  { pairs }: Comparison,
  others: readonly Finding[],
  named: Set<string>,
): Finding[] {
  const told = groupBy(others, ({ resource = "" }) => resource);
  const renamed = [...renames(pairs)].map(([before, after]) => ({ before, after }));
  const relabelled: Resource[] = [];
  const seen = new Set(named);
  const findings = [...pairs, ...renamed].flatMap(({ before, after }) => {
    if (!before || !after || before.data === after.data) return [];
    const all = untold(before, after, told.get(after.label) ?? []);
    const changes = all.filter((change) => !isVersionLabel(change));
    if (changes.length < all.length) relabelled.push(after);
    // Values can rename a resource, and its file stays.
    const keyOf = ({ path }: FieldDifference): string => `${after.file} ${after.kind} ${path}`;
    const fresh = changes.filter((change) => !seen.has(keyOf(change)));
    for (const change of fresh) named.add(keyOf(change));
    if (fresh.length === 0) return [];
    const found = withList(
      resourceFinding(after, RULE, "note", "changes"),
      fresh.map(({ path }) => path),
    );
    return { ...found, detail: renderedDiff(after, asWritten(fresh, before, after)) };
  });
  return relabelled.length > 0 ? [...findings, VERSION_LABELS] : findings;
}

export const VERSION_LABELS = finding(
  RULE,
  "note",
  "The labels that carry the version change with it.",
);

/** What was compared has no defaults, and quantities as numbers; a reader wants the chart's own words. */
function asWritten(
  changes: FieldDifference[],
  before: Resource,
  after: Resource,
): FieldDifference[] {
  const written = new Map(differences(before.data, after.data).map((one) => [one.path, one]));
  return changes.map((change) => written.get(change.path) ?? change);
}

function isVersionLabel({ path, from, to }: FieldDifference): boolean {
  return (
    VERSION_LABEL_PATH.test(path) &&
    !path.includes("selector") &&
    [from, to].every((value) => /\d\.\d/.test(textAt(value)))
  );
}

function untold(
  before: Resource,
  after: Resource,
  findings: readonly Finding[],
): FieldDifference[] {
  const rules = new Set(findings.map(({ rule }) => rule));
  if (after.isInstallOnly && rules.has("crd-not-upgraded")) return [];
  const isCrdTold = isCrd(after) && hasCrdChanges(before, after);
  const [old, next] = [before, after].map(({ data }) =>
    canonical(isCrdTold ? withoutVersions(data, before, after) : data),
  );
  const refused = findings
    .filter(({ severity }) => severity !== "note")
    .map(({ message, detail }) => `${message} ${detail}`)
    .join(" ");
  const gainsOnly = rules.has("rbac-granted") && losesNothing(before, after);
  return differences(old, next).filter(
    ({ path }) =>
      path !== "metadata.name" &&
      !(isCrdTold && path.endsWith(GENERATOR_VERSION)) &&
      !(path.includes(".") && refused.includes(` ${path}`)) &&
      !(gainsOnly && /^(rules|subjects)\b/.test(path)) &&
      ![...rules].some((rule) => TOLD_BY[rule]?.test(path)),
  );
}

/** Leaves of a CRD what the rules on CRDs do not look at. */
function withoutVersions(
  data: Record<string, unknown>,
  ...both: Resource[]
): Record<string, unknown> {
  const isShared = (version: unknown): boolean =>
    both.every((crd) =>
      listAt(crd.data, "spec", "versions").some(
        (own) => textAt(own, "name") === textAt(version, "name"),
      ),
    );
  const versions = listAt(data, "spec", "versions")
    .filter(isShared)
    .map((version) => ({ ...recordAt(version), schema: null, served: null, storage: null }));
  return { ...data, spec: { ...recordAt(data, "spec"), scope: null, versions } };
}

function losesNothing(before: Resource, after: Resource): boolean {
  const subjects = new Set(listAt(after.data, "subjects").map(semanticHash));
  const model = new RbacModel([after]);
  return (
    listAt(before.data, "subjects").every((subject) => subjects.has(semanticHash(subject))) &&
    new Permissions(before.data).all().every((permission) => model.allows(after, permission))
  );
}

/** Past the first few, the changed resources share one finding. */
export function foldChanges(findings: readonly Finding[]): Finding[] {
  const rest = findings
    .filter(({ rule, resource }) => rule === RULE && resource)
    .slice(MAX_FINDINGS);
  if (rest.length < 2) return [...findings];
  const detail = [
    ...rest.map(({ message }) => message),
    "",
    ...rest.map((found) => `${found.resource}\n${found.detail}`),
  ].join("\n");
  const folded = new Set(rest);
  return [
    ...findings.filter((found) => !folded.has(found)),
    finding(RULE, "note", `${rest.length} more resources change.`, {
      detail: shorten(detail, MAX_DETAIL),
    }),
  ];
}
