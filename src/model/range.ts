import Range from "semver/classes/range.js";
import validRange from "semver/ranges/valid.js";
import type { Version } from "./version.ts";

const PRERELEASE_BOUND = /\d-[0-9A-Za-z]/;

interface Group {
  admits: Range;
  excludes: Range[];
  prereleases: boolean;
}

/** A version range, read as Helm reads it. node-semver differs in syntax and on prereleases. */
export class VersionRange {
  private constructor(
    readonly text: string,
    private readonly groups: Group[],
  ) {}

  static parse(text: string): VersionRange | undefined {
    const groups = text.split("||").map(parseGroup);
    return groups.every((group) => group !== undefined)
      ? new VersionRange(text, groups)
      : undefined;
  }

  get namesPrerelease(): boolean {
    return this.groups.some((group) => group.prereleases);
  }

  admits({ numbers, prerelease }: Version): boolean {
    const [major, minor = 0, patch = 0] = numbers;
    if (major === undefined) return false;
    const text = `${major}.${minor}.${patch}${prerelease.replace(/^-?(?=.)/, "-")}`;
    return this.groups.some(
      ({ admits, excludes, prereleases }) =>
        (prereleases || !prerelease) &&
        admits.test(text) &&
        !excludes.some((range) => range.test(text)),
    );
  }
}

function parseGroup(text: string): Group | undefined {
  const terms = text
    .replaceAll(",", " ")
    .replace(/(=>|=<|~>)/g, (operator) => ({ "=>": ">=", "=<": "<=" })[operator] ?? "~")
    .replace(/([<>=~^])\s+/g, "$1")
    .trim()
    .split(/\s+/)
    .map((term) => (/^~v?0\.0\.0$/.test(term) ? ">=0.0.0" : term));
  const excluded = terms.filter((term) => term.startsWith("!=")).map((term) => term.slice(2));
  const admitted = terms.filter((term) => !term.startsWith("!=")).join(" ");
  if (text.trim() === "" || [admitted, ...excluded].some((part) => validRange(part) === null)) {
    return undefined;
  }
  const prereleases = PRERELEASE_BOUND.test(text.replace(/\+\S*/g, ""));
  const range = (part: string): Range => new Range(part, { includePrerelease: prereleases });
  return { admits: range(admitted), excludes: excluded.map(range), prereleases };
}

/**
 * The range in the same style around another version: `8.3.*` becomes `8.4.*`, and `~1.2.3`
 * becomes `~1.3.0`. A range with several bounds has no such twin.
 */
export function restyleRange(range: string, version: Version): string | undefined {
  const [, operator, core] =
    /^((?:[~^=]|~>)?\s*v?)(\d+(?:\.(?:\d+|[xX*])){0,2})(?:-[\w.-]+)?(?:\+[\w.-]+)?$/.exec(range) ??
    [];
  if (operator === undefined || core === undefined) return undefined;
  const parts = core
    .split(".")
    .map((part, at) => (/\d/.test(part) ? (version.numbers[at] ?? 0) : part));
  const anyPrerelease = range.endsWith("-0") ? "-0" : "";
  return operator + parts.join(".") + (version.prerelease || anyPrerelease);
}
