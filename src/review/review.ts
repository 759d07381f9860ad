import pLimit from "p-limit";
import { textOf } from "../charts/contents.ts";
import { findExecutable } from "../charts/helm.ts";
import { fillMacros } from "../charts/macros.ts";
import type { RenderOptions } from "../charts/render.ts";
import { distinct, type Finding } from "../model/finding.ts";
import { VersionRange } from "../model/range.ts";
import { parseSemver } from "../model/version.ts";
import { nameMatcher } from "../text/glob.ts";
import { containersOf } from "./containers.ts";
import { KUBERNETES_MINOR, servedApis } from "./kubernetes/kinds.ts";
import { absentDependencies, providerChanges, variantFailure } from "./not-compared.ts";
import { byCause } from "./one-cause.ts";
import { added, pairUp, removed } from "./pairs.ts";
import { renderVariants } from "./render-variants.ts";
import { type Loaded, load, mayHide, type RenderedChart, renderChart } from "./rendered-chart.ts";
import type { Parsed } from "./resources.ts";
import type { ChartFiles, Pair, Resource, Review, ReviewOptions } from "./rule.ts";
import { notRendered } from "./rules/not-rendered.ts";
import { foldChanges, resourceChanged, VERSION_LABELS } from "./rules/resource-changed.ts";
import { RULES } from "./rules.ts";

const SEVERITIES = ["error", "warning", "note"];

/** One way to render both versions. */
interface ValuesSet {
  /** Ends each finding that only this shows. */
  remark?: string;
  how?: Partial<RenderOptions>;
  before: string;
  after: string;
}

interface Run {
  remark: string | undefined;
  how: Partial<RenderOptions> | undefined;
  versions: [before: RenderedChart, after: RenderedChart];
  pairs: Pair[];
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
  const others = renderVariants(old.files, fresh.files);
  const kubernetes = kubernetesFor(old, fresh);
  const renderOptions = renderOptionsOf(
    old,
    fresh,
    options,
    Math.min(kubernetes, KUBERNETES_MINOR),
  );
  const parsed: Parsed = new Map();
  const [first, ...rest] = valuesSets(before, after, options);
  const sets = [first, ...rest, ...others.map((other) => ({ ...first, ...other }))];
  const all = await pLimit(2).map(sets, async ({ remark, how, ...set }) => {
    const read = (loaded: Loaded, values: string): Promise<RenderedChart> =>
      renderChart(
        loaded,
        { ...renderOptions, ...how, values: fillMacros(values, options.macros) },
        parsed,
      );
    const versions = await Promise.all([read(old, set.before), read(fresh, set.after)]);
    return { remark, how, versions, pairs: pairsOf(...versions) };
  });
  const runs = all.filter((run) => !run.how || isRendered(run));
  const findings = [...failedVariants(all), ...findingsOf(runs, kubernetes)];
  return {
    findings: bySeverity([...findings, ...beyondResources(runs, findings, options)]),
    images: newImages(runs),
  };
}

function isSame(a: ChartFiles, b: ChartFiles): boolean {
  return a.size === b.size && [...a].every(([path, { bytes }]) => b.get(path)?.bytes.equals(bytes));
}

function isRendered({ versions }: Run): boolean {
  return versions.every(({ failure }) => !failure);
}

/** The newest minor that both versions allow. */
function kubernetesFor(...versions: Loaded[]): number {
  const ranges = versions.map(({ chart }) =>
    VersionRange.parse(String(chart?.metadata.kubeVersion ?? "")),
  );
  const known = Array.from({ length: 25 }, (_, back) => KUBERNETES_MINOR - back);
  const allowed = known.find((minor) => {
    const version = parseSemver(`1.${minor}.0`);
    return version && ranges.every((range) => range?.admits(version) ?? true);
  });
  return allowed ?? Infinity;
}

/** Both versions go into one release. */
function renderOptionsOf(
  old: Loaded,
  fresh: Loaded,
  { helm }: ReviewOptions,
  minor: number,
): RenderOptions {
  const name = (fresh.chart ?? old.chart)?.name ?? "";
  return {
    helm: findExecutable(helm, process.env.PATH),
    release: /^[a-z\d](?:[a-z\d-]{0,51}[a-z\d])?$/.test(name) ? name : "release",
    kubeVersion: `1.${minor}.0`,
    values: "",
    seed: 1,
    isUpgrade: false,
    builtInApis: servedApis(minor),
    apiVersions: [],
  };
}

