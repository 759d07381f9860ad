import { needsPerson } from "../model/finding.ts";
import { hasFailed, type Plan } from "../model/plan.ts";
import { formatVersion } from "../model/version.ts";
import { type CliContext, type CommandResult, EXIT, painter, printable } from "./context.ts";
import { writeChanges } from "./write-changes.ts";

/** Writes a plan to disk or, in a dry run, shows its diff. */
export async function applyPlan(
  plan: Plan,
  cli: CliContext,
  dryRun: boolean,
): Promise<CommandResult> {
  const { findings } = plan;
  const json = { ...describe(plan), written: !dryRun && plan.changes.length > 0 };
  if (hasFailed(plan)) return { exit: EXIT.failed, json, text: "", findings };
  const exit = findings.some(needsPerson) || plan.skipped?.length ? EXIT.needsPerson : EXIT.done;
  if (!dryRun) {
    writeChanges(cli.cwd, plan.changes);
    return { exit, json, text: summary(plan, "Wrote"), findings };
  }
  const { paintedDiff, unifiedDiff } = await import("./unified-diff.ts");
  if (cli.options.json) {
    return { exit, json: { ...json, diff: unifiedDiff(plan.changes) }, text: "", findings };
  }
  const diff = paintedDiff(plan.changes, painter(cli.stdout, cli.env));
  return { exit, json, text: `${diff}${diff && "\n"}${summary(plan, "Would write")}`, findings };
}

function describe({ moves, charts, changes, carried, skipped }: Plan): object {
  return {
    moves: moves.map(({ upstream, from, release, pinnedBy }) => ({
      upstream,
      from: from ? formatVersion(from) : null,
      to: release.tag,
      pinnedBy,
    })),
    charts,
    skipped: skipped?.length ? skipped : undefined,
    carried: carried?.length ? carried : undefined,
    files: changes.map(({ path, before, after }) => ({
      path,
      status: before ? (after ? "changed" : "removed") : "added",
    })),
  };
}

function summary({ moves, charts, changes, carried = [] }: Plan, verb: string): string {
  if (changes.length === 0) return "Nothing to change.\n";
  const lines = [
    ...moves.map(
      ({ upstream, from, release, pinnedBy }) =>
        `${upstream}: ${from ? formatVersion(from) : "none"} → ${release.tag}${pinnedBy ? ` (pinned by ${pinnedBy})` : ""}`,
    ),
    ...charts.map(({ path, from, to }) => `chart ${path}: ${from} → ${to}`),
    ...carried.map(
      ({ file, kind, added, removed }) =>
        `kept local change: ${file} (${kind}${added + removed > 0 ? `, +${added} -${removed}` : ""})`,
    ),
    `${verb} ${changes.length} ${changes.length === 1 ? "file" : "files"}.`,
  ];
  return printable(`${lines.join("\n")}\n`);
}
