import { escapeRegExp } from "../text/pattern.ts";

/** A version as someone spelled it: `v` `1.2.3` `-rc.1` `-alpine` `+up4.5.6`. */
export interface Version {
  /** What stands before the first number: `v`, or the start of a tag pattern. */
  prefix: string;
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

const CORE = String.raw`\d{1,14}(?:\.\d{1,14}){0,3}`;
const STAGE = "alpha beta rc pre preview dev snapshot next nightly canary"
  .split(" ")
  .flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)])
  .concat("M(?=\\d)")
  .join("|");
const PRERELEASE = String.raw`(?:-?(?:${STAGE})(?![a-zA-Z])(?:[.-]?\d+)?|-[a-z]+\.\d+|-\d+)(?:\.\d+)*`;
// In running text, a version often ends a file's name.
const WORD = String.raw`(?!(?<=\.)(?:tar|tgz|gz|xz|zip|ya?ml|json|txt|jar|rpm|deb|exe)\b)[0-9A-Za-z]+`;
const VARIANT = `-${WORD}(?:[._-](?!(?<=_)up)${WORD})*`;
const BUILD = String.raw`(?:\+|_(?=up))${WORD}(?:[.-]${WORD})*`;
const VERSION = new RegExp(`^([vV]?)(${CORE})(${PRERELEASE})?(${VARIANT})?(${BUILD})?$`);
const COMMIT = /^(?:sha-)?[0-9a-f]{7,40}$/;

/** Finds a version in running text. */
export const VERSION_IN_TEXT = String.raw`(?<![\d.]\.|\d)[vV]?${CORE}(?:${PRERELEASE})?(?:${VARIANT})?(?:${BUILD})?(?![0-9A-Za-z]|\.[\dx*]\b|\.\d)`;

export function parseVersion(text: string): Version | undefined {
  const [, prefix = "", core, prerelease = "", variant = "", build = ""] = VERSION.exec(text) ?? [];
  if (!core && !COMMIT.test(text)) return undefined;
  const numbers = core ? core.split(".").map(Number) : [];
  return { prefix, core: core ?? text, numbers, prerelease, variant, build, suffix: "" };
}

/** Reads a tag by a pattern such as `owl-{{version}}`. */
export function parseTag(tag: string, pattern?: string): Version | undefined {
  if (pattern === undefined) return parseVersion(tag);
  const [before, after] = aroundVersion(pattern);
  if (!tag.startsWith(before) || !tag.endsWith(after)) return undefined;
  const version = parseVersion(tag.slice(before.length, tag.length - after.length));
  return version && { ...version, prefix: before + version.prefix, suffix: after };
}

export function tagInText(pattern = "{{version}}"): string {
  const [before, after] = aroundVersion(pattern).map(escapeRegExp);
  return `${before}${VERSION_IN_TEXT}${after}|${VERSION_IN_TEXT}`;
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
    build: version.build.replace("_", "+"),
  });
}

/** What is left of a variant or build without its numbers: `-alpine3.21` is an `-alpine`. */
export function family(part: string): string {
  return part.replace(/[\d._+]/g, "");
}

/** Orders as SemVer does, then by build, so that `+up2.10.0` is newer than `+up2.9.0`. */
export function compareVersions(a: Version, b: Version): number {
  if (a.numbers.length === 0 || b.numbers.length === 0) {
    return a.numbers.length - b.numbers.length || compareNaturally(a.core, b.core);
  }
  for (let index = 0; index < 4; index += 1) {
    const difference = (a.numbers[index] ?? 0) - (b.numbers[index] ?? 0);
    if (difference !== 0) return difference;
  }
  if (!a.prerelease !== !b.prerelease) return a.prerelease ? -1 : 1;
  return (
    compareNaturally(a.prerelease, b.prerelease) ||
    (family(a.variant) === family(b.variant) ? compareNaturally(a.variant, b.variant) : 0) ||
    compareBuilds(a.build, b.build)
  );
}

function compareBuilds(a: string, b: string): number {
  const [upA, upB] = [a, b].map((build) => parseVersion(build.replace(/^[+_]up/, "")));
  return upA && upB ? compareVersions(upA, upB) : compareNaturally(a, b);
}

function compareNaturally(a: string, b: string): number {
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

/** The same release, in whichever variant. */
export function isSameVersion(a: Version | undefined, b: Version | undefined): boolean {
  return !!a && !!b && compareVersions({ ...a, variant: "" }, { ...b, variant: "" }) === 0;
}
