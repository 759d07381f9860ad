import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { readArchive } from "../charts/archive.ts";
import { findExecutable } from "../charts/helm.ts";
import { loadConfig, parseConfig } from "../config/load.ts";
import { graded } from "../config/review.ts";
import { type Finding, finding } from "../model/finding.ts";
import { MAX_FILE_BYTES, sizeRefusal, type TreeFile } from "../model/tree.ts";
import { bySeverity, reviewCharts } from "../review/review.ts";
import type { ChartFiles } from "../review/rule.ts";
import {
  type CliContext,
  type CommandResult,
  EXIT,
  formatFindings,
  painter,
  printable,
  UsageError,
} from "./context.ts";
import { DiskTree } from "./disk-tree.ts";

export async function diff(cli: CliContext, from: string, to: string): Promise<CommandResult> {
  const { cwd, env, options, stdout } = cli;
  const { review, macros } = (await loadConfig(new DiskTree(cwd))) ?? parseConfig("");
  const helm = findExecutable(env.CHARTWRIGHT_HELM || "helm", env.PATH, cwd);
  if (env.CHARTWRIGHT_HELM && !helm) {
    throw new UsageError(`CHARTWRIGHT_HELM is ${env.CHARTWRIGHT_HELM}, which is no program.`);
  }
  const [before, after] = [await readGivenChart(cwd, from), await readGivenChart(cwd, to)];
  const result = await reviewCharts(before.files, after.files, {
    helm: helm ?? "",
    macros,
    valuesFiles: review.values,
  });
  const findings = bySeverity(
    graded([...result.findings, ...unfollowed([...before.links, ...after.links])], review),
  );
  const { images } = result;
  const list = images.map((image) => `  ${printable(image)}\n`).join("");
  const text =
    (formatFindings(findings, painter(stdout, env)) || "Nothing to report.\n") +
    (list && `\nNew images:\n${list}`);
  // The findings are this command's result, so they go to standard output.
  return { exit: EXIT.done, json: { images }, text, findings: options.json ? findings : [] };
}

export async function readGivenChart(
  cwd: string,
  given: string,
): Promise<{ files: ChartFiles; links: string[] }> {
  const path = resolve(cwd, given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) {
    if (stats.size > MAX_FILE_BYTES) throw sizeRefusal(given);
    return { files: await readArchive(readFileSync(path), given), links: [] };
  }
  const tree = new DiskTree(path);
  if (!stats?.isDirectory() || !(await tree.read("Chart.yaml"))) {
    const fault = stats ? "has no Chart.yaml" : "does not exist";
    throw new UsageError(`${given} ${fault}; name a chart's folder or its archive.`);
  }
  const files = new Map<string, TreeFile>();
  for (const name of tree.paths()) {
    const file = await tree.read(name);
    if (file) files.set(name, file);
  }
  return { files, links: tree.links };
}

export function unfollowed(links: readonly string[]): Finding[] {
  const reason = "is a symbolic link, which is never followed; the review is without it.";
  return [...new Set(links)]
    .filter((file) => !/(\.md|LICENSE|NOTICE)$/.test(file))
    .map((file) => finding("not-rendered", "warning", reason, { file }));
}
