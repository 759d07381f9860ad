import { createHash } from "node:crypto";
import { mapIn, textOf } from "../charts/contents.ts";
import { type Finding, finding, findingOf, Refusal } from "../model/finding.ts";
import { reviewUnits } from "../review/repository/review.ts";
import type { Change, ReviewUnit } from "../review/repository/unit.ts";
import { bySeverity } from "../review/review.ts";
import { nameMatcher } from "../text/glob.ts";
import { type Cluster, withCluster } from "./cluster.ts";
import type { RehearsalPrograms } from "./programs.ts";
import { acceptedSteps, type Rehearsal, rehearseCharts } from "./rehearse.ts";
import type { SandboxLimits } from "./sandbox.ts";

const MAX_REHEARSALS = 20;

/** What rehearsing a change to a repository came to. */
export interface ChangeRehearsal {
  /** Of all that was tried, so that the same is not tried again. */
  digest: string;
  accepted: { name: string; steps: string }[];
  findings: Finding[];
}

export interface RehearsalSetup {
  programs: RehearsalPrograms;
  limits: SandboxLimits;
}

/** Two versions of a chart with one set of values. */
interface Trial {
  name: string;
  unit: ReviewUnit;
  valuesFile?: string;
}

/** Rehearses the charts that the review compares. An upstream that cannot be had just now is thrown. */
export async function rehearseChange(
  change: Change,
  setup: RehearsalSetup,
  earlier?: ChangeRehearsal,
): Promise<ChangeRehearsal> {
  const { macros } = change.base.config;
  const { trials, skipped } = await trialsOf(change);
  const digest = digestOf(trials, [macros, skipped, setup]);
  if (earlier?.digest === digest) return earlier;
  const done: [Trial, Rehearsal][] = [];
  const tryAll = async (cluster: Cluster): Promise<void> => {
    for (const trial of trials) {
      try {
        done.push([
          trial,
          await rehearseCharts(cluster, trial.unit, { helm: setup.programs.helm, macros }),
        ]);
      } catch (error) {
        cluster.sandbox.signal.throwIfAborted();
        skipped.push(notRehearsed(trial.name, error));
      }
    }
  };
  try {
    if (trials.length > 0) await withCluster(setup.programs, setup.limits, tryAll);
  } catch (error) {
    if (!(error instanceof Refusal) || error.rule !== "not-rehearsed") throw error;
    skipped.push(error.finding);
  }
  const { accepted, findings } = joined(done);
  return { digest, accepted, findings: bySeverity([...findings, ...skipped]) };
}

async function trialsOf(change: Change): Promise<{ trials: Trial[]; skipped: Finding[] }> {
  const trials: Trial[] = [];
  const skipped: Finding[] = [];
  for (const { name, load } of await reviewUnits(change)) {
    if (trials.length > MAX_REHEARSALS) break;
    try {
      const { unit } = await load();
      if (unit && isInstallable(unit))
        trials.push(...withEachValues(unit, change.base.config.review.values));
    } catch (error) {
      skipped.push(notRehearsed(name, error));
    }
  }
  if (trials.length > MAX_REHEARSALS) {
    const message = `Only the first ${MAX_REHEARSALS} charts and sets of values were rehearsed.`;
    skipped.push(finding("not-rehearsed", "warning", message));
  }
  return { trials: trials.slice(0, MAX_REHEARSALS), skipped };
}

/** Manifests outside any chart are not helm's to apply. */
function isInstallable({ after, source }: ReviewUnit): boolean {
  if (after.size === 0 || source.kind === "manifests") return false;
  return mapIn(textOf(after, "Chart.yaml"), "Chart.yaml").type !== "library";
}

/** A consumer's values, or else the defaults and each of the chart's values files. */
function withEachValues(unit: ReviewUnit, globs: readonly string[]): Trial[] {
  const { name, before, after } = unit;
  const files =
    unit.values || globs.length === 0 ? [] : [...after.keys()].filter(nameMatcher(globs));
  const others = files.sort().map((valuesFile) => {
    const values = {
      before: textOf(before.has(valuesFile) ? before : after, valuesFile),
      after: textOf(after, valuesFile),
    };
    return { name, valuesFile, unit: { ...unit, values } };
  });
  return [{ name, unit }, ...others];
}

function digestOf(trials: readonly Trial[], rest: unknown): string {
  const hash = createHash("sha256").update(JSON.stringify(rest));
  for (const { name, valuesFile, unit } of trials) {
    hash.update(JSON.stringify([name, valuesFile, unit.values, unit.before.size]));
    for (const [path, { bytes }] of [...unit.before, ...unit.after])
      hash.update(JSON.stringify([path, bytes.length])).update(bytes);
  }
  return hash.digest("hex");
}

/** A finding is told for the first set of values that shows it. */
function joined(done: readonly [Trial, Rehearsal][]): Omit<ChangeRehearsal, "digest"> {
  const covered = new Set(
    done.flatMap(([{ name, valuesFile }, rehearsal]) =>
      valuesFile && acceptedSteps(rehearsal) ? name : [],
    ),
  );
  const accepted = new Map<string, { name: string; steps: string }>();
  const findings = new Map<string, Finding>();
  for (const [{ name, valuesFile }, rehearsal] of done) {
    // A chart that needs values cannot be installed with its defaults, in either version.
    const needsValues = rehearsal.from !== undefined && rehearsal.upgrade === "untried";
    if (!valuesFile && needsValues && covered.has(name)) continue;
    const steps = acceptedSteps(rehearsal);
    if (steps) accepted.set(`${name} ${steps}`, { name, steps });
    for (const found of rehearsal.findings) {
      const message = `${name}: ${found.message}`;
      const remark = valuesFile ? ` (With ${valuesFile}.)` : "";
      if (!findings.has(message)) findings.set(message, { ...found, message: message + remark });
    }
  }
  return { accepted: [...accepted.values()], findings: [...findings.values()] };
}

/** What is no fault of the chart's is thrown on, since another attempt may do better. */
function notRehearsed(name: string, error: unknown): Finding {
  const { rule, message } = findingOf(error);
  if (rule === "lookup-failed" || rule === "rehearsal-unusable") throw error;
  return finding("not-rehearsed", "warning", `${name} was not rehearsed: ${message}`);
}
