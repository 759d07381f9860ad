import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { distinct, type Finding, finding, findingOf, isError } from "../model/finding.ts";
import type { FileTree } from "../model/tree.ts";
import { formatVersion, type Level, levelBetween, lowest } from "../model/version.ts";
import { choose, wouldMove } from "../plan/choose.ts";
import { PlanContext } from "../plan/context.ts";
import type { FollowedUpstream } from "../plan/followed.ts";
import {
  type CliContext,
  type Colour,
  type CommandResult,
  EXIT,
  type Paint,
  painter,
  printable,
} from "./context.ts";
import { openTree, openUpstreams } from "./workspace.ts";

interface Row {
  name: string;
  /** The lowest version that a target holds. */
  held: string | null;
  /** The release that `bump NAME` would take. */
  latest: string | null;
  /** How far that would move it, if at all. */
  update: Level | null;
  failure?: Finding;
}

export async function outdated(cli: CliContext): Promise<CommandResult> {
  const tree = openTree(cli);
  const upstreamClient = await openUpstreams(cli);
  const { config, notes } = await configOf(tree);
  const context = new PlanContext(tree, config, upstreamClient);
  const progress = showProgress(cli, context.followed.size);
  const rows = await Promise.all(
    [...context.followed.values()].map((followed) =>
      rowOf(context, followed).finally(progress.step),
    ),
  ).finally(progress.clear);
  const findings = distinct([...rows.flatMap(({ failure }) => failure ?? []), ...notes]);
  return {
    exit: findings.some(isError) ? EXIT.failed : EXIT.done,
    json: { upstreams: rows.map(({ failure, ...row }) => ({ ...row, error: failure?.message })) },
    text: table(rows, painter(cli.stdout, cli.env)),
    findings,
  };
}

async function configOf(tree: FileTree): Promise<{ config: Config; notes: Finding[] }> {
  const written = await loadConfig(tree);
  if (written) return { config: written, notes: [] };
  const { discoverConfig } = await import("../discover/discover.ts");
  const { config, skipReasons, unread } = await discoverConfig(tree);
  const left =
    skipReasons.length > 0 ? `, and say why it leaves out ${skipReasons.length} more` : "";
  const message = `There is no config; \`chartwright init\` would write one for what is shown${left}.`;
  return { config, notes: [...unread, finding("no-config", "note", message)] };
}

async function rowOf(context: PlanContext, followed: FollowedUpstream): Promise<Row> {
  const { name } = followed;
  const row: Row = { name, held: null, latest: null, update: null };
  try {
    const held = lowest(await followed.held());
    row.held = held ? formatVersion(held) : null;
    const choice = (await choose(context, [{ name }])).find((own) => own.followed === followed);
    // At its pin, an upstream has nothing newer to take.
    if (!choice) return { ...row, latest: followed.config.pinnedBy ? row.held : null };
    const update = (await wouldMove(choice)) ? levelBetween(held, choice.release.version) : null;
    return { ...row, latest: choice.release.tag, update };
  } catch (error) {
    return { ...row, failure: findingOf(error) };
  }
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

const COLOURS: Record<Level, Colour> = { patch: "green", minor: "cyan", major: "yellow" };

function table(rows: readonly Row[], paint: Paint): string {
  if (rows.length === 0) return "No upstream is followed.\n";
  const status = ({ failure, update, latest }: Row): string => {
    if (failure) return paint("red", "failed");
    return update
      ? paint(COLOURS[update], update)
      : paint("dim", latest ? "up to date" : "no release fits");
  };
  const heading = ["Upstream", "Held", "Latest"];
  const cellsOf = ({ name, held, latest }: Row): string[] =>
    [name, held, latest].map((cell) => printable(cell ?? "-"));
  const widths = rows.map(cellsOf).reduce(
    (most, cells) => most.map((width, index) => Math.max(width, cells[index]?.length ?? 0)),
    heading.map(({ length }) => length),
  );
  const padded = (cells: string[]): string =>
    cells.map((cell, index) => cell.padEnd((widths[index] ?? 0) + 2)).join("");
  const behind = rows.filter(({ update }) => update).length;
  const failed = rows.filter(({ failure }) => failure).length;
  return [
    paint("bold", `${padded(heading)}Update`),
    ...rows.map((row) => padded(cellsOf(row)) + status(row)),
    "",
    `${behind} of ${rows.length} can be updated${failed > 0 ? `; ${failed} failed` : ""}.\n`,
  ].join("\n");
}
