import { moveView, planView } from "../../messages/plan-view.ts";
import type { Plan } from "../../model/plan.ts";
import { bareVersion } from "../../model/version.ts";
import { shorten } from "../../text/lines.ts";
import { fillPattern } from "../../text/pattern.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import type { Chore } from "../updates/branch-plan.ts";

const MAX_TITLE = 200;
const MAX_NAMED = 4;

/** A title or commit message has no escapes, yet can mention, close issues and skip CI. */
function plainName(name: string): string {
  return name.replace(/[^\p{L}\p{N}_.%+/-]+|(?<=\bGH)-/giu, "_");
}

/** The first part of an upstream has the name of the whole, even where it is only for some paths. */
function withScope({ planContext }: BaseBranch, name: string): string {
  const { scope, partOf } = planContext.get(name).config;
  const isSplit = partOf === name && planContext.named(name, true).length > 1;
  return scope && isSplit ? `${name} in ${scope}` : name;
}

/** The subject of a commit, and the title of its pull request. */
export function titleOf(
  repo: RepoContext,
  base: BaseBranch,
  { moves, charts }: Plan,
  chore?: Chore,
): string {
  const roots = moves.filter(({ pinnedBy }) => !pinnedBy);
  const named = (roots.length > 0 ? roots : moves).map((move) => ({
    ...move,
    upstream: withScope(base, move.upstream),
  }));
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
    many: named.length > MAX_NAMED && {
      first: named
        .slice(0, MAX_NAMED - 1)
        .map(({ upstream }) => upstream)
        .join(", "),
      more: named.length - MAX_NAMED + 1,
    },
    // Templates of before follow-ups take every chore but onboarding for `ensure`'s.
    chore: chore?.kind === "follow-up" ? undefined : chore?.kind,
    isFollowUp: chore?.kind === "follow-up",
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
