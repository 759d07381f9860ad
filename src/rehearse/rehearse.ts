import { rm } from "node:fs/promises";
import type { Macros } from "../charts/macros.ts";
import { type Finding, finding } from "../model/finding.ts";
import { isCrd, textAt } from "../review/manifest-data.ts";
import type { ReviewUnit } from "../review/repository/unit.ts";
import type { Resource } from "../review/rule.ts";
import type { Cluster } from "./cluster.ts";
import { readComplaint } from "./complaint.ts";
import { aggregateRoles, bindClaims, leaveHooks, provideNamespaces } from "./controllers.ts";
import { gapsOf } from "./gaps.ts";
import { HelmRelease, type SurveyedChart } from "./helm-release.ts";
import { stageChart } from "./staged-chart.ts";
import { StandInCrds } from "./stand-in-crds.ts";

/** A conversion webhook has no pod behind it here, and its failure says nothing of the chart. */
const NO_VERDICT = /conversion webhook for .* failed/;
/** Helm names the kinds that it misses all at once, but a template may ask for more once they exist. */
const MAX_TRIES = 4;

export type StepVerdict = "accepted" | "refused" | "untried";

export interface Rehearsal {
  /** The chart's versions. A new chart has no `from`. */
  from?: string;
  to: string;
  /** As in `1.34`. */
  kubernetes: string;
  /** Installing the old version, and upgrading to the new. */
  upgrade: StepVerdict;
  /** Installing the new version on a cluster that never had the old. */
  install: StepVerdict;
  findings: Finding[];
}

export interface RehearsalOptions {
  /** The program's path. */
  helm: string;
  macros: Macros;
  /** Leaves the install of the new version untried. */
  upgradeOnly?: boolean;
}

interface Stage {
  cluster: Cluster;
  release: HelmRelease;
  standIns: StandInCrds;
  /** The CRDs of both versions. */
  crds: Resource[];
}

interface StepResult {
  verdict: StepVerdict;
  findings: Finding[];
}

const NOT_ASKED: StepResult = { verdict: "untried", findings: [] };

/** Tries two versions of a chart on a cluster, which it empties first. An empty `before` is no chart. */
export async function rehearseCharts(
  cluster: Cluster,
  { before, after, values }: Pick<ReviewUnit, "before" | "after" | "values">,
  { helm, macros, upgradeOnly }: RehearsalOptions,
): Promise<Rehearsal> {
  const { sandbox } = cluster;
  const staged = await stageChart(sandbox, after, values?.after ?? "", macros);
  const release = new HelmRelease(cluster, helm, staged.node.name);
  const next = await release.survey(staged);
  const old =
    before.size > 0
      ? await release.survey(await stageChart(sandbox, before, values?.before ?? "", macros))
      : undefined;
  const crds = [...next.resources, ...(old?.resources ?? [])].filter(isCrd);
  const stage = { cluster, release, crds, standIns: new StandInCrds(cluster, crds) };
  const upgrade = old ? await tryUpgrade(stage, old, next) : NOT_ASKED;
  const install = upgradeOnly ? NOT_ASKED : await tryInstall(stage, next);
  for (const { folder } of old ? [old, next] : [next]) await rm(folder, { recursive: true });
  // One cause gives one finding.
  const [first, second] = [upgrade.findings[0]?.resource, install.findings[0]?.resource];
  const isSameCause = upgrade.verdict === install.verdict && (!second || first === second);
  return {
    from: old?.version,
    to: next.version,
    kubernetes: cluster.version.replace(/\.\d+$/, ""),
    upgrade: upgrade.verdict,
    install: install.verdict,
    findings: [
      ...upgrade.findings,
      ...(isSameCause && old ? [] : install.findings),
      ...gapsOf(old, next, stage.standIns.kinds),
    ],
  };
}

async function tryUpgrade(
  stage: Stage,
  old: SurveyedChart,
  next: SurveyedChart,
): Promise<StepResult> {
  const { cluster, crds } = stage;
  await cluster.reset();
  const complaint = await apply(stage, "install", old, old.resources.filter(isCrd));
  if (complaint)
    return untried(
      `The upgrade was not tried, since ${old.version} could not be installed`,
      complaint,
    );
  await bindClaims(cluster, next.resources);
  await aggregateRoles(cluster, old.resources);
  await leaveHooks(cluster, old.resources, next.resources);
  await cluster.settle();
  return resultOf("upgrade", await apply(stage, "upgrade", next, crds), next, old);
}

async function tryInstall(stage: Stage, next: SurveyedChart): Promise<StepResult> {
  await stage.cluster.reset();
  return resultOf("install", await apply(stage, "install", next, stage.crds), next);
}

/** Helm misses a kind before it writes anything of the release, so it can simply be run again. */
async function apply(
  { cluster, release, standIns }: Stage,
  step: "install" | "upgrade",
  chart: SurveyedChart,
  ownCrds: Resource[],
): Promise<string | undefined> {
  await provideNamespaces(cluster, chart.resources);
  for (let tries = 1; ; tries += 1) {
    const complaint = await release.apply(step, chart);
    if (!complaint) return undefined;
    // A server that has just gone is no verdict; asking it throws.
    await cluster.api.get("/version");
    if (tries === MAX_TRIES || !(await standIns.addMissing(complaint, ownCrds))) return complaint;
  }
}

function resultOf(
  step: "install" | "upgrade",
  complaint: string | undefined,
  next: SurveyedChart,
  old?: SurveyedChart,
): StepResult {
  if (!complaint) return { verdict: "accepted", findings: [] };
  const subject =
    step === "upgrade"
      ? `The upgrade from ${old?.version} to ${next.version}`
      : `A new install of ${next.version}`;
  if (NO_VERDICT.test(complaint))
    return untried(
      `${subject} has no verdict, since no pod answers a conversion webhook here`,
      complaint,
    );
  const { reason, ...place } = readComplaint(complaint);
  // The missing dependency may be the library that defines the template.
  if (next.absent.length > 0 && /no template "/.test(complaint))
    return untried(`${subject} has no verdict without its dependencies`, complaint);
  const expires =
    step === "upgrade" &&
    /immutable/.test(complaint) &&
    old?.resources.some(
      ({ label, data }) =>
        label === place.resource && textAt(data, "spec", "ttlSecondsAfterFinished"),
    );
  const proviso = expires
    ? " That holds only while the old Job is there; it is deleted some time after it ends."
    : "";
  return {
    verdict: "refused",
    findings: [
      finding(`${step}-refused`, "error", `${subject} was refused: ${reason}${proviso}`, place),
    ],
  };
}

function untried(sentence: string, complaint: string): StepResult {
  const { reason, ...place } = readComplaint(complaint);
  return {
    verdict: "untried",
    findings: [finding("not-rehearsed", "warning", `${sentence}: ${reason}`, place)],
  };
}

/** What was accepted, as in `installed 1.2.0 and upgraded to 1.3.0 on Kubernetes 1.34`. */
export function acceptedSteps({
  from,
  to,
  kubernetes,
  upgrade,
  install,
}: Rehearsal): string | undefined {
  if (upgrade === "accepted")
    return `installed ${from} and upgraded to ${to} on Kubernetes ${kubernetes}`;
  if (install === "accepted" && from === undefined)
    return `installed ${to} on Kubernetes ${kubernetes}`;
  return undefined;
}
