import { type Finding, finding, type Severity } from "../model/finding.ts";
import { hookOf } from "../review/resources.ts";
import type { Resource } from "../review/rule.ts";
import { classOf } from "./controllers.ts";
import type { SurveyedChart } from "./helm-release.ts";
import { hasValuesSchema } from "./staged-chart.ts";

const MAX_NAMES = 5;

/** What a rehearsal leaves out, though each of its steps may have a verdict. */
export function gapsOf(
  before: SurveyedChart | undefined,
  after: SurveyedChart,
  standIns: Iterable<string>,
): Finding[] {
  const labels = (isMeant: (resource: Resource) => unknown): string[] =>
    after.resources.filter(isMeant).map(({ label }) => label);
  const classless = new Set(
    before?.resources.filter(({ data }) => classOf(data) === undefined).map(({ label }) => label),
  );
  const gaps: [Severity, string[], string][] = [
    [
      "warning",
      [...(before?.absent ?? []), ...after.absent],
      "Dependencies that are not under charts/ were left out",
    ],
    ["note", labels(({ data }) => hookOf(data)), "Hooks were not run, since no pod runs here"],
    [
      "note",
      labels(({ kind }) => kind.endsWith("WebhookConfiguration")),
      "Admission webhooks were not asked, since no pod runs here",
    ],
    [
      "note",
      [...standIns],
      "Other projects' kinds were accepted unchecked, since their CRDs are not here",
    ],
    [
      "note",
      hasValuesSchema(after) ? ["values.schema.json"] : [],
      "The values were not held to their schema, since helm would fetch the URLs in it",
    ],
    [
      "note",
      labels(
        ({ kind, label, data }) =>
          kind === "PersistentVolumeClaim" && classless.has(label) && classOf(data) !== undefined,
      ),
      "No default storage class was tried; a cluster whose default is another refuses a claim that begins to name its class",
    ],
  ];
  return gaps.flatMap(([severity, all, sentence]) => {
    const names = [...new Set(all)];
    const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "";
    const message = `${sentence}: ${names.slice(0, MAX_NAMES).join(", ")}${more}.`;
    return names.length > 0 ? finding("not-rehearsed", severity, message) : [];
  });
}
