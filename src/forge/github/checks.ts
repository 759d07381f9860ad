import { shorten } from "../../text/lines.ts";
import type { CheckResult, Checks } from "../checks.ts";
import type { RepoClient } from "./client.ts";

/** The name of our own check run. */
const CHECK_NAME = "Chartwright";
/** GitHub takes this many annotations in one request. */
const BATCH = 50;
const MAX_ANNOTATIONS = 200;
/** GitHub takes 64 KB of a message, and a character may need three bytes. */
const MAX_MESSAGE = 20_000;
const LEVELS = { error: "failure", warning: "warning", note: "notice" } as const;

export class GitHubChecks implements Checks {
  constructor(private readonly client: RepoClient) {}

  async passed(ref: string): Promise<boolean> {
    const { octokit, at } = this.client;
    const { rest, paginate } = octokit;
    const runs = await paginate(rest.checks.listForRef, { ...at, ref, per_page: 100 });
    const { state, total_count } = (await rest.repos.getCombinedStatusForRef({ ...at, ref })).data;
    // A job that needs another has no check run yet, but its suite is unfinished. GitHub also opens
    // a suite for each App that could run checks, which stays empty and queued if it runs none.
    const suites = await paginate(rest.checks.listSuitesForRef, { ...at, ref, per_page: 100 });
    const isUnfinished = suites.some(
      ({ status, app, latest_check_runs_count: count }) =>
        status !== "completed" && (count > 0 || app?.slug === "github-actions"),
    );
    if (isUnfinished) return false;
    const results = [
      ...runs.filter(({ name }) => name !== CHECK_NAME).map(({ conclusion }) => conclusion),
      ...(total_count > 0 ? [state] : []),
    ];
    return (
      results.includes("success") &&
      results.every((result) => ["success", "neutral", "skipped"].includes(result ?? ""))
    );
  }

  async report(head_sha: string, result: CheckResult): Promise<void> {
    const { octokit, at } = this.client;
    const { checks } = octokit.rest;
    const { id: external_id, hasPassed, title, summary } = result;
    const { data } = await checks.listForRef({ ...at, ref: head_sha, check_name: CHECK_NAME });
    const [latest] = data.check_runs.toSorted((a, b) => Number(b.id) - Number(a.id));
    if (latest?.external_id === external_id) return;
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
      conclusion: hasPassed ? "success" : "failure",
      output: { title, summary, annotations: all.slice(0, BATCH) },
    });
    for (let from = BATCH; from < all.length; from += BATCH) {
      const output = { title, summary, annotations: all.slice(from, from + BATCH) };
      await checks.update({ ...at, check_run_id: Number(run.data.id), output });
    }
  }
}
