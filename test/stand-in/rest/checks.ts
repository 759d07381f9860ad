import { z } from "zod";
import { findCommit } from "../git/refs.ts";
import { created, ok } from "../http/reply.ts";
import { forbidden } from "../model/access.ts";
import { completeCheck, latestChecks, queueCheck } from "../model/checks.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import type { CheckRun } from "../model/records.ts";
import { found, Refusal } from "../model/refusal.ts";
import { checkRunShape, checkSuiteShape, combinedStatusShape } from "../shapes/checks.ts";
import type { Call, Routes } from "./call.ts";
import { paged } from "./paging.ts";

const annotation = z.looseObject({
  path: z.string().min(1),
  start_line: z.int(),
  end_line: z.int(),
  annotation_level: z.enum(["notice", "warning", "failure"]),
  message: z.string().max(65_535),
  title: z.string().max(255).optional(),
});

const CONCLUSIONS = [
  "action_required",
  "cancelled",
  "failure",
  "neutral",
  "success",
  "skipped",
  "timed_out",
];

const checkEdit = z
  .object({
    name: z.string().min(1),
    status: z.enum(["queued", "in_progress", "completed"]),
    conclusion: z.enum(CONCLUSIONS),
    external_id: z.string(),
    details_url: z.string(),
    actions: z.array(z.unknown()).max(3),
    output: z.object({
      title: z.string(),
      summary: z.string().max(65_535),
      text: z.string().max(65_535).optional(),
      annotations: z.array(annotation).max(50).default([]),
    }),
  })
  .partial()
  .refine(({ status, conclusion }) => status !== "completed" || conclusion !== undefined, {
    message: `"conclusion" wasn't supplied.`,
  });

function writable(call: Call): HostedRepository {
  const repo = call.repository("checks", "write");
  if (call.caller.kind !== "installation") {
    throw new Refusal(403, "You must authenticate via a GitHub App.");
  }
  return repo;
}

function commitNamed(repo: HostedRepository, name: string): string {
  const sha = findCommit(repo.gitDir, name);
  if (!sha) throw new Refusal(422, `No commit found for SHA: ${name}`);
  return sha;
}

function applyEdit(repo: HostedRepository, run: CheckRun, edit: z.infer<typeof checkEdit>) {
  run.name = edit.name ?? run.name;
  run.externalId = edit.external_id ?? run.externalId;
  run.detailsUrl = edit.details_url ?? run.detailsUrl;
  if (edit.output) {
    run.title = edit.output.title;
    run.summary = edit.output.summary;
    run.text = edit.output.text ?? run.text;
    run.annotations.push(...edit.output.annotations);
  }
  if (edit.conclusion) completeCheck(repo, run, edit.conclusion);
  else if (edit.status)
    Object.assign(run, { status: edit.status, conclusion: null, completedAt: null });
  return checkRunShape(repo, run);
}

export const checkRoutes: Routes = {
  "POST /repos/{owner}/{repo}/check-runs": (call) => {
    const repo = writable(call);
    const { name, head_sha } = call.input(
      z.object({ name: z.string(), head_sha: z.string().length(40) }),
    );
    const edit = call.input(checkEdit);
    const run = queueCheck(repo, call.site.app.slug, name, commitNamed(repo, head_sha));
    return created(applyEdit(repo, run, edit));
  },
  "PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}": (call) => {
    const repo = writable(call);
    const run = found(repo.checkRuns.find(({ id }) => id === call.number("check_run_id")));
    if (run.app !== call.site.app.slug) throw forbidden(call.caller);
    return ok(applyEdit(repo, run, call.input(checkEdit)));
  },
  "GET /repos/{owner}/{repo}/commits/{ref}/check-runs": (call) => {
    const repo = call.repository("checks");
    const sha = commitNamed(repo, call.param("ref"));
    const all = repo.checkRuns.filter(({ headSha }) => headSha === sha);
    const allows = (filter: string, value: string) => (call.query(filter) ?? value) === value;
    const shown = (call.query("filter") === "all" ? all : latestChecks(all))
      .map((run) => checkRunShape(repo, run))
      .filter((run) => allows("check_name", run.name) && allows("status", run.status))
      .filter((run) => allows("app_id", String(run.app.id)));
    return paged(call, shown.reverse(), (run) => run, "check_runs");
  },
  "GET /repos/{owner}/{repo}/commits/{ref}/check-suites": (call) => {
    const repo = call.repository("checks");
    const sha = commitNamed(repo, call.param("ref"));
    const all = latestChecks(repo.checkRuns.filter(({ headSha }) => headSha === sha));
    const suites = [...new Map(all.map((run) => [run.suiteId, run])).values()].map((run) =>
      checkSuiteShape(
        repo,
        run,
        all.filter(({ suiteId }) => suiteId === run.suiteId),
      ),
    );
    return paged(call, suites, (suite) => suite, "check_suites");
  },
  "GET /repos/{owner}/{repo}/commits/{ref}/status": (call) => {
    const repo = call.repository("statuses");
    const combined = combinedStatusShape(repo, repo.resolve(call.param("ref")));
    const page = paged(call, combined.statuses, (status) => status);
    return { ...page, body: { ...combined, statuses: page.body } };
  },
};
