import { posix } from "node:path";
import { chartsAround } from "../charts/chart.ts";
import { checkTree } from "../check/check.ts";
import { CONFIG_PATHS, ConfigError, loadConfig } from "../config/load.ts";
import type { Annotation } from "../forge/checks.ts";
import type { Pull } from "../forge/pulls.ts";
import { reviewView } from "../messages/review-view.ts";
import { distinct, type Finding, isError } from "../model/finding.ts";
import { hasTrait } from "../model/rule-names.ts";
import { foldersAbove } from "../model/tree.ts";
import type { Change } from "../review/repository/review.ts";
import { bySeverity } from "../review/review.ts";
import { BRANCH_PREFIX, RepoContext } from "./repo/context.ts";
import { CHECKED, FOLLOWS } from "./repo/facts.ts";
import { shortDigest } from "./repo/markers.ts";
import { changeOf, reviewBranch } from "./repo/reviews.ts";
import type { RepoServices } from "./repo/services.ts";

/** Gives a person's pull request `check` and the review, as a check run. `job` is this job's name. */
export async function checkPull(
  services: RepoServices,
  number: number,
  job: string,
): Promise<void> {
  const { forge, clone, factStore } = services;
  const pull = await forge.pulls.get(number);
  const isOurs = !pull.isFromFork && pull.branch.startsWith(BRANCH_PREFIX);
  if (pull.state !== "open" || isOurs || !(await mayConcernUs(services, pull)))
    return factStore.replace(job, []);
  try {
    const repo = await RepoContext.begin(services);
    const base = await repo.base(pull.base).catch((error) => {
      if (!(error instanceof ConfigError)) throw error;
      return repo.base(pull.base, { withoutConfig: true });
    });
    if (!base) return;
    if (!(await clone.treeId(pull.head))) await clone.fetchCommit(pull.head);
    const change = await changeOf(repo, base, pull.head);
    const review = await reviewBranch(repo, base, pull.head);
    const checked = await misalignments(change);
    if (!checked && review.findings.length === 0) return await factStore.replace(job, []);
    const findings = bySeverity(distinct([...(checked ?? []), ...review.findings]));
    const view = reviewView({ ...review, findings });
    const isMendable = !pull.isFromFork && findings.some(({ rule }) => hasTrait(rule, "fixable"));
    const summary = services.templates.markdown("check-run", { review: view, isMendable });
    await forge.checks.report(pull.head, {
      id: shortDigest(summary),
      hasPassed: !findings.some(isError),
      title: services.templates.plain("check-run-title", view),
      summary,
      annotations: findings.flatMap((found) => annotation(found, change)),
    });
    // A push to the base may take the chart version that this one counts on.
    await factStore.replace(job, [CHECKED.fact(services.job, { base: base.name, tip: base.tip })]);
    if (review.isIncomplete) throw new Error("An upstream's chart could not be had for the review");
  } finally {
    await clone.close();
  }
}

/** Told without a clone, since most pull requests of an organisation have nothing to do with charts. */
async function mayConcernUs(
  { forge, factStore, job }: RepoServices,
  { number }: Pull,
): Promise<boolean> {
  const touched = await forge.pulls.changedPaths(number);
  const files = await forge.files();
  if (!files) return true;
  const known = new Set([...files.keys(), ...touched]);
  const isConfigured =
    CONFIG_PATHS.some((path) => known.has(path)) ||
    FOLLOWS.among(await factStore.factsOf(job)).length > 0;
  return touched.some(
    (path) =>
      (isConfigured && /\.ya?ml$/.test(path)) ||
      foldersAbove(path).some((folder) => known.has(posix.join(folder, "Chart.yaml"))),
  );
}

/** What `check` finds in the charts and the config that a change touches. Nothing, if it touches none. */
async function misalignments({ base, after, paths }: Change): Promise<Finding[] | undefined> {
  const charts = new Set<string>();
  for (const path of paths)
    for (const folder of await chartsAround(after, path)) charts.add(folder);
  const touchesConfig = paths.some((path) => CONFIG_PATHS.includes(path));
  const findings = await checkTree(after, base.config, {
    base: base.tree,
    within: [...charts, ...paths],
  });
  try {
    if (touchesConfig) await loadConfig(after);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    findings.unshift(...error.findings);
  }
  return charts.size > 0 || touchesConfig || findings.length > 0 ? findings : undefined;
}

function annotation(
  { rule, severity, message, file, line = 1 }: Finding,
  { after }: Change,
): Annotation[] {
  if (!file || !after.paths().includes(file)) return [];
  return [{ path: file, line, severity, title: rule, message }];
}
