import { posix } from "node:path";
import { CONFIG_PATHS } from "../config/load.ts";
import { foldersAbove } from "../model/tree.ts";
import { type CheckReport, reportCheck } from "./repo/check-run.ts";
import { RepoContext } from "./repo/context.ts";
import { CHECKED, FOLLOWS } from "./repo/facts.ts";
import { checkBranch, touchedCharts, touchesConfig } from "./repo/faults.ts";
import { changeOf, reviewBranch } from "./repo/reviews.ts";
import type { RepoServices } from "./repo/services.ts";
import { isUpdatePull } from "./updates/update-branch.ts";

const INCOMPLETE = "An upstream's chart could not be had for the check";
const UNRELATED: CheckReport = { review: { findings: [], images: [] }, isUnrelated: true };

/** Gives a person's pull request its check run. `job` is this job's name. */
export async function checkPull(
  services: RepoServices,
  number: number,
  job: string,
): Promise<void> {
  const { forge, clone, factStore } = services;
  const pull = await forge.pulls.get(number);
  if (pull.state !== "open" || isUpdatePull(pull, forge.botUser.login))
    return factStore.replace(job, []);
  const touched = await forge.pulls.changedPaths(number);
  // Another branch may have charts that the default branch, which has the config, no longer has.
  const isNear =
    (await mayConcernUs(services, touched, await forge.files())) ||
    (pull.base !== forge.repo.defaultBranch &&
      (await mayConcernUs(services, touched, await forge.files(await forge.tip(pull.base)))));
  if (!isNear) {
    await reportCheck(services, pull.head, { ...UNRELATED, pull });
    return factStore.replace(job, []);
  }
  try {
    const repo = await RepoContext.begin(services);
    const base = await repo.baseToCheck(pull.base);
    if (!base) return;
    if (!(await clone.treeId(pull.head))) await clone.fetchCommit(pull.head);
    const review = await reviewBranch(repo, base, pull.head);
    const faults = await checkBranch(repo, base, pull.head);
    const findings = [...faults.findings, ...review.findings];
    const change = await changeOf(repo, base, pull.head);
    const isUnrelated =
      findings.length === 0 && !touchesConfig(change) && (await touchedCharts(change)).length === 0;
    const report = { review: { ...review, findings }, mayFix: !pull.isFromFork, isUnrelated };
    await reportCheck(services, pull.head, { ...report, pull });
    // A push to the base may take the chart version that this one counts on.
    const checked = CHECKED.fact(services.job, { base: base.name, tip: base.tip });
    await factStore.replace(job, isUnrelated ? [] : [checked]);
    if (review.isIncomplete || faults.isIncomplete) throw new Error(INCOMPLETE);
  } finally {
    await clone.close();
  }
}

/**
 * Holds a merge queue's commit to the one before it. Each pull request was reviewed before it was
 * queued, so this looks only for what two of them break together, such as a shared version.
 */
export async function checkMergeGroup(
  services: RepoServices,
  { head, parent, base: name }: { head: string; parent: string; base: string },
): Promise<void> {
  const { forge, clone } = services;
  const [before, after] = [await forge.files(parent), await forge.files(head)];
  const paths = new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])]);
  const touched = [...paths].filter((path) => before?.get(path) !== after?.get(path));
  if (!(await mayConcernUs(services, touched, after && before)))
    return reportCheck(services, head, UNRELATED);
  try {
    const repo = await RepoContext.begin(services);
    const base = await repo.baseToCheck(name);
    if (!base) return;
    if (!(await clone.treeId(head))) await clone.fetchCommit(head);
    const planContext = repo.planContextLike(base, await clone.tree(parent));
    const { findings, isIncomplete } = await checkBranch(
      repo,
      { ...base, tip: parent, planContext },
      head,
    );
    // A failure takes the pull request out of the queue, so a host that is down is waited for.
    if (isIncomplete) throw new Error(INCOMPLETE);
    await reportCheck(services, head, { review: { findings, images: [] }, isQueued: true });
  } finally {
    await clone.close();
  }
}

/** Told without a clone, since most pull requests of an organisation have nothing to do with charts. */
async function mayConcernUs(
  { factStore, job }: RepoServices,
  touched: readonly string[],
  files: ReadonlyMap<string, string> | undefined,
): Promise<boolean> {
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
