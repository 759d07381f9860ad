import { issueLink, utcMinute } from "../messages/markdown.ts";
import type { BaseView, Excerpt, UpstreamRow } from "../messages/views.ts";
import { distinct, type Finding, isWaiting } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { type ListedReference, listReferences } from "../plan/outlook.ts";
import { steadyWaits } from "./pulls/auto-merge.ts";
import type { BaseBranch } from "./repo/context.ts";
import { entryFor } from "./repo/entries.ts";
import { FOLLOW_UP } from "./updates/chores.ts";
import type { AvailableUpdates, UpstreamStatus } from "./updates/find.ts";
import type { UpdateResult } from "./updates/result.ts";
import { hasOpenPull } from "./updates/update-branch.ts";

/** A longer list is folded. */
const LONG = 10;
const LONG_TABLE = 30;

/** One base's section of the dashboard. */
export function baseView(
  { name, seen, unread }: BaseBranch,
  { statuses, environments }: AvailableUpdates,
  results: UpdateResult[],
  maxRows: number,
): BaseView {
  const problems = distinct([
    ...statuses.flatMap(({ problem }) => problem ?? []),
    ...results.flatMap(({ findings }) => findings),
  ]);
  const waits = waitsOf(statuses, results, problems);
  const lasting = problems.filter((problem) => !isWaiting(problem));
  const upstreams = statuses.map((status) => upstreamRow(status, results, waits.limited));
  const isFolded = ({ isCurrent, hasProblem, pulls }: UpstreamRow): boolean =>
    upstreams.length > LONG_TABLE && !!isCurrent && !hasProblem && pulls.length === 0;
  const scheduled = results
    .flatMap((result) => result.scheduled)
    .map(({ opens, ...rest }) => ({
      ...rest,
      opens: opens < Infinity ? utcMinute(opens) : undefined,
    }));
  const references = listReferences(seen, () => "");
  return {
    name,
    upstreams,
    problems: lasting,
    waits: [...Object.values(waits), scheduled].some((list) => list.length > 0) && waits,
    declined: results
      .flatMap(({ declined }) => declined)
      .map(({ number, ...rest }) => ({ ...rest, link: issueLink(number) })),
    merges: results
      .filter(hasOpenPull)
      .flatMap((result) =>
        result.kind === "open" && result.waits.length > 0
          ? { link: issueLink(result.pull.number), waits: steadyWaits(result.waits) }
          : [],
      ),
    followUps: results
      .filter(hasOpenPull)
      .flatMap(({ slug, pull }) => (slug === FOLLOW_UP ? issueLink(pull.number) : [])),
    table: excerpt(
      upstreams.filter((row) => !isFolded(row)),
      maxRows,
    ),
    current: excerpt(upstreams.filter(isFolded), maxRows),
    attention: excerpt(
      distinct([...lasting, ...statuses.flatMap(({ warnings }) => warnings)]),
      maxRows,
    ),
    young: excerpt(waits.young, maxRows),
    limited: excerpt(waits.limited, maxRows),
    scheduled: excerpt(scheduled, maxRows),
    environments: excerpt(environments, maxRows),
    unfollowed: byReason(
      references.filter(({ state }) => state === "unfollowed"),
      maxRows,
    ),
    ignored: byReason(
      references.filter(({ state }) => state === "ignored"),
      maxRows,
    ),
    unread: excerpt(unread, maxRows),
  };
}

function waitsOf(
  statuses: UpstreamStatus[],
  results: UpdateResult[],
  problems: Finding[],
): Exclude<BaseView["waits"], false> {
  return {
    incomplete: problems.filter(isWaiting),
    young: statuses.flatMap(({ name, heldBack }) =>
      heldBack.flatMap((held) =>
        held.reason === "young" ? { name, tag: held.tag, until: utcMinute(held.until) } : [],
      ),
    ),
    limited: results.flatMap((result) => (result.kind === "waiting" ? result.releases : [])),
  };
}

function excerpt<Row>(all: readonly Row[], maxRows: number): Excerpt<Row> {
  const rows = all.slice(0, maxRows);
  return { rows, count: all.length, more: all.length - rows.length, isLong: all.length > LONG };
}

function byReason(references: ListedReference[], maxRows: number): BaseView["unfollowed"] {
  const groups = [...groupBy(references, ({ reason = "" }) => reason)];
  const each = Math.max(Math.floor(maxRows / groups.length), 3);
  const reasons = groups.map(([reason, own]) => ({
    reason,
    places: excerpt(
      own.map(({ file, line, source, held }) => ({ place: `${file}:${line}`, source, held })),
      references.length > maxRows ? each : maxRows,
    ),
  }));
  const { length } = references;
  return { ...excerpt(reasons, maxRows), references: length, isLong: length > LONG };
}

function upstreamRow(
  { name, followed, held, latest, heldBack, problem, isCurrent, higher, offer }: UpstreamStatus,
  results: UpdateResult[],
  limited: string[],
): UpstreamRow {
  return {
    name,
    held: held.join(", "),
    latest,
    isCurrent,
    higher,
    hasProblem: !!problem || offer?.state === "blocked",
    isWaiting:
      (offer?.state === "waiting" && !!offer.release) ||
      results.some(({ scheduled }) => scheduled.some((release) => release.name === name)) ||
      heldBack.some(({ reason }) => reason === "young") ||
      limited.some((release) => release.startsWith(`${name} `)),
    isIgnored: heldBack.some(({ reason }) => reason === "ignored"),
    isDeclined: results.some(({ declined }) => declined.some((release) => release.name === name)),
    pulls: results
      .filter(hasOpenPull)
      .sort((a, b) => a.pull.number - b.pull.number)
      .flatMap(({ pull: { number, draft }, state }) => {
        const move = entryFor(state.moves, followed);
        return move ? { link: issueLink(number), tag: move.tag, draft, hold: state.hold } : [];
      }),
  };
}
