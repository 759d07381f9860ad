/** What follows a version in a tag, with the numbers whose meaning is known taken out. */
export interface TagSuffix {
  /** `-debian-{base}-r{counter}`, for `-debian-12-r5`. */
  shape: string;
  counters: number[];
  /** The base system's version, or nothing. */
  base: string;
}

// Digits alone are a commit id only at a short id's length, and if they are no date.
const COMMIT = String.raw`(?<=[._+-](?:g|git|sha)?)(?!20\d{6}\b|\d{10,}\b)[0-9a-f]{7,40}(?![0-9A-Za-z])`;
const BASE = String.raw`(?<=(?<![A-Za-z])(?:alpine|debian|ubuntu|ubi)[._-]?)\d+(?:\.\d+)*`;
const COUNTED = String.raw`r|p|ls|k3s|ce\.|ee\.|(?:build|rancher|hardened|prime)[.-]?`;
const COUNTER = String.raw`(?<=^[-_])\d+(?![0-9A-Za-z]|\.\d)|(?<=(?<![A-Za-z])(?:${COUNTED}))\d+(?![0-9A-Za-z])`;
// In a build, as in `+vmware.2`, every number counts, unless it is inside a word such as `k3s`.
const IN_BUILD = String.raw`\d+(?![0-9A-Za-z])`;
const OF_VARIANT = new RegExp(`(${COMMIT})|(${BASE})|${COUNTER}`, "g");
const OF_BUILD = new RegExp(`(${COMMIT})|(${BASE})|${IN_BUILD}`, "g");

const NO_SUFFIX: TagSuffix = { shape: "", counters: [], base: "" };

export function readSuffix(variant: string, build: string): TagSuffix {
  if (!variant && !build) return NO_SUFFIX;
  const counters: number[] = [];
  let base = "";
  const blank = (number: string, commit?: string, system?: string): string => {
    if (commit) return "{commit}";
    if (system) base += `-${system}`;
    else counters.push(Number(number));
    return system ? system.replace(/\d+/g, "{base}") : "{counter}";
  };
  const shape =
    variant.replace(OF_VARIANT, blank) + build.replace(/^_/, "+").replace(OF_BUILD, blank);
  return { shape, counters, base };
}
