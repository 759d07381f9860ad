import { escapeRegExp } from "../text/pattern.ts";
import { readSuffix, type TagSuffix } from "./tag-suffix.ts";

/** A version as someone spelled it: `v` `1.2.3` `-rc.1` `-alpine` `+up4.5.6`. */
export interface Version {
  /** What stands before the first number: `v`, or the start of a tag pattern. */
  prefix: string;
  /** The numbers as they are written, with the word before a date: `RELEASE.2025-03-12`. */
  core: string;
  /** Empty for a commit id, which has no order. */
  numbers: number[];
  prerelease: string;
  variant: string;
  build: string;
  /** What a tag pattern puts after the version. */
  suffix: string;
}

export type Level = "patch" | "minor" | "major";

/** From here up, a first number is a date or a build number. */
const DATE_LIKE = 1000;

const CORE = String.raw`\d{1,14}(?:\.\d{1,14}){0,3}`;
const [YEAR, MONTH, DAY] = [String.raw`(?:19|20)\d\d`, "(?:0[1-9]|1[0-2])", String.raw`[0-3]\d`];
const TIME = String.raw`\d\d(?:[-.]?\d\d){1,2}Z?`;
const DATE = `${YEAR}-(?:${MONTH}|[1-9])-[0-3]?\\d(?:[T_.-]${TIME})?|${YEAR}${MONTH}${DAY}T${TIME}`;
const NAMED_DATE = String.raw`(?!sha-)[A-Za-z]+[._-](?:${DATE}|(?=${YEAR}\.?${MONTH}\.?${DAY})${CORE})`;
const STAGE = "alpha beta rc pre preview dev snapshot next nightly canary milestone"
  .split(" ")
  .flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)])
  .concat("(?:M|CR)(?=\\d)", "(?:ea|test)(?=\\.\\d)")
  .join("|");
const STAGED = String.raw`-?(?:${STAGE})(?![a-zA-Z])(?:[.-]?\d+)?`;
const PRERELEASE = String.raw`(?:${STAGED}|-[a-z]+\.\d+|-\d+)(?:\.\d+)*`;
// In running text, a version often ends a file's name.
const WORD = String.raw`(?!(?<=\.)(?:tar|tgz|gz|xz|zip|ya?ml|json|txt|jar|rpm|deb|exe)\b)[0-9A-Za-z]+`;
const WORDS = `${WORD}(?:[._-](?!(?<=_)up)${WORD})*`;
const BUILD = String.raw`(?:\+|_(?=up))${WORD}(?:[.-]${WORD})*`;
const SEMVER = new RegExp(`^([vV]?)(${CORE})(${PRERELEASE})?(-${WORDS})?(${BUILD})?$`);
const TAG = new RegExp(
  [
    `^([vV]?)(${DATE}|${NAMED_DATE}|${CORE})`,
    // With no number, `-dev` is an image that has a shell and tools.
    String.raw`((?!-dev(?![.-]?\d+\b))${STAGED}(?:\.\d+)*|(?<=\.\d+)[ab]\d{1,3}(?![0-9A-Za-z]))?`,
    String.raw`((?:-|(?<=\..*)\.(?![\dxX]\b|\d)|(?<=\.\d+)(?=[pr]\d))${WORDS})?`,
    `([+_]${WORD}(?:[._-]${WORD})*)?$`,
  ].join(""),
);
const UNFINISHED = new RegExp(`(?<![A-Za-z])(?:${STAGE})(?![A-Za-z])`);
const COMMIT = /^(?:sha-)?[0-9a-f]{7,40}$/;
const UP = /^[+_]up/;

/** Finds a version in running text. */
export const VERSION_IN_TEXT = String.raw`(?<![\d.]\.|\d)[vV]?${CORE}(?:${PRERELEASE})?(?:-${WORDS})?(?:${BUILD})?(?![0-9A-Za-z]|\.[\dx*]\b|\.\d)`;

/** Reads a tag, in which `-12` counts rebuilds and only a word such as `rc` marks a prerelease. */
export function parseVersion(text: string): Version | undefined {
  return parseBy(TAG, text);
}

/** Reads a chart's version, in which `-12` and `-acme.1` are prereleases. */
export function parseSemver(text: string): Version | undefined {
  return parseBy(SEMVER, text);
}

function parseBy(form: RegExp, text: string): Version | undefined {
  const [, prefix = "", core, prerelease = "", variant = "", build = ""] = form.exec(text) ?? [];
  if (!core && !COMMIT.test(text)) return undefined;
  const numbers = core?.match(/\d+/g)?.map(Number) ?? [];
  return { prefix, core: core ?? text, numbers, prerelease, variant, build, suffix: "" };
}

/** Reads a tag by a pattern such as `owl-{{version}}`. */
export function parseTag(tag: string, pattern?: string, parse = parseVersion): Version | undefined {
  if (pattern === undefined) return parse(tag);
  const [before, after] = aroundVersion(pattern);
  if (!tag.startsWith(before) || !tag.endsWith(after)) return undefined;
  const version = parse(tag.slice(before.length, tag.length - after.length));
  return version && { ...version, prefix: before + version.prefix, suffix: after };
}

