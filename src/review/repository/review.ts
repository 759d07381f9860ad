import { graded } from "../../config/review.ts";
import { type Finding, finding, findingOf } from "../../model/finding.ts";
import { bySeverity } from "../review.ts";
import type { Review } from "../rule.ts";
import { chartConsumers } from "./chart-consumers.ts";
import { ownCharts } from "./own-charts.ts";
import type { Change } from "./unit.ts";
import { upstreamCharts } from "./upstream-charts.ts";

export type { Change };

const MAX_UNITS = 50;

export interface ChangeReview extends Review {
  /** An upstream's chart could not be had just now, so the review is worth another try. */
  isIncomplete: boolean;
}

/** What a change to a repository does to a cluster. */
export async function reviewChange(change: Change, helm: string): Promise<ChangeReview> {
  const { review, macros } = change.base.config;
  const options = { helm, macros, valuesFiles: review.values };
  const consumers = await chartConsumers(change.after);
  const units = [
    ...(await ownCharts(change, consumers, options)),
    ...(await upstreamCharts(change, consumers, options)),
  ];
  // A chart and those that depend on it, or many releases of one chart, show the same causes.
  const causes = new Map<string, { found: Finding; names: Set<string> }>();
  const images = new Set<string>();
  const skipped: Finding[] = [];
  let isIncomplete = false;
  for (const { name, file, review: compare } of units.slice(0, MAX_UNITS)) {
    try {
      const result = await compare();
      for (const image of result.images) images.add(image);
      for (const found of result.findings) {
        const key = `${found.rule} ${found.message}`;
        causes.set(key, causes.get(key) ?? { found, names: new Set() });
        if (units.length > 1 && found.rule !== "override-orphaned")
          causes.get(key)?.names.add(name);
      }
    } catch (error) {
      const { rule, message } = findingOf(error);
      isIncomplete ||= rule === "lookup-failed";
      skipped.push({ ...notReviewed(`${name} was not reviewed: ${message}`), file });
    }
  }
  const more = units.length - MAX_UNITS;
  if (more > 0)
    skipped.push(
      notReviewed(`${more} more charts were not reviewed; one review takes ${MAX_UNITS}.`),
    );
  const findings = [...causes.values()].map(({ found, names }) =>
    names.size > 0
      ? {
          ...found,
          message: `${[...names].slice(0, 3).join(", ")}${names.size > 3 ? " and others" : ""}: ${found.message}`,
        }
      : found,
  );
  return {
    findings: bySeverity(graded([...findings, ...skipped], review)),
    images: [...images].sort(),
    isIncomplete,
  };
}

function notReviewed(message: string): Finding {
  return finding("not-rendered", "warning", message);
}
