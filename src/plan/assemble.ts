import { chartFile } from "../charts/chart.ts";
import type { LockTime } from "../charts/lock.ts";
import type { BumpReason } from "../charts/next-version.ts";
import type { VendoredBase } from "../charts/vendored.ts";
import type { Config } from "../config/schema.ts";
import { policyFor } from "../config/upstream.ts";
import { Draft } from "../model/draft.ts";
import { distinct, type Finding, findingOf, isError } from "../model/finding.ts";
import {
  type Bump,
  type ChartChange,
  failedPlan,
  type LocalChange,
  type Move,
  type Plan,
} from "../model/plan.ts";
import { type FileTree, isWithin } from "../model/tree.ts";
import { compareVersions, type Level, levelBetween, lowest } from "../model/version.ts";
import type { Reference } from "../targets/target.ts";
import { nameMatcher } from "../text/glob.ts";
import { type Choice, wouldMove } from "./choose.ts";
import type { PlanContext } from "./context.ts";
import { rewriteInOrder, vendoredCharts } from "./copies-first.ts";
import { skipWarning } from "./promotion/offers.ts";
import { withRepeatedVersions } from "./repeated-versions.ts";
import { runPlanSteps } from "./steps.ts";

/** The targets' own edits, before anything has followed for the charts. */
export interface TargetEdits {
  draft: Draft;
  moves: Move[];
  /** Why each changed file changed. */
  reasons: Map<string, BumpReason[]>;
  /** By folder, the vendored charts that were moved. */
  copies?: ReadonlyMap<string, VendoredBase>;
  carried?: LocalChange[];
  findings: Finding[];
}

export interface PlanOptions {
  time: LockTime;
  /** The tree whose chart versions are raised, if not the context's own. */
  released?: FileTree;
  /** A person's word on how far every chart moves. */
  level?: Level;
  /** Of a person's pull request: what changed, where no move says so. */
  title?: string;
}

export async function orFailure(make: () => Promise<Plan>): Promise<Plan> {
  try {
    return await make();
  } catch (error) {
    return failedPlan([findingOf(error)]);
  }
}

/** Makes the chosen moves, and all that follows from them, on a draft of the context's tree. */
export async function assemble(
  context: PlanContext,
  choices: readonly Choice[],
  options: PlanOptions,
): Promise<Plan> {
  return finishPlan(context, await editTargets(context, choices, options.time), options);
}

export async function editTargets(
  context: PlanContext,
  choices: readonly Choice[],
  time: LockTime,
): Promise<TargetEdits> {
  const draft = new Draft(context.tree);
  const work = new Map<Choice, Reference[]>();
  const moving = new Set<Choice>();
  const moveBy = new Map<Choice, Move>();
  for (const choice of choices) {
    const references = await choice.followed.references();
    if (await wouldMove(choice)) moving.add(choice);
    if (moving.has(choice)) await choice.followed.upstream.verify(choice.release);
    // What is encrypted holds no version, but may still lag behind.
    work.set(
      choice,
      moving.has(choice)
        ? references
        : references.filter(({ managedBy, version }) => managedBy === "sops" && version),
    );
    moveBy.set(choice, await moveOf(choice));
  }
  const { changed, findings, rewrites } = await rewriteInOrder(
    draft,
    work,
    moving,
    context.packages,
    time,
  );
  // A release may change nothing in a copy but the version that it holds.
  for (const { choice, copy } of rewrites) {
    const file = copy && chartFile(copy.folder);
    if (file) changed.set(file, [...(changed.get(file) ?? []), choice]);
  }
  const reasonsIn = (file: string, choice: Choice): BumpReason[] => {
    const move = moveBy.get(choice);
    if (!move) return [];
    const own = rewrites.find(
      (made) => made.choice === choice && made.copy && isWithin(file, made.copy.folder),
    );
    const { bump } = policyFor(
      choice.followed.config,
      levelBetween(move.from, move.release.version),
    );
    return [{ move, bump: bump ?? own?.bump ?? "patch" }];
  };
  const effective = new Set([...changed.values()].flat());
  for (const { followed, release, pinnedBy } of effective) {
    const warning = !pinnedBy && (await skipWarning(followed, release));
    if (warning) findings.push(warning);
  }
  return {
    draft,
    moves: [...moveBy].filter(([choice]) => effective.has(choice)).map(([, move]) => move),
    reasons: new Map(
      [...changed].map(([file, by]) => [file, by.flatMap((choice) => reasonsIn(file, choice))]),
    ),
    copies: new Map(rewrites.flatMap(({ copy }) => (copy ? [[copy.folder, copy]] : []))),
    carried: rewrites.flatMap(({ carried }) => carried ?? []),
    findings,
  };
}

export async function finishPlan(
  context: PlanContext,
  { draft, moves, reasons, copies, carried, findings }: TargetEdits,
  { released = context.tree, level, time, title }: PlanOptions,
): Promise<Plan> {
  if (findings.some(isError)) return failedPlan(distinct(findings.filter(isError)));
  const bumpOf = level ? () => level : chartBumps(context.config);
  const held = vendoredCharts(context);
  const runSteps = (): Promise<ChartChange[]> =>
    runPlanSteps(draft, {
      released,
      reasons,
      bumpOf,
      time,
      title,
      packages: context.packages,
      findings,
      vendored: [...held.keys()],
      copyOf: async (folder) => copies?.get(folder) ?? held.get(folder)?.(),
    });
  const charts = await withRepeatedVersions(
    draft,
    { config: context.config, released, reasons },
    runSteps,
  );
  for (const { upstream, from, release } of moves)
    findings.push(
      ...[from, release.version].flatMap((used) => context.archiveWarningsOf(upstream, used)),
    );
  return { moves, charts, changes: await draft.changes(), carried, findings: distinct(findings) };
}

async function moveOf({ followed, release, pinnedBy }: Choice): Promise<Move> {
  const held = await followed.held();
  const written =
    held.length > 0 ? held : (await followed.references()).flatMap(({ version }) => version ?? []);
  const others = written.filter((version) => compareVersions(version, release.version) !== 0);
  // With no other version, only a digest moves.
  const from = lowest(others) ?? lowest(held);
  return { upstream: followed.name, from, release, pinnedBy };
}

/** The last glob that names a chart decides. */
export function chartBumps(config: Config): (folder: string) => Bump | undefined {
  const rules = Object.entries(config.charts).map(([glob, { bump }]) => ({
    matches: nameMatcher(glob),
    bump,
  }));
  return (folder) => rules.findLast(({ matches }) => matches(folder))?.bump;
}
