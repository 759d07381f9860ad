import { Refusal } from "../model/finding.ts";
import { restyleRange, VersionRange } from "../model/range.ts";
import { highest, parseSemver, type Version } from "../model/version.ts";
import { comparable } from "./chart-version.ts";
import type { Dependency } from "./dependencies.ts";
import { fits } from "./lock.ts";

const EXACT = /^(=?\s*)(v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)$/;
/** Most pins, which need not be parsed as ranges. */
const PLAIN = /^(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}$/;
const BETWEEN = /^(>=\s*v?)(\d+)\.(\d+)\.\d+(-0)?([\s,]+<\s*v?)(\d+)\.(\d+)\.0(-0)?$/;

/** The one version that a pin names. To Helm, `1.2` is a range. */
export function exactVersion(pin: string): string | undefined {
  return EXACT.exec(pin)?.[2];
}

/** Where a range starts: `8.3.*` at 8.3.0. Of several alternatives, the highest counts. */
export function rangeStart(range: string): Version | undefined {
  const starts = range.split("||").flatMap((group) => {
    const [, major, minor = 0, patch = 0, prerelease = ""] =
      /(?:^|[>~^]=?|[\s,]=)\s*=?v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(-(?!0\b)[\w.-]+)?/.exec(group) ??
      [];
    return (major && parseSemver(`${major}.${minor}.${patch}${prerelease}`)) || [];
  });
  return highest(starts);
}

/** The pin that takes the version `to`: that very one, or the range, in its style if it must move. */
export function movedPin({ name, version: pin, node }: Dependency, to: string): string {
  const [, operator] = EXACT.exec(pin) ?? [];
  if (operator !== undefined) return operator + to;
  if (fits(to, pin)) return pin;
  const next = comparable(to);
  const moved = next && (restyleRange(pin, next) ?? shiftBounds(pin, next));
  if (moved && fits(to, moved)) return moved;
  const reason = `the range ${pin} for ${name} leaves out its new version ${to}; widen the range.`;
  throw new Refusal("range-excludes", reason, { file: node.file.path, line: node.line });
}

export function isPin(text: string): boolean {
  return text === "" || PLAIN.test(text) || VersionRange.parse(text) !== undefined;
}

/** `>=1.2.0 <2.0.0` spells out one major version, and `>=1.2.0 <1.3.0` one minor. */
function shiftBounds(range: string, { numbers, prerelease }: Version): string | undefined {
  const [, from, a, b, low = "", below, c, d, high = ""] = BETWEEN.exec(range) ?? [];
  const [major = 0, minor = 0, patch = 0] = numbers;
  const start = `${from}${major}.${minor}.${patch}${prerelease || low}${below}`;
  if (Number(c) === Number(a) + 1 && d === "0") return `${start}${major + 1}.0.0${high}`;
  if (c === a && Number(d) === Number(b) + 1) return `${start}${major}.${minor + 1}.0${high}`;
  return undefined;
}
