import { styleText } from "node:util";
import type { Finding } from "../model/finding.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, needsPerson: 3 } as const;

export class UsageError extends Error {}

export interface Stream {
  write(text: string): unknown;
  isTTY?: boolean;
}

/** The process, as far as a command may touch it. */
export interface ProcessIO {
  cwd: string;
  env: NodeJS.ProcessEnv;
  stdout: Stream;
  stderr: Stream;
}

export interface CliContext extends ProcessIO {
  options: { json?: boolean; mirror?: string };
}

/** What a command came to: `json` for programs, `text` for people, and findings for both. */
export interface CommandResult {
  exit: number;
  json: object;
  text: string;
  findings: Finding[];
}

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold" | "dim";
export type Paint = (colour: Colour, text: string) => string;

export function painter(stream: Stream, env: NodeJS.ProcessEnv): Paint {
  const coloured = env.FORCE_COLOR
    ? !["0", "false"].includes(env.FORCE_COLOR)
    : stream.isTTY && !env.NO_COLOR && env.TERM !== "dumb";
  return (colour, text) => (coloured ? styleText(colour, text, { validateStream: false }) : text);
}

/** Other people's text must not drive the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\t\n]|\r\n|\r$)\p{Cc}/gu, "\uFFFD");
}

export function formatFindings(findings: readonly Finding[], paint: Paint): string {
  const colours = { error: "red", warning: "yellow", note: "cyan" } as const;
  return findings
    .map(({ rule, severity, message, detail }) => {
      const more =
        detail && !message.includes(detail) ? `${printable(detail).replace(/^/gm, "    ")}\n` : "";
      return `${paint(colours[severity], severity)} ${printable(message)} ${paint("dim", `[${rule}]`)}\n${more}`;
    })
    .join("");
}

export function report(
  { json, text, findings }: CommandResult,
  { options, stdout, stderr, env }: CliContext,
): void {
  if (options.json) {
    stdout.write(`${JSON.stringify({ ...json, findings }, null, 2)}\n`);
    return;
  }
  stdout.write(text);
  stderr.write(formatFindings(findings, painter(stderr, env)));
}

/** Rows as lines with their cells aligned. The last cell is not padded, and so may be painted. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [at, { length }] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, length);
  return rows.map((row) =>
    row
      .map((cell, at) => (at === row.length - 1 ? cell : cell.padEnd((widths[at] ?? 0) + 2)))
      .join(""),
  );
}
