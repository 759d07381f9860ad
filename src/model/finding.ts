import { FileError } from "../text/file-error.ts";
import { shorten } from "../text/lines.ts";
import { hasTrait, type RuleName } from "./rule-names.ts";

export type Severity = "error" | "warning" | "note";

export interface Finding {
  rule: RuleName;
  severity: Severity;
  message: string;
  file?: string;
  line?: number;
  resource?: string;
  detail?: string;
}

export type Place = Pick<Finding, "file" | "line" | "resource" | "detail">;

export const MAX_MESSAGE = 600;

export function finding(
  rule: RuleName,
  severity: Severity,
  message: string,
  place: Place = {},
): Finding {
  const where = place.file && `${place.file}${place.line ? `:${place.line}` : ""}: `;
  return { rule, severity, message: shorten((where ?? "") + message, MAX_MESSAGE), ...place };
}

/** Work that cannot be done safely, for a cause that the user can see and mend. */
export class Refusal extends Error {
  readonly finding: Finding;

  constructor(
    readonly rule: RuleName,
    readonly reason: string,
    readonly place: Place = {},
  ) {
    const found = finding(rule, "error", reason, place);
    super(found.message);
    this.finding = found;
  }
}

/** The finding for an expected failure. Any other error is a fault of ours, and is thrown on. */
export function findingOf(error: unknown, fallback: Place = {}): Finding {
  if (error instanceof Refusal) {
    return finding(error.rule, "error", error.reason, error.place.file ? error.place : fallback);
  }
  if (!(error instanceof FileError)) throw error;
  return finding("file-invalid", "error", error.message, { file: error.file, line: error.line });
}

export function isError({ severity }: Finding): boolean {
  return severity === "error";
}

export function needsPerson({ rule }: Finding): boolean {
  return hasTrait(rule, "needsPerson");
}

export function isWaiting({ rule }: Finding): boolean {
  return hasTrait(rule, "waits");
}

export function distinct(findings: readonly Finding[]): Finding[] {
  return [...new Map(findings.map((found) => [`${found.rule} ${found.message}`, found])).values()];
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Nothing, where a file's own fault stops the reading. */
export async function ifReadable<Value>(read: () => Promise<Value>): Promise<Value | undefined> {
  try {
    return await read();
  } catch (error) {
    findingOf(error);
    return undefined;
  }
}

/** For a look-up that may fail at no cost. Any other error is a fault of ours, and is thrown on. */
export function unlessRefused(error: unknown): undefined {
  findingOf(error);
  return undefined;
}
