import { checkRunShape, checkSuiteShape, statusEventShape } from "../shapes/checks.ts";
import { emit } from "./events.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { type CheckRun, type Status, timestamp } from "./records.ts";

export function queueCheck(
  repo: HostedRepository,
  app: string,
  name: string,
  headSha: string,
): CheckRun {
  const sibling = repo.checkRuns.find((run) => run.app === app && run.headSha === headSha);
  const run: CheckRun = {
    id: repo.site.nextId(),
    suiteId: sibling?.suiteId ?? repo.site.nextId(),
    app,
    name,
    headSha,
    status: "queued",
    conclusion: null,
    externalId: "",
    detailsUrl: null,
    title: null,
    summary: null,
    text: null,
    annotations: [],
    startedAt: timestamp(),
    completedAt: null,
  };
  repo.checkRuns.push(run);
  return run;
}

/** A run hides the earlier ones of the same name in its suite. */
export function latestChecks(runs: CheckRun[]): CheckRun[] {
  return [...new Map(runs.map((run) => [`${run.suiteId} ${run.name}`, run])).values()];
}

export function completeCheck(repo: HostedRepository, run: CheckRun, conclusion: string): void {
  Object.assign(run, { status: "completed", conclusion, completedAt: timestamp() });
  const [action, sender] = ["completed", `${run.app}[bot]`];
  const runs = latestChecks(repo.checkRuns.filter(({ suiteId }) => suiteId === run.suiteId));
  const suite = () => checkSuiteShape(repo, run, runs);
  emit(repo, "check_run", sender, () => ({
    action,
    check_run: { ...checkRunShape(repo, run), check_suite: suite() },
  }));
  if (runs.every(({ status }) => status === "completed")) {
    emit(repo, "check_suite", sender, () => ({ action, check_suite: suite() }));
  }
}

/** A person presses "Re-run" on one run, or on its whole suite. */
export function rerequest(
  repo: HostedRepository,
  run: CheckRun,
  what: "check_run" | "check_suite",
  by: string,
): void {
  const check_suite = checkSuiteShape(repo, run, [run]);
  emit(repo, what, by, () => ({
    action: "rerequested",
    ...(what === "check_run"
      ? { check_run: { ...checkRunShape(repo, run), check_suite } }
      : { check_suite }),
  }));
}

export function setStatus(
  repo: HostedRepository,
  fields: Pick<Status, "sha" | "context" | "state">,
  by: string,
): Status {
  const status = { ...fields, id: repo.site.nextId(), createdAt: timestamp() };
  repo.statuses.push(status);
  emit(repo, "status", by, () => statusEventShape(repo, status));
  return status;
}