export function tagInText(pattern = "{{version}}"): string {
  const [before, after] = aroundVersion(pattern).map(escapeRegExp);
  return `${before}${VERSION_IN_TEXT}${after}|${VERSION_IN_TEXT}|(?=${NAMED_DATE})[A-Za-z]+[._-]${VERSION_IN_TEXT}`;
}

function aroundVersion(pattern: string): [string, string] {
  const [before = "", after = ""] = pattern.split(/\{\{\s*version\s*\}\}/);
  return [before, after];
}

export function formatVersion(version: Version): string {
  const { prefix, core, prerelease, variant, build, suffix } = version;
  return prefix + core + prerelease + variant + build + suffix;
}

/** What `{{version}}` stands for: no `v`, and `+` before the build. */
export function bareVersion(version: Version): string {
  return formatVersion({
    ...version,
    prefix: "",
    suffix: "",
    build: version.build.replace(/^_/, "+"),
  });
}

/** What is left of a variant or build without its numbers: `-alpine3.21` is an `-alpine`. */
export function family(part: string): string {
  return part.replace(/[\d._+]/g, "");
}

export function isDated({ numbers }: Version): boolean {
  return (numbers[0] ?? 0) >= DATE_LIKE;
}

/** The `RELEASE.` of `RELEASE.2025-03-12`. */
export function wordOf({ core, numbers }: Version): string {
  return numbers.length > 0 ? core.replace(/\d.*/, "") : "";
}

/** A prerelease, or a variant such as `-alpine-rc1` or `-dev` that may be one. */
export function mayBePrerelease({ core, prerelease, variant, build }: Version): boolean {
  return !!prerelease || UNFINISHED.test(core + variant + build);
}

/** A build that is a `+up` version is no part of it. */
export function suffixOf({ variant, build }: Version): TagSuffix {
  return readSuffix(variant, UP.test(build) ? "" : build);
}

/**
 * A tag's words, punctuation and count of numbers. Only a tag of the same shape succeeds it. A `v`,
 * a prerelease and the values of counters, commit ids and base systems are no part of it.
 */
export function shapeOf(version: Version): string {
  if (version.numbers.length === 0) return "{commit}";
  const first = String(version.numbers[0]);
  // A day, a time and a commit id of digits alone are all long numbers.
  const long = /^(19|20)\d\d[01]/.test(first) ? `{date${first.length}}` : "{long}";
  const kind = first.length > 6 ? long : isDated(version) ? "{date}" : "";
  return kind + version.core.replace(/\d+/g, "#") + suffixOf(version).shape;
}

/** Orders as SemVer does, then by `+up` version, then by rebuild. Variants are equal. */
export function compareVersions(a: Version, b: Version): number {
  if (a === b) return 0;
  return (
    compareWithoutSuffix(a, b) ||
    compareUp(a.build, b.build) ||
    compareCounters(suffixOf(a).counters, suffixOf(b).counters)
  );
}

export function compareWithoutSuffix(a: Version, b: Version): number {
  if (a.numbers.length === 0 || b.numbers.length === 0) {
    return a.numbers.length - b.numbers.length || compareNaturally(a.core, b.core);
  }
  for (let index = 0; index < Math.max(a.numbers.length, b.numbers.length); index += 1) {
    const difference = (a.numbers[index] ?? 0) - (b.numbers[index] ?? 0);
    if (difference !== 0) return difference;
  }
  if (!a.prerelease !== !b.prerelease) return a.prerelease ? -1 : 1;
  return compareNaturally(a.prerelease, b.prerelease);
}

function compareUp(a: string, b: string): number {
  if (a === b) return 0;
  const [upA, upB] = [a, b].map((build) =>
    UP.test(build) ? parseSemver(build.replace(UP, "")) : undefined,
  );
  return upA && upB ? compareVersions(upA, upB) : +!!upA - +!!upB;
}

function compareCounters(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((counter, index) => counter !== b[index]);
  return at === -1 ? a.length - b.length : (a[at] ?? 0) - (b[at] ?? -1);
}

export function compareNaturally(a: string, b: string): number {
  if (a === b) return 0;
  const [left = [], right = []] = [a, b].map((text) => text.match(/\d+|[A-Za-z]+/g) ?? []);
  for (const [index, x] of left.entries()) {
    const y = right[index];
    if (y === undefined) return 1;
    const difference = Number(x) - Number(y);
    if (x !== y && difference !== 0)
      return Number.isNaN(difference) ? (x < y ? -1 : 1) : difference;
  }
  return left.length - right.length;
}

export function highest(versions: readonly Version[]): Version | undefined {
  return versions.toSorted(compareVersions).at(-1);
}

export function lowest(versions: readonly Version[]): Version | undefined {
  return versions.toSorted(compareVersions)[0];
}

export function levelBetween(from: Version | undefined, to: Version): Level {
  if (!from || from.numbers.length === 0 || to.numbers.length === 0) return "patch";
  if (from.numbers[0] !== to.numbers[0]) return "major";
  return (from.numbers[1] ?? 0) === (to.numbers[1] ?? 0) ? "patch" : "minor";
}

/** The same release, in whichever variant. `-r2` may be how a tag spells `+r2`. */
export function isSameVersion(a: Version | undefined, b: Version | undefined): boolean {
  if (!a || !b) return false;
  return (
    compareVersions(a, b) === 0 ||
    compareVersions({ ...a, variant: "" }, { ...b, variant: "" }) === 0
  );
}
