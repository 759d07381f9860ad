import { Refusal } from "../model/finding.ts";
import { compareVersions, type Level, parseSemver, type Version } from "../model/version.ts";

const MACRO = /%%\w+%%/g;
const PART = String.raw`(?:\d+|%%\w+%%)`;
const CHART_VERSION = new RegExp(String.raw`^(v?)(${PART}(?:\.${PART}){0,2})(-[^+]+)?(\+.+)?$`);
const POSITION: Record<Level, number> = { major: 0, minor: 1, patch: 2 };

/** A chart's own version, any of whose three numbers may be an OBS macro. */
export interface ChartVersion {
  prefix: string;
  parts: string[];
  prerelease: string;
  build: string;
}

export function parseChartVersion(text: string): ChartVersion {
  const [, prefix, core, prerelease = "", build = ""] = CHART_VERSION.exec(text) ?? [];
  if (prefix !== undefined && core) return { prefix, parts: core.split("."), prerelease, build };
  throw new Refusal(
    "chart-invalid",
    `the version ${text} is not of the form 1.2.3, so it cannot be raised.`,
  );
}

export function formatChartVersion({ prefix, parts, prerelease, build }: ChartVersion): string {
  return prefix + parts.join(".") + prerelease + build;
}

export function isPlaceholder(version: string): boolean {
  return /^v?0\.0\.0($|[-+])/.test(version);
}

/** A prerelease stays one: only a person makes a chart stable. */
export function raise(version: ChartVersion, level: Level): ChartVersion {
  if (level === "patch" && /\.\d+$/.test(version.prerelease)) {
    return {
      ...version,
      prerelease: version.prerelease.replace(/\d+$/, (count) => `${Number(count) + 1}`),
    };
  }
  const at = POSITION[level];
  const old = [0, 1, 2].map((index) => version.parts[index] ?? "0");
  if (old[at]?.startsWith("%")) {
    const reason = `a ${level} bump would raise the macro ${old[at]}; choose another \`bump\` for this chart.`;
    throw new Refusal("chart-invalid", reason);
  }
  const parts = old.map((part, index) => {
    if (index < at || part.startsWith("%")) return part;
    return index === at ? `${BigInt(part) + 1n}` : "0";
  });
  return { ...version, parts };
}

/** The upstream's version, in the chart's own spelling. */
export function takeUpstream(version: ChartVersion, upstream: Version): ChartVersion {
  const macro = version.parts.find((part) => part.startsWith("%"));
  if (macro || upstream.numbers.length === 0 || upstream.numbers.length > 3) {
    const cause = macro
      ? `would replace the macro ${macro}`
      : `cannot make a chart version of ${upstream.core}`;
    throw new Refusal(
      "chart-invalid",
      `\`bump: upstream\` ${cause}; choose another \`bump\` for this chart.`,
    );
  }
  const parts = [0, 1, 2].map((index) => `${upstream.numbers[index] ?? 0}`);
  const build = upstream.build.replace(/^_/, "+") || version.build;
  return { ...version, parts, prerelease: upstream.prerelease.replace(/^-?(?=.)/, "-"), build };
}

/** What follows `+up`. */
export function upSuffix(version: string): string | undefined {
  return /\+up(.+)$/.exec(version)?.[1];
}

/** `+upX` follows the first of these that it equalled before. It never nests. */
export function followUpSuffix(
  old: string,
  changes: readonly { from?: string; to?: string }[],
): string | undefined {
  const suffix = upSuffix(old);
  const bare = (text: string): string => text.replace(/^v/, "").replace(/\+.*/, "");
  const to = suffix && changes.find(({ from }) => from && bare(from) === bare(suffix))?.to;
  return to && `+up${suffix?.startsWith("v") ? "v" : ""}${bare(to)}`;
}

/** For ordering and ranges: macros count as 0, and the build not at all, as in Helm. */
export function comparable(version: string): Version | undefined {
  const [, core = "", prerelease = ""] =
    /^([^-+]*)(-[^+]*)?/.exec(version.replace(MACRO, "0")) ?? [];
  const parsed = parseSemver(core);
  return parsed && { ...parsed, prerelease };
}

export function compareChartVersions(a: string, b: string): number {
  const [left, right] = [comparable(a), comparable(b)];
  return left && right ? compareVersions(left, right) : 0;
}
