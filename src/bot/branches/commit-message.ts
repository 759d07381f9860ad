import { moveView, planView } from "../../messages/plan-view.ts";
import type { Plan } from "../../model/plan.ts";
import { bareVersion } from "../../model/version.ts";
import { shorten } from "../../text/lines.ts";
import { fillPattern } from "../../text/pattern.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import type { Chore } from "../updates/branch-plan.ts";

const MAX_TITLE = 200;

/** A title or commit message has no escapes, yet can mention, close issues and skip CI. */
function plainName(name: string): string {
  return name.replace(/[^\p{L}\p{N}_.%+/-]+|(?<=\bGH)-/giu, "_");
}

/** The subject of a commit, and the title of its pull request. */
export function titleOf(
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
