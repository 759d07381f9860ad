import type { PublishedView } from "../messages/views.ts";
import type { Finding } from "../model/finding.ts";
import type { Origin } from "../model/origin.ts";
import type { CommittedVersion } from "./history.ts";
import type { LaterEdit } from "./later-edits.ts";

export interface PublishResult {
  chart: CommittedVersion;
  /** `present` was there before, `due` is a dry run's, and `failed` is worth another try. */
  state: "published" | "present" | "due" | "refused" | "failed";
  /** The destinations that it was, or would be, added to. */
  added: string[];
  /** Those that lack it, where others have it. */
  lacking: string[];
  install: string[];
  /** Where others may follow the chart. */
  origins: Origin[];
  findings: Finding[];
}

export interface PublishReport {
  results: PublishResult[];
  /** Those that belong to no one version. */
  findings: Finding[];
  edits: LaterEdit[];
}

export function isOut({ state }: PublishResult): boolean {
  return state === "published" || state === "present";
}

/** A version's findings, worded to stand alone. A refusal that a newer version has overtaken warns. */
export function publishFindings({
  chart: { name, version, isCurrent },
  state,
  lacking,
  findings,
}: PublishResult): Finding[] {
  const where = lacking.length > 0 ? ` to ${lacking.join(", ")}` : "";
  return findings.map((found) => ({
    ...found,
    severity: state === "refused" && !isCurrent ? "warning" : found.severity,
    resource: name,
    message: `${name} ${version} was not published${where}: ${found.message}`,
  }));
}

export function publishedView(result: PublishResult): PublishedView {
  const { chart, install, lacking, findings } = result;
  return {
    name: chart.name,
    version: chart.version,
    isOut: isOut(result),
    lacking: lacking.join(", "),
    install: install.join("\n"),
    findings,
  };
}
