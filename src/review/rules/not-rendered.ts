import { type Finding, finding, type Severity } from "../../model/finding.ts";
import { shorten } from "../../text/lines.ts";
import type { RenderedChart } from "../rendered-chart.ts";

const RULE = "not-rendered";

/** `isCovered`: some set of values renders both versions, so the chart did get a review. */
export function notRendered(
  before: RenderedChart,
  after: RenderedChart,
  isCovered: boolean,
): Finding[] {
  return [...unrendered(before, after, isCovered), ...unreadable(before, after)];
}

function unrendered(before: RenderedChart, after: RenderedChart, isCovered: boolean): Finding[] {
  const unread = [...new Set([...after.unread, ...before.unread])].sort();
  const report = (severity: Severity, message: string): Finding[] => [
    finding(RULE, severity, message, unread.length > 0 ? { detail: listed(unread) } : {}),
  ];
  const cause = shorten(after.failure ?? before.failure ?? "", 400).replace(/\.?$/, ".");
  const severity = isCovered ? "note" : "warning";
  if (after.failure) {
    const needed = neededDependencies(after);
    if (needed)
      return report(
        severity,
        `The chart does not render without ${needed}, which it does not vendor: ${cause}`,
      );
    if (before.failure) return report(severity, `Neither version renders: ${cause}`);
    if (!before.chart) return report(severity, `The new chart does not render: ${cause}`);
    return report("error", `The chart rendered before and no longer does: ${cause}`);
  }
  if (before.failure)
    return report(
      severity,
      `The old version does not render, so its templates were not compared: ${cause}`,
    );
  if (unread.length === 0) return [];
  const count = unread.length === 1 ? "1 template was" : `${unread.length} templates were`;
  return report(
    "warning",
    `Helm was not found, so ${count} not reviewed; put helm on PATH, or set CHARTWRIGHT_HELM.`,
  );
}

/** A missing dependency shows as a named template, or a value, that is not there. */
function neededDependencies({ absent, failure = "" }: RenderedChart): string {
  const names = absent.map((folder) => folder.split("/").at(-2) ?? "");
  const lacksTemplate = /no template "|template "[^"]*" not defined/.test(failure);
  const lacks = (name: string): boolean =>
    [`.Values.${name}`, `.Subcharts.${name}`, `"${name}"`].some((use) => failure.includes(use));
  return names.filter((name) => lacksTemplate || lacks(name)).join(", ");
}

function unreadable(before: RenderedChart, after: RenderedChart): Finding[] {
  const filesOf = ({ faults }: RenderedChart): Set<string> =>
    new Set(faults.map(({ file }) => file));
  const [old, fresh] = [filesOf(before), filesOf(after)];
  const isUnchanged = (file: string): boolean =>
    !!after.files.get(file)?.bytes.equals(before.files.get(file)?.bytes ?? Buffer.alloc(0));
  return [
    ...after.faults
      // Helm has complained of the same file.
      .filter(({ file }) => !after.failure?.includes(file) && !(old.has(file) && isUnchanged(file)))
      .map(({ file, reason }) =>
        finding(RULE, old.has(file) ? "warning" : "error", reason, { file }),
      ),
    ...before.faults
      .filter(({ file }) => !fresh.has(file) && after.files.has(file))
      .map(({ file, reason }) =>
        finding(RULE, "warning", `was not compared, as its old version ${reason}`, { file }),
      ),
  ];
}

function listed(files: readonly string[]): string {
  const more = files.length > 10 ? ` and ${files.length - 10} more` : "";
  return `Not reviewed: ${files.slice(0, 10).join(", ")}${more}`;
}
