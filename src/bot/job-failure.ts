import { CONFIG_PATHS } from "../config/load.ts";
import { IssueGone } from "../forge/issues.ts";
import { Markdown } from "../messages/markdown.ts";
import { finding, messageOf } from "../model/finding.ts";
import { DASHBOARD, sameBody } from "./repo/markers.ts";
import type { RepoServices } from "./repo/services.ts";

const END = "<!-- as last seen -->";

/**
 * Puts a failure that ended a job above what the dashboard last showed. It needs no clone, which
 * may be what failed. The next job that gets through writes the dashboard afresh.
 */
export async function showJobFailure(
  { forge, templates }: RepoServices,
  error: unknown,
  pull?: number,
): Promise<void> {
  const { issues } = forge;
  const [issue] = await issues.findOurs((body) => DASHBOARD.isIn(body), { isExpected: true });
  const old = issue?.body ?? "";
  const failures = [finding("failed", "error", messageOf(error))];
  const notice = templates.markdown("stoppage", { failures, pull });
  const state = DASHBOARD.read(old) ?? { ignores: [], firstSeen: {} };
  const body = DASHBOARD.write(state, `${notice}\n${END}\n${old.split(`${END}\n`).at(-1)}`);
  if (issue) {
    if (!sameBody(body, old) && !DASHBOARD.isNewer(old)) await issues.edit(issue.number, body);
    return;
  }
  const files = await forge.files();
  if (CONFIG_PATHS.some((path) => files?.has(path)))
    await issues.create({ title: templates.plain("dashboard-title", {}), body });
}

/** For a command that was waiting when its job exceeded a limit. */
export async function answerWithFailure(
  { forge, templates }: RepoServices,
  { number, author }: { number: number; author: string },
  cause: string,
): Promise<void> {
  const text = templates.markdown("unfinished", { author: new Markdown(`@${author}`), cause });
  await forge.issues.comment(number, text).catch((error) => {
    if (!(error instanceof IssueGone)) throw error;
  });
}
