import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import { mapIn } from "../charts/contents.ts";
import { loadConfig, parseConfig } from "../config/load.ts";
import { finding, isError, messageOf } from "../model/finding.ts";
import { withCluster } from "../rehearse/cluster.ts";
import { rehearsalPrograms } from "../rehearse/programs.ts";
import { acceptedSteps, rehearseCharts } from "../rehearse/rehearse.ts";
import { bySeverity } from "../review/review.ts";
import { withoutBom } from "../text/lines.ts";
import {
  type CliContext,
  type CommandResult,
  EXIT,
  formatFindings,
  painter,
  printable,
  UsageError,
} from "./context.ts";
import { readGivenChart, unfollowed } from "./diff.ts";
import { DiskTree } from "./disk-tree.ts";

const TIME_LIMIT_MS = 10 * 60_000;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export async function rehearse(
  cli: CliContext,
  from: string,
  to: string,
  valuesFile: string | undefined,
): Promise<CommandResult> {
  const { cwd, env, options, stdout } = cli;
  const { macros } = (await loadConfig(new DiskTree(cwd))) ?? parseConfig("");
  const [before, after] = [await readGivenChart(cwd, from), await readGivenChart(cwd, to)];
  const values = valuesFile === undefined ? "" : readValues(cwd, valuesFile);
  const programs = rehearsalPrograms(env.CHARTWRIGHT_HELM || "helm", env.PATH, cwd);
  const unit = {
    before: before.files,
    after: after.files,
    values: { before: values, after: values },
  };
  const rehearsal = await untilSignalled((signal) =>
    withCluster(programs, { milliseconds: TIME_LIMIT_MS, signal }, (cluster) =>
      rehearseCharts(cluster, unit, { helm: programs.helm, macros }),
    ),
  );
  if (typeof rehearsal === "number") return { exit: rehearsal, json: {}, text: "", findings: [] };
  const { findings: own, ...json } = rehearsal;
  const links = unfollowed([...before.links, ...after.links]).map(({ file }) =>
    finding(
      "not-rehearsed",
      "warning",
      "is a symbolic link, which is never followed; the rehearsal is without it.",
      { file },
    ),
  );
  const findings = bySeverity([...own, ...links]);
  const accepted = acceptedSteps(rehearsal);
  const text =
    (accepted ? `Helm ${printable(accepted)}.\n` : "") +
    formatFindings(findings, painter(stdout, env));
  const isWhole = findings.every(({ severity }) => severity === "note");
  const exit = findings.some(isError) ? EXIT.failed : isWhole ? EXIT.done : EXIT.needsPerson;
  // The findings are this command's result, so they go to standard output.
  return { exit, json, text, findings: options.json ? findings : [] };
}

function readValues(cwd: string, given: string): string {
  let text: string;
  try {
    text = withoutBom(readFileSync(resolve(cwd, given), "utf8"));
  } catch (error) {
    throw new UsageError(`${given} cannot be read (${messageOf(error)}); name a file of values.`);
  }
  mapIn(text, given);
  return text;
}

/** A signal stops the work, which may then clear up. The result is then the exit status, as a shell gives it. */
async function untilSignalled<Value>(
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value | number> {
  const stopper = new AbortController();
  const stop = (name: NodeJS.Signals): void => stopper.abort(128 + constants.signals[name]);
  for (const name of SIGNALS) process.on(name, stop);
  try {
    return await work(stopper.signal);
  } catch (error) {
    if (stopper.signal.aborted) return Number(stopper.signal.reason);
    throw error;
  } finally {
    for (const name of SIGNALS) process.off(name, stop);
  }
}
