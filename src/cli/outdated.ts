import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { distinct, type Finding, finding, findingOf, isError } from "../model/finding.ts";
import type { FileTree } from "../model/tree.ts";
import { formatVersion, type Level, levelBetween, lowest } from "../model/version.ts";
import { choose, moves } from "../plan/choose.ts";
import { type Followed, Survey } from "../plan/context.ts";
import {
  type Colour,
  EXIT,
  type Outcome,
  type Paint,
  painter,
  printable,
  type Terminal,
} from "./context.ts";
import { openOutside, openTree } from "./workspace.ts";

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

export async function outdated(terminal: Terminal): Promise<Outcome> {
  const tree = openTree(terminal);
  const outside = await openOutside(terminal);
  const { config, notes } = await configOf(tree);
  const survey = new Survey(tree, config, outside);
  const progress = showProgress(terminal, survey.followed.size);
  const rows = await Promise.all(
    [...survey.followed.values()].map((followed) => rowOf(survey, followed).finally(progress.step)),
  ).finally(progress.clear);
  const findings = distinct([...rows.flatMap(({ failure }) => failure ?? []), ...notes]);
  return {
    exit: findings.some(isError) ? EXIT.failed : EXIT.done,
    json: { upstreams: rows.map(({ failure, ...row }) => ({ ...row, error: failure?.message })) },
    text: table(rows, painter(terminal.stdout, terminal.env)),
    findings,
  };
}

async function configOf(tree: FileTree): Promise<{ config: Config; notes: Finding[] }> {
  const written = await loadConfig(tree);
  if (written) return { config: written, notes: [] };
  const { proposeConfig } = await import("../discover/discover.ts");
  const { config, doubts, unread } = await proposeConfig(tree);
  const left = doubts.length > 0 ? `, and say why it leaves out ${doubts.length} more` : "";
  const message = `There is no config; \`chartwright init\` would write one for what is shown${left}.`;
  return { config, notes: [...unread, finding("no-config", "note", message)] };
}

async function rowOf(survey: Survey, followed: Followed): Promise<Row> {
  const { name } = followed;
  const row: Row = { name, held: null, latest: null, update: null };
  try {
    const held = lowest(await followed.held());
    row.held = held ? formatVersion(held) : null;
    const choice = (await choose(survey, [{ name }])).find((own) => own.followed === followed);
    // At its pin, an upstream has nothing newer to take.
    if (!choice) return { ...row, latest: followed.config.pinnedBy ? row.held : null };
    const update = (await moves(choice)) ? levelBetween(held, choice.release.version) : null;
    return { ...row, latest: choice.release.tag, update };
  } catch (error) {
    return { ...row, failure: findingOf(error) };
  }
}

function showProgress({ stderr, env }: Terminal, total: number): { step(): void; clear(): void } {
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
