import { Refusal } from "../model/finding.ts";
import type { Bump, Move } from "../model/plan.ts";
import { levelBetween } from "../model/version.ts";
import type { Chart } from "./chart.ts";
import {
  type ChartVersion,
  compareChartVersions,
  followUpSuffix,
  formatChartVersion,
  isPlaceholder,
  parseChartVersion,
  raise,
  takeUpstream,
} from "./chart-version.ts";
import type { VendoredBase } from "./vendored.ts";

/** Why a chart changed. With no move, a person changed it. */
export interface BumpReason {
  bump: Bump;
  move?: Move;
}

export interface VersionRules {
  /** A level that overrides the upstreams' own, for some charts. */
  bumpOf(folder: string): Bump | undefined;
}

/** The version that a chart takes: raised once from `released`, and never lower than it stands. */
export function nextVersion(
  released: Chart,
  chart: Chart,
  reasons: readonly BumpReason[],
  rules: VersionRules,
  copy?: VendoredBase,
): string {
  if (isPlaceholder(chart.version)) return chart.version;
  const override = rules.bumpOf(chart.folder);
  const raising = reasons
    .map((reason) => ({ ...reason, bump: override ?? reason.bump }))
    .filter(({ bump }) => bump !== "none");
  const suffix = followUpSuffix(released.version, [
    ...(copy?.versions ?? []),
    { from: released.appVersion, to: chart.appVersion },
  ]);
  const withSuffix = (version: string): string =>
    suffix ? version.replace(/\+up.*/, () => suffix) : version;
  if (raising.length === 0) return withSuffix(chart.version);
  try {
    const old = parseChartVersion(released.version);
    const results = raising.map((reason) => formatChartVersion(moved(old, reason)));
    const own = chart.version === released.version ? [] : [chart.version];
    const next = [...results, ...own].sort(compareChartVersions).at(-1) ?? chart.version;
    if (compareChartVersions(next, released.version) > 0) return withSuffix(next);
    const reason = `\`bump: upstream\` gives ${next}, which does not exceed ${released.version}; choose another \`bump\`.`;
    throw new Refusal("chart-invalid", reason);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(error.rule, error.reason, { file: chart.file, line: chart.versionNode.line });
  }
}

function moved(old: ChartVersion, { bump, move }: BumpReason): ChartVersion {
  if (bump === "none") return old;
  if (bump !== "follow" && bump !== "upstream") return raise(old, bump);
  if (!move) return raise(old, "patch");
  const { version } = move.release;
  return bump === "follow"
    ? raise(old, levelBetween(move.from, version))
    : takeUpstream(old, version);
}
