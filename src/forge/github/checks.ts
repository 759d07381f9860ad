import { shorten } from "../../text/lines.ts";
import { CHECK_NAME, type CheckResult, type CheckStanding, type Checks } from "../checks.ts";
import { type RepoClient, unlessStatus } from "./client.ts";

/** GitHub takes this many annotations in one request. */
const BATCH = 50;
const MAX_ANNOTATIONS = 200;
/** GitHub takes 64 KB of a message, and a character may need three bytes. */
const MAX_MESSAGE = 20_000;
const LEVELS = { error: "failure", warning: "warning", note: "notice" } as const;

interface CheckRun {
  id: number | bigint;
  name: string;
  conclusion: string | null;
  app: { id: number | bigint } | null;
}

/** A cancelled run stays listed beside its successor, which then counts in its place. */
function replaces(later: CheckRun, run: CheckRun): boolean {
  return (
    run.conclusion === "cancelled" &&
    later.id > run.id &&
    later.name === run.name &&
    later.app?.id === run.app?.id &&
    later.conclusion !== "skipped"
  );
}

export class GitHubChecks implements Checks {
  constructor(private readonly client: RepoClient) {}

  standing(ref: string): Promise<CheckStanding | undefined> {
    return unlessStatus([403], this.#standing(ref));
  }

  async #standing(ref: string): Promise<CheckStanding> {
    const { octokit, at } = this.client;
    const { rest, paginate } = octokit;
    const query = { ...at, ref, per_page: 100 };
    const runs = await paginate(rest.checks.listForRef, query);
    const { state, statuses } = (await rest.repos.getCombinedStatusForRef(query)).data;
    // A job that needs another has no check run yet, but its suite is unfinished. GitHub also opens
    // a suite for each App that could run checks, which stays empty and queued if it runs none.
    // "Re-run" queues our own suite again, and it stays so while our report is the same.
    const own = runs.flatMap(({ name, app }) =>
      name === CHECK_NAME && app && app.slug !== "github-actions" ? app.slug : [],
    );
    const isUnfinished = (await paginate(rest.checks.listSuitesForRef, query)).some(
      ({ status, app, latest_check_runs_count: count }) =>
        status !== "completed" &&
        !own.some((slug) => slug === app?.slug) &&
        (count > 0 || app?.slug === "github-actions"),
    );
    const results = [
      ...runs
        .filter((run) => run.name !== CHECK_NAME && !runs.some((later) => replaces(later, run)))
        .map(({ name, conclusion }) => ({ name, result: conclusion ?? "pending" })),
      ...statuses.map(({ context, state: result }) => ({ name: context, result })),
    ];
    const named = (fits: (result: string) => boolean): string[] =>
      [...new Set(results.flatMap(({ name, result }) => (fits(result) ? name : [])))].sort();
    const running = named((result) => result === "pending");
    const failed = named(
      (result) => !["success", "neutral", "skipped", "pending"].includes(result),
    );
    const hasPassed =
      !isUnfinished &&
      running.length + failed.length === 0 &&
      // The combined state also covers the statuses beyond the first page.
      (statuses.length === 0 || state === "success") &&
      results.some(({ result }) => result === "success");
    return { hasPassed, failed, running };
  }

  async lastReport(ref: string): Promise<string | undefined> {
    const { octokit, at } = this.client;
    const request = octokit.rest.checks.listForRef({ ...at, ref, check_name: CHECK_NAME });
    const runs = (await unlessStatus([403], request))?.data.check_runs ?? [];
    return runs.toSorted((a, b) => Number(b.id) - Number(a.id))[0]?.external_id ?? undefined;
  }

  async report(commit: string, result: CheckResult): Promise<void> {
    await unlessStatus([403], this.#report(commit, result));
  }

  async #report(head_sha: string, result: CheckResult): Promise<void> {
    const { octokit, at } = this.client;
    const { checks } = octokit.rest;
    const { id: external_id, state, title, summary } = result;
    const all = result.annotations.slice(0, MAX_ANNOTATIONS).map((annotation) => ({
      path: annotation.path,
      start_line: annotation.line,
      end_line: annotation.line,
      annotation_level: LEVELS[annotation.severity],
      title: annotation.title,
      message: shorten(annotation.message, MAX_MESSAGE),
    }));
    const run = await checks.create({
      ...at,
      name: CHECK_NAME,
      head_sha,
      external_id,
      ...(state === "pending" ? { status: "in_progress" } : { conclusion: state }),
      output: { title, summary, annotations: all.slice(0, BATCH) },
    });
    for (let from = BATCH; from < all.length; from += BATCH) {
      const output = { title, summary, annotations: all.slice(from, from + BATCH) };
      await checks.update({ ...at, check_run_id: Number(run.data.id), output });
    }
  }
}
