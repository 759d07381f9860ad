import type { PullText } from "../../forge/github/pulls.ts";
import { inertNotes } from "../../messages/release-notes.ts";
import { isError, needsPerson } from "../../model/finding.ts";
import type { Move, Plan } from "../../model/plan.ts";
import { bareVersion, formatVersion } from "../../model/version.ts";
import { shorten } from "../../text/lines.ts";
import { fillPattern } from "../../text/pattern.ts";
import type { BranchPlan } from "../branches/sync.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { movesKey, type PullState } from "../repo/markers.ts";
import { reviewView } from "../repo/reviews.ts";
import type { Chore } from "../updates/chores.ts";
import { alignedPulls } from "./alignment.ts";

const MAX_TITLE = 200;
/** The release notes of one pull request share this many characters. */
const NOTES_ROOM = 14_000;
const MAX_ROWS = 40;

function moveView({ upstream, from, release, pinnedBy }: Move): object {
  return {
    upstream,
    from: from && formatVersion(from),
    to: release.tag,
    url: release.url,
    pinnedBy,
  };
}

export function planView({ moves, charts }: Plan): object {
  return {
    moves: moves.map(moveView),
    charts: charts.slice(0, MAX_ROWS),
    moreCharts: Math.max(charts.length - MAX_ROWS, 0),
  };
}

function carriedView({ carried = [] }: Plan): object {
  return {
    carried: carried.slice(0, MAX_ROWS),
    carriedCount: carried.length,
    moreCarried: Math.max(carried.length - MAX_ROWS, 0),
  };
}

/** A title or commit message has no escapes, yet can mention, close issues and skip CI. */
function plainName(name: string): string {
  return name.replace(/[^\p{L}\p{N}_.%+/-]+|(?<=\bGH)-/giu, "_");
}

function titleOf(
  repo: RepoContext,
  base: BaseBranch,
  { moves, charts }: Plan,
  chore?: Chore,
): string {
  const roots = moves.filter(({ pinnedBy }) => !pinnedBy);
  const named = roots.length > 0 ? roots : moves;
  const { title } = repo.config.pullRequests;
  const words = {
    charts: charts.map(({ name }) => plainName(name)).join(", "),
    upstream: named.map(({ upstream }) => upstream).join(", "),
    tag: named.map(({ release }) => release.tag).join(", "),
    version: named.map(({ release }) => bareVersion(release.version)).join(", "),
    branch: plainName(base.name),
  };
  const view = {
    ...words,
    configured: title && named.length > 0 && fillPattern(title, words),
    moves: named.map(moveView),
    chore: chore?.kind,
    isDefaultBranch: base.name === repo.defaultBranch,
  };
  return shorten(repo.services.templates.plain("title", view), MAX_TITLE);
}

export function commitMessage(
  repo: RepoContext,
  base: BaseBranch,
  plan: Plan,
  chore?: Chore,
): string {
  const charts = plan.charts.map((chart) => ({ ...chart, name: plainName(chart.name) }));
  const view = {
    ...planView({ ...plan, charts }),
    title: titleOf(repo, base, plan, chore),
  };
  return repo.services.templates.plain("commit", view);
}

export async function pullText(
  repo: RepoContext,
  { base, plan, chore, review }: BranchPlan,
  { branch, state }: { branch: string; state: PullState },
): Promise<PullText> {
  const noted = plan.moves.filter(({ release }) => release.notes?.trim());
  const body = repo.services.templates.markdown("pull-request", {
    ...planView(plan),
    ...carriedView(plan),
    ...(await alignedPulls(repo, base, plan, branch)),
    base: base.name,
    chore: chore?.view,
    review: review && reviewView(review),
    isBlocked: review?.findings.some(isError) && state.accepted !== movesKey(state),
    findings: plan.findings.slice(0, MAX_ROWS).map(({ detail, ...rest }) => ({
      ...rest,
      // A command to run is shown once, where it can be copied.
      message:
        detail && rest.message.endsWith(detail)
          ? rest.message.slice(0, -detail.length)
          : rest.message,
      detail: detail && shorten(detail, 12_000 / Math.min(plan.findings.length, MAX_ROWS)),
    })),
    needsPerson: awaitsPerson(plan, state),
    notes: noted.map((move) => ({
      ...moveView(move),
      ...inertNotes(move.release.notes ?? "", NOTES_ROOM / noted.length),
    })),
    hold: state.hold,
    level: state.level,
    choices: state.choices,
    merge: state.merge === movesKey(state),
  });
  return { title: titleOf(repo, base, plan, chore), body };
}

export function awaitsPerson(plan: Plan, state: PullState): boolean {
  return plan.findings.some(needsPerson) && state.accepted !== movesKey(state);
}
