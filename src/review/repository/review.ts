import { posix } from "node:path";
import { graded } from "../../config/review.ts";
import { distinct, type Finding, finding, findingOf } from "../../model/finding.ts";
import type { RuleName } from "../../model/rule-names.ts";
import { bySeverity, reviewCharts } from "../review.ts";
import type { Review, ReviewOptions } from "../rule.ts";
import { chartConsumers } from "./chart-consumers.ts";
import { environmentValues } from "./environment-values.ts";
import { ownCharts } from "./own-charts.ts";
import type { Change, LoadedUnit, PendingUnit, ReviewUnit } from "./unit.ts";
import { upstreamCharts } from "./upstream-charts.ts";

export type { Change };

const MAX_UNITS = 50;
/** A manifest outside any chart may be a patch, or hold variables, and Helm does not apply it. */
const OF_RELEASES: RuleName[] = [
  "resource-invalid",
  "ownership-clash",
  "strategy-stuck",
  "crd-not-upgraded",
];

export interface ChangeReview extends Review {
  /** An upstream's chart could not be had just now, so the review is worth another try. */
  isIncomplete: boolean;
  /** Something was rendered, and it is the same in both. No finding was turned off to get there. */
  isEqual?: boolean;
}

/** What there is to compare in a change: the repository's own charts first, then upstreams'. */
export async function reviewUnits(change: Change): Promise<PendingUnit[]> {
  const consumers = await chartConsumers(change.after);
  return [
    ...(await ownCharts(change, consumers, await valuesFilesOf(change))),
    ...(await upstreamCharts(change, consumers)),
  ];
}

/** What a change to a repository does to a cluster. */
export async function reviewChange(change: Change, helm: string): Promise<ChangeReview> {
  const { review, macros } = change.base.config;
  const units = await reviewUnits(change);
  const reviewedElsewhere = units.flatMap(({ chart }) => chart ?? []);
  const options = { helm, macros, valuesFiles: await valuesFilesOf(change), reviewedElsewhere };
  const reviews: NamedReview[] = [];
  const others: Finding[] = [];
  let isIncomplete = false;
  for (const { name, file, load } of units.slice(0, MAX_UNITS)) {
    try {
      const loaded = await load();
      others.push(...(loaded.warnings ?? []));
      reviews.push({ name, ...(await compare(loaded, options)) });
    } catch (error) {
      const { rule, message } = findingOf(error);
      isIncomplete ||= rule === "lookup-failed";
      others.push({ ...notReviewed(`${name} was not reviewed: ${message}`), file });
    }
  }
  const more = units.length - MAX_UNITS;
  if (more > 0)
    others.push(
      notReviewed(`${more} more charts were not reviewed; one review takes ${MAX_UNITS}.`),
    );
  const findings = [...joinFindings(reviews, units.length > 1), ...distinct(others)];
  return {
    findings: bySeverity(graded(findings, review)),
    isEqual: units.length > 0 && findings.length === 0,
    images: [...new Set(reviews.flatMap(({ images }) => images))].sort(),
    isIncomplete,
  };
}

async function valuesFilesOf(change: Change): Promise<string[]> {
  return [...change.base.config.review.values, ...(await environmentValues(change))];
}

interface NamedReview extends Review {
  name: string;
}

async function compare({ unit, orphans }: LoadedUnit, options: ReviewOptions): Promise<Review> {
  if (!unit) return { findings: orphans, images: [] };
  const { before, after, values, source } = unit;
  const { findings, images } = await reviewCharts(before, after, { ...options, values });
  const placed = findings
    .filter(({ rule }) => source.kind !== "manifests" || !OF_RELEASES.includes(rule))
    .map((found) => inRepository(found, source));
  // Of an upstream's chart, the overrides are all that can be mended here, so they come first.
  return {
    findings: source.kind === "upstream" ? [...orphans, ...placed] : [...placed, ...orphans],
    images,
  };
}

/** A rule names a file by its path in the chart. */
function inRepository(found: Finding, source: ReviewUnit["source"]): Finding {
  switch (source.kind) {
    case "folder":
      return { ...found, file: posix.join(source.folder, found.file ?? "Chart.yaml") };
    case "manifests":
      return { ...found, file: found.file?.replace(/^templates\//, "") };
    case "upstream":
      return { ...found, file: undefined, line: undefined };
  }
}

/** A chart and those that depend on it, or many releases of one chart, show the same findings. */
function joinFindings(reviews: readonly NamedReview[], withNames: boolean): Finding[] {
  const joined = new Map<string, { found: Finding; names: Set<string> }>();
  for (const { name, findings } of reviews) {
    for (const found of findings) {
      const key = `${found.rule} ${found.message}`;
      const entry = joined.get(key) ?? { found, names: new Set() };
      joined.set(key, entry);
      if (withNames && found.rule !== "override-orphaned") entry.names.add(name);
    }
  }
  return [...joined.values()].map(({ found, names }) => {
    const shown = `${[...names].slice(0, 3).join(", ")}${names.size > 3 ? " and others" : ""}`;
    return names.size > 0 ? { ...found, message: `${shown}: ${found.message}` } : found;
  });
}

function notReviewed(message: string): Finding {
  return finding("not-rendered", "warning", message);
}
