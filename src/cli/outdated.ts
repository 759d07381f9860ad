import { loadConfig } from "../config/load.ts";
import { TRUST } from "../discover/confirm.ts";
import {
  distinct,
  type Finding,
  finding,
  findingOf,
  ifReadable,
  isError,
} from "../model/finding.ts";
import type { Timeline } from "../model/history.ts";
import { formatVersion, lowest } from "../model/version.ts";
import type { PlanContext } from "../plan/context.ts";
import type { FollowedUpstream } from "../plan/followed.ts";
import { discoveringConfig, resolveRepository } from "../plan/open.ts";
import { listReferences, type Outlook, outlookOf } from "../plan/outlook.ts";
import { environmentsOf } from "../plan/promotion/environments.ts";
import { heldVersions } from "../targets/references.ts";
import { NO_UPSTREAMS, OFFLINE } from "../upstreams/offline.ts";
import { type CliContext, type CommandResult, EXIT, painter } from "./context.ts";
import {
  environmentTable,
  notFollowed,
  type OutdatedRow,
  referenceTable,
  upstreamTable,
} from "./outdated-tables.ts";
import { withTimeline } from "./timeline.ts";
import { isNotMirrored, notMirrored, openTree, openUpstreams } from "./workspace.ts";

export function outdated(cli: CliContext, { offline = false }): Promise<CommandResult> {
  return withTimeline(cli.cwd, (timeline) => outdatedAt(cli, offline, timeline));
}

async function outdatedAt(
  cli: CliContext,
  offline: boolean,
  timeline: Timeline,
): Promise<CommandResult> {
  const tree = openTree(cli);
  const written = await loadConfig(tree);
  const client = offline ? NO_UPSTREAMS : await openUpstreams(cli);
  const options = { listAll: true, timeline, ...(offline && { confirm: TRUST }) };
  const { context, seen, unread } = await resolveRepository(
    tree,
    written ?? discoveringConfig(),
    client,
    options,
  );
  const all = [...context.followed.values()];
  const lacking = new Set(all.filter((one) => isNotMirrored(client, one)));
  const outlooks = await lookUp(
    cli,
    context,
    offline ? [] : all.filter((one) => !lacking.has(one)),
  );
  const references = listReferences(
    seen,
    (name) => outlooks.get(name) ?? (offline ? "it was not looked up" : "the mirror lacks it"),
  );
  const rows = await Promise.all(all.map((one) => rowOf(one, outlooks.get(one.name))));
  const environments = await environmentsOf(
    all.filter(({ name }) => outlooks.has(name)),
    context.config,
  );
  const findings = distinct([
    ...[...outlooks.values()].flatMap(({ failure, warnings = [] }) => failure ?? warnings),
    ...(offline ? await targetFaults(all) : []),
    ...unread,
    ...[...lacking].map(notMirrored),
    ...(written
      ? []
      : [
          finding(
            "no-config",
            "note",
            "There is no config, so what is shown was discovered; `chartwright init` writes one.",
          ),
        ]),
  ]);
  const paint = painter(cli.stdout, cli.env);
  const tables = (): string =>
    offline
      ? referenceTable(references, paint)
      : upstreamTable(rows, paint) +
        environmentTable(environments, paint) +
        notFollowed(references, paint);
  return {
    exit: findings.some(isError) ? EXIT.failed : EXIT.done,
    json: {
      upstreams: rows.map(({ isLookedUp: _, ...row }) => row),
      references,
      ...(environments.length > 0 && { environments }),
    },
    text: cli.options.json ? "" : tables(),
    findings,
  };
}

async function lookUp(
  cli: CliContext,
  context: PlanContext,
  all: readonly FollowedUpstream[],
): Promise<Map<string, Outlook>> {
  const progress = showProgress(cli, all.length);
  const each = all.map(
    async (one) => [one.name, await outlookOf(context, one).finally(progress.step)] as const,
  );
  return new Map(await Promise.all(each).finally(progress.clear));
}

async function rowOf(
  { name, references }: FollowedUpstream,
  outlook?: Outlook,
): Promise<OutdatedRow> {
  const { latest = null, update = null, higher, failure } = outlook ?? {};
  const held = lowest(heldVersions((await ifReadable(references)) ?? []));
  const row = { name, held: held ? formatVersion(held) : null };
  return { ...row, latest, update, higher, error: failure?.message, isLookedUp: !!outlook };
}

/** A target that finds nothing has no reference to list, and must not go unmentioned. */
async function targetFaults(all: readonly FollowedUpstream[]): Promise<Finding[]> {
  const faults = all.map(({ references }) =>
    references().then(
      () => [],
      (error) => (error === OFFLINE ? [] : [findingOf(error)]),
    ),
  );
  return (await Promise.all(faults)).flat();
}

function showProgress({ stderr, env }: CliContext, total: number): { step(): void; clear(): void } {
  const draw = (text: string): void => {
    if (stderr.isTTY && env.TERM !== "dumb") stderr.write(`\r\x1b[K${text}`);
  };
  let done = 0;
  const show = (): void => draw(`Looking up upstreams: ${done} of ${total}`);
  show();
  return {
    step(): void {
      done += 1;
      show();
    },
    clear: () => draw(""),
  };
}
