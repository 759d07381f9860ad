import pLimit from "p-limit";
import { textOf } from "../charts/contents.ts";
import { locate } from "../charts/helm.ts";
import { fillMacros } from "../charts/macros.ts";
import type { Installation } from "../charts/render.ts";
import { distinct, type Finding } from "../model/finding.ts";
import { VersionRange } from "../model/range.ts";
import { parseVersion } from "../model/version.ts";
import { nameMatcher } from "../text/glob.ts";
import { containersOf } from "./containers.ts";
import { notRendered } from "./not-rendered.ts";
import { pairUp } from "./pairs.ts";
import type { Parsed } from "./resources.ts";
import type { ChartFiles, Comparison, Resource, Review, ReviewOptions } from "./rule.ts";
import { RULES } from "./rules.ts";
import { type Loaded, load, mayHide, readSide, type Side } from "./side.ts";

const SEVERITIES = ["error", "warning", "note"];
const KUBERNETES_MINOR = 34;

interface ValuesSet {
  /** The chart's values file, unless these are the defaults or a user's own. */
  file?: string;
  before: string;
  after: string;
}

/** What going from one version of a chart to another does to a cluster. An empty map is no chart. */
export async function reviewCharts(
  before: ChartFiles,
  after: ChartFiles,
  options: ReviewOptions,
): Promise<Review> {
  if (isSame(before, after) && options.values?.before === options.values?.after) {
    return { findings: [], images: [] };
  }
  const [old, fresh] = await Promise.all([
    load(before, options.macros),
    load(after, options.macros),
  ]);
  const installation = installationOf(old, fresh, options);
  const parsed: Parsed = new Map();
  const read = (loaded: Loaded, values: string): Promise<Side> =>
    readSide(loaded, { ...installation, values: fillMacros(values, options.macros) }, parsed);
  const runs = await pLimit(2).map(valuesSets(before, after, options), async (set) => {
    const sides = await Promise.all([read(old, set.before), read(fresh, set.after)]);
    return { file: set.file, sides, comparison: compare(...sides) };
  });
  const isCovered = runs.some(({ sides }) => sides.every(({ failure }) => !failure));
  const findings = merge(
    runs.map(({ file, sides, comparison }) => ({
      file,
      findings: [...notRendered(...sides, isCovered), ...RULES.flatMap((rule) => rule(comparison))],
    })),
  );
  return { findings, images: newImages(runs.map(({ comparison }) => comparison)) };
}

function isSame(a: ChartFiles, b: ChartFiles): boolean {
  return a.size === b.size && [...a].every(([path, { bytes }]) => b.get(path)?.bytes.equals(bytes));
}

/** Both versions go into one release, on the newest Kubernetes that both allow. */
function installationOf(old: Loaded, fresh: Loaded, { helm }: ReviewOptions): Installation {
  const name = (fresh.chart ?? old.chart)?.name ?? "";
  const ranges = [old, fresh].map(({ chart }) =>
    VersionRange.parse(String(chart?.metadata.kubeVersion ?? "")),
  );
  const known = Array.from({ length: 25 }, (_, back) => `1.${KUBERNETES_MINOR - back}.0`);
  const allowed = known.find((text) => {
    const version = parseVersion(text);
    return version && ranges.every((range) => range?.admits(version) ?? true);
  });
  return {
    helm: locate(helm, process.env.PATH),
    release: /^[a-z\d](?:[a-z\d-]{0,51}[a-z\d])?$/.test(name) ? name : "release",
    kubeVersion: allowed ?? `1.${KUBERNETES_MINOR}.0`,
    values: "",
    draw: 1,
  };
}

function valuesSets(before: ChartFiles, after: ChartFiles, options: ReviewOptions): ValuesSet[] {
  if (options.values) return [options.values];
  const files =
    options.valuesFiles.length > 0
      ? [...after.keys()].filter(nameMatcher(options.valuesFiles))
      : [];
  const sets = files.sort().map((file) => ({
    file,
    before: textOf(before.has(file) ? before : after, file),
    after: textOf(after, file),
  }));
  return [{ before: "", after: "" }, ...sets];
}

function compare(before: Side, after: Side): Comparison {
  const [mayHaveHad, mayHave] = [mayHide(before), mayHide(after)];
  const pairs = pairUp(before.resources, after.resources).filter((pair) => {
    if (!pair.before) return pair.after && !mayHaveHad(pair.after);
    return pair.after || !mayHave(pair.before);
  });
  return { before, after, pairs };
}

/** A cause is reported for the first set of values that shows it, whatever the others call it. */
function merge(runs: { file?: string; findings: Finding[] }[]): Finding[] {
  const cause = ({ rule, message, resource }: Finding): string =>
    `${rule} ${resource ? message.replace(resource, resource.split("/")[0] ?? "") : message}`;
  const seen = new Set<string>();
  const merged = runs.flatMap(({ file, findings }) => {
    const unseen = distinct(findings).filter((found) => !seen.has(cause(found)));
    for (const found of unseen) seen.add(cause(found));
    if (!file) return unseen;
    return unseen.map((found) => ({ ...found, message: `${found.message} (With ${file}.)` }));
  });
  return bySeverity(merged);
}

export function bySeverity(findings: readonly Finding[]): Finding[] {
  return findings.toSorted(
    (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
  );
}

function newImages(comparisons: readonly Comparison[]): string[] {
  const imagesOf = (resources: Resource[]): string[] =>
    resources.flatMap(containersOf).flatMap(({ image }) => image || []);
  const old = new Set(imagesOf(comparisons.flatMap(({ before }) => before.resources)));
  const fresh = comparisons.flatMap(({ pairs }) => pairs.flatMap(({ after }) => after ?? []));
  return [...new Set(imagesOf(fresh))].filter((image) => !old.has(image)).sort();
}
