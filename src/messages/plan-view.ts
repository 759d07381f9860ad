import type { Move, Plan } from "../model/plan.ts";
import { formatVersion } from "../model/version.ts";
import type { MoveView, PlanView } from "./views.ts";

export const MAX_PLAN_ROWS = 40;

export function moveView({ upstream, from, release, pinnedBy, digest }: Move): MoveView {
  return {
    upstream,
    from: from && formatVersion(from),
    to: release.tag,
    url: release.url,
    pinnedBy,
    digest,
  };
}

export function planView({ moves, charts }: Plan): PlanView {
  return {
    moves: moves.map(moveView),
    charts: charts.slice(0, MAX_PLAN_ROWS),
    moreCharts: Math.max(charts.length - MAX_PLAN_ROWS, 0),
  };
}
