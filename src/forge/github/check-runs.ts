import { shorten } from "../../text/lines.ts";
import { CHECK_NAME, type Repository } from "./repository.ts";

/** GitHub takes this many annotations in one request. */
const BATCH = 50;
const MAX_ANNOTATIONS = 200;
/** GitHub takes 64 KB of a message, and a character may need three bytes. */
const MAX_MESSAGE = 20_000;

export interface Annotation {
  path: string;
  start_line: number;
  end_line: number;
  annotation_level: "failure" | "warning" | "notice";
  title: string;
  message: string;
}

export interface CheckResult {
  /** Names what was checked, so that it is not reported twice. */
  id: string;
  conclusion: "success" | "failure";
  title: string;
  summary: string;
  annotations: Annotation[];
}

/** Reports on a commit, unless our latest report on it is this very one. */
export async function reportCheck(
  { octokit, at }: Repository,
  head_sha: string,
  result: CheckResult,
): Promise<void> {
  const { checks } = octokit.rest;
  const { id: external_id, conclusion, title, summary } = result;
  const { data } = await checks.listForRef({ ...at, ref: head_sha, check_name: CHECK_NAME });
  const [latest] = data.check_runs.toSorted((a, b) => Number(b.id) - Number(a.id));
  if (latest?.external_id === external_id) return;
  const annotations = result.annotations
    .slice(0, MAX_ANNOTATIONS)
    .map((each) => ({ ...each, message: shorten(each.message, MAX_MESSAGE) }));
  const output = (from: number): { title: string; summary: string; annotations: Annotation[] } => ({
    title,
    summary,
    annotations: annotations.slice(from, from + BATCH),
  });
  const run = await checks.create({
    ...at,
    name: CHECK_NAME,
    head_sha,
    external_id,
    conclusion,
    output: output(0),
  });
  for (let from = BATCH; from < annotations.length; from += BATCH)
    await checks.update({ ...at, check_run_id: Number(run.data.id), output: output(from) });
}
