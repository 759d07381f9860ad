import { chartContents } from "../../charts/contents.ts";
import { type Finding, finding } from "../../model/finding.ts";
import { isRecord } from "../../text/yaml/data.ts";
import { formatYamlPath } from "../../text/yaml/path.ts";
import type { ChartFiles } from "../rule.ts";
import { removedValuePaths } from "./values-key-removed.ts";

/** The values that a parent chart, HelmRelease or Application gives a chart. */
export interface Overrides {
  /** As findings name it: `HelmRelease/owl`. */
  label: string;
  file: string;
  values: Record<string, unknown>;
  /** Where a value is set, if not in `file`. */
  fileOf?(path: readonly string[]): string | undefined;
  lineOf(path: readonly string[]): number | undefined;
}

/** The values that the first version has and the second lacks, those of packed subcharts included. */
export async function droppedValues(before: ChartFiles, after: ChartFiles): Promise<string[][]> {
  return removedValuePaths(await chartContents(before, {}), await chartContents(after, {}));
}

/** Helm ignores a value that no template reads, so the setting is lost without a word. */
export function orphanedOverrides(
  chart: string,
  removed: readonly string[][],
  user: Overrides,
): Finding[] {
  const isGiven = (path: readonly string[]): boolean =>
    path.reduce<unknown>(
      (at, key) => (isRecord(at) && Object.hasOwn(at, key) ? at[key] : undefined),
      user.values,
    ) !== undefined;
  return removed.filter(isGiven).map((path) => {
    const message = `${user.label} still sets \`${formatYamlPath(path)}\`, which ${chart} no longer has; move or remove the setting.`;
    return finding("override-orphaned", "warning", message, {
      file: user.fileOf?.(path) ?? user.file,
      line: user.lineOf(path),
      resource: user.label,
    });
  });
}
