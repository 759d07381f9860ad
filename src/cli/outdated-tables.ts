import { groupBy } from "../model/group-by.ts";
import type { Level } from "../model/version.ts";
import type { ListedReference, Outlook } from "../plan/outlook.ts";
import type { Environment } from "../plan/promotion/environments.ts";
import { placeKey } from "../targets/target.ts";
import { type Colour, columns, type Paint, printable } from "./context.ts";

export interface OutdatedRow {
  name: string;
  held: string | null;
  latest: string | null;
  update: Level | null;
  higher: Outlook["higher"];
  error: string | undefined;
  isLookedUp: boolean;
}

const COLOURS: Record<Level, Colour> = { patch: "green", minor: "cyan", major: "yellow" };

export function upstreamTable(rows: readonly OutdatedRow[], paint: Paint): string {
  if (rows.length === 0) return "No upstream is followed.\n";
  const status = ({ error, update, latest, higher, isLookedUp }: OutdatedRow): string => {
    const left = higher && printable(`${higher.tag} is not taken: ${higher.reason}`);
    if (error) return paint("red", "failed");
    if (update) return paint(COLOURS[update], update) + (left ? paint("dim", ` (${left})`) : "");
    if (!isLookedUp) return paint("dim", "not looked up");
    return left || paint("dim", latest ? "up to date" : "no release fits");
  };
  const [heading = "", ...lines] = columns([
    ["Upstream", "Held", "Latest", "Update"],
    ...rows.map((row) => [...[row.name, row.held, row.latest].map(cell), status(row)]),
  ]);
  const behind = rows.filter(({ update }) => update).length;
  const failed = rows.filter(({ error }) => error).length;
  const total = `${behind} of ${rows.length} can be updated${failed > 0 ? `; ${failed} failed` : ""}.\n`;
  return [paint("bold", heading), ...lines, "", total].join("\n");
}

export function environmentTable(environments: readonly Environment[], paint: Paint): string {
  if (environments.length === 0) return "";
  const [heading = "", ...lines] = columns([
    ["Source", "Environment", "Held", "Promotion"],
    ...environments.map(({ source, paths, held, status = "comes first" }, at) =>
      [
        environments[at - 1]?.source === source ? "" : source,
        paths.join(", "),
        held.join(", "),
        status.replaceAll("`", ""),
      ].map(cell),
    ),
  ]);
  return ["", paint("bold", heading), ...lines, ""].join("\n");
}

/** What is not followed, under each reason once, and how much is left alone on purpose. */
export function notFollowed(references: readonly ListedReference[], paint: Paint): string {
  const skipped = references.filter(({ state }) => state === "unfollowed");
  const ignored = references.filter(({ state }) => state === "ignored").length;
  const lines = [...groupBy(skipped, ({ reason }) => reason)].flatMap(([reason, own]) => [
    "",
    paint("yellow", `Not followed: ${cell(reason)}.`),
    ...columns(own.map((one) => [placeKey(one), one.source, one.held].map(cell))).map(
      (line) => `  ${line}`,
    ),
  ]);
  if (ignored > 0)
    lines.push(
      "",
      `Left alone on purpose: ${ignored}. \`chartwright outdated --offline\` lists every reference.`,
    );
  return lines.map((line) => `${line}\n`).join("");
}

export function referenceTable(references: readonly ListedReference[], paint: Paint): string {
  if (references.length === 0) return "No reference was found.\n";
  const state = ({ state, reason, upstream }: ListedReference): string =>
    upstream
      ? `followed as ${upstream}`
      : paint(state === "ignored" ? "dim" : "yellow", `${state}: ${cell(reason)}`);
  const [heading = "", ...lines] = columns([
    ["Reference", "Source", "Held", "State"],
    ...references.map((one) => [...[placeKey(one), one.source, one.held].map(cell), state(one)]),
  ]);
  const followed = references.filter(({ upstream }) => upstream).length;
  return [
    paint("bold", heading),
    ...lines,
    "",
    `${followed} of ${references.length} are followed. None was looked up.\n`,
  ].join("\n");
}

function cell(text: string | null | undefined): string {
  return printable(text ?? "-").replaceAll("\n", " ");
}
