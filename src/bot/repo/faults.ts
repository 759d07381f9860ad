import { chartsAround } from "../../charts/chart.ts";
import { checkTree } from "../../check/check.ts";
import { CheckContext } from "../../check/context.ts";
import { readableReferences } from "../../check/rules/version-drift.ts";
import { CONFIG_PATHS, ConfigError, loadConfig } from "../../config/load.ts";
import type { Config } from "../../config/schema.ts";
import { distinct, type Finding, isWaiting } from "../../model/finding.ts";
import type { FileTree } from "../../model/tree.ts";
import { packOnTrial } from "../../publish/trial.ts";
import type { ChangeReview } from "../../review/repository/review.ts";
import type { Change } from "../../review/repository/unit.ts";
import type { BaseBranch, RepoContext } from "./context.ts";
import { shortDigest } from "./markers.ts";
import { changeOf } from "./reviews.ts";
import { publishServicesOf } from "./services.ts";

/** What `check` and a trial packing find in a change. */
export type Faults = Pick<ChangeReview, "findings" | "isIncomplete">;

/** Of the charts and the config that merging a commit into a base would change. */
export async function checkBranch(
  repo: RepoContext,
  base: BaseBranch,
  head: string,
): Promise<Faults> {
  const { job, reviews } = repo.services;
  const { config } = base.planContext;
  const settings = JSON.stringify([config.review, config.macros, config.publish, config.rules]);
  const key = `check ${job} ${base.tip} ${head} ${shortDigest(settings)}`;
  const known = await reviews.get(key);
  if (known) return known;
  const change = await changeOf(repo, base, head);
  const findings = distinct([
    ...(await configFaults(change, change.whole.after)),
    ...(await treeFaults(change)),
    ...(await packOnTrial(publishServicesOf(repo.services), { ...change.whole, config })),
  ]);
  const isIncomplete = findings.some(({ rule }) => rule === "lookup-failed");
  if (!isIncomplete && !findings.some(isWaiting))
    await reviews.set(key, { findings, images: [], isIncomplete, isEqual: false });
  return { findings, isIncomplete };
}

export async function touchedCharts({ after, paths }: Change): Promise<string[]> {
  const charts = new Set<string>();
  for (const path of paths)
    for (const folder of await chartsAround(after, path)) charts.add(folder);
  return [...charts];
}

export function touchesConfig({ paths }: Change): boolean {
  return paths.some((path) => CONFIG_PATHS.includes(path));
}

async function treeFaults(change: Change): Promise<Finding[]> {
  const { base, after, paths } = change;
  const within = [...(await touchedCharts(change)), ...paths];
  const findings = await checkTree(after, base.config, { base: base.tree, within });
  // The base's targets may be the very ones that the change replaces.
  return findings.filter(({ rule }) => rule !== "target-unmatched" || !touchesConfig(change));
}

/** Mistakes in a changed config, and the targets that find nothing once the change is merged. */
async function configFaults(change: Change, whole: FileTree): Promise<Finding[]> {
  const { base, paths } = change;
  const left = new Set(whole.paths());
  if (!touchesConfig(change) && paths.every((path) => left.has(path))) return [];
  try {
    const config = touchesConfig(change) ? await loadConfig(whole) : base.config;
    const faults = config ? await targetFaults(whole, config) : [];
    const old = faults.length > 0 ? await targetFaults(base.tree, base.config) : [];
    return faults.filter(({ message }) => !old.some((known) => known.message === message));
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.findings;
  }
}

async function targetFaults(tree: FileTree, config: Config): Promise<Finding[]> {
  const context = new CheckContext(tree, config);
  for (const followed of context.planContext.followed.values())
    await readableReferences(context, followed);
  return context.faults;
}