function valuesSets(
  before: ChartFiles,
  after: ChartFiles,
  options: ReviewOptions,
): [ValuesSet, ...ValuesSet[]] {
  if (options.values) return [options.values];
  const files =
    options.valuesFiles.length > 0
      ? [...after.keys()].filter(nameMatcher(options.valuesFiles))
      : [];
  const sets = files.sort().map((file) => ({
    remark: `With ${file}.`,
    before: textOf(before.has(file) ? before : after, file),
    after: textOf(after, file),
  }));
  return [{ before: "", after: "" }, ...sets];
}

/** What only one version shows counts only if the other cannot be hiding it. */
function pairsOf(before: RenderedChart, after: RenderedChart): Pair[] {
  const [mayHaveHad, mayHave] = [mayHide(before), mayHide(after)];
  return pairUp(before.resources, after.resources).filter((pair) => {
    if (!pair.before) return pair.after && !mayHaveHad(pair.after);
    return pair.after || !mayHave(pair.before);
  });
}

/** Where the first set of values does not render at all, that is the finding. */
function failedVariants(runs: readonly Run[]): Finding[] {
  if (!runs.slice(0, 1).every(isRendered)) return [];
  return runs.flatMap((run) =>
    run.how && !isRendered(run) ? variantFailure(run.versions, !!run.how.isUpgrade) : [],
  );
}

/** What keeps silence from meaning that nothing changes. */
function beyondResources(
  [first]: readonly Run[],
  findings: readonly Finding[],
  { reviewedElsewhere = [] }: ReviewOptions,
): Finding[] {
  if (!first) return [];
  const isSilent = findings.every(({ message }) => message.startsWith(VERSION_LABELS.message));
  return [
    ...absentDependencies(first.versions, isSilent, reviewedElsewhere),
    ...(isSilent ? providerChanges(first.versions) : []),
  ];
}

/** A finding is reported for the first set of values that shows it. */
function findingsOf(runs: readonly Run[], kubernetes: number): Finding[] {
  const isCovered = runs.some(isRendered);
  const [counted, named] = [new Set<string>(), new Set<string>()];
  const earlier: Finding[] = [];
  const findings = runs.flatMap(({ remark, how, versions: [before, after], pairs }) => {
    const comparison = {
      before,
      after,
      pairs,
      counted,
      kubernetes,
      assumed: how?.apiVersions ?? [],
    };
    const ruled = [
      ...notRendered(before, after, isCovered),
      ...RULES.flatMap((rule) => rule(comparison)),
    ];
    const all = distinct([...ruled, ...resourceChanged(comparison, ruled, named)]);
    const labels = new Set([...before.resources, ...after.resources].map(({ label }) => label));
    // Values can rename a resource, so one that is absent here may be here by another name.
    const renamed = earlier.filter(({ resource }) => resource && !labels.has(resource));
    const known = new Set([...earlier.map(({ message }) => message), ...renamed.map(nameless)]);
    const unseen = all.filter((found) => !known.has(found.message) && !known.has(nameless(found)));
    for (const found of unseen) earlier.push(found);
    for (const { label } of [...added(pairs), ...removed(pairs)]) counted.add(label);
    if (!remark) return byCause(unseen);
    return byCause(unseen).map((found) => ({ ...found, message: `${found.message} (${remark})` }));
  });
  return foldChanges(findings);
}

function nameless({ message, file, resource = "" }: Finding): string {
  return `${file} ${resource.split("/")[0]} ${message.replace(resource, "")}`;
}

export function bySeverity(findings: readonly Finding[]): Finding[] {
  return findings.toSorted(
    (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
  );
}

function newImages(runs: readonly Run[]): string[] {
  const imagesOf = (resources: Resource[]): string[] =>
    resources.flatMap(containersOf).flatMap(({ image }) => image || []);
  const old = new Set(imagesOf(runs.flatMap(({ versions: [before] }) => before.resources)));
  const fresh = runs.flatMap(({ pairs }) => pairs.flatMap(({ after }) => after ?? []));
  return [...new Set(imagesOf(fresh))].filter((image) => !old.has(image)).sort();
}
