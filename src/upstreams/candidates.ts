import type { VersionRange } from "../model/range.ts";
import type { Release } from "../model/release.ts";
import { family, highest, type Version } from "../model/version.ts";

/** From here up, a first number is a date or a build number. */
const DATE_LIKE = 1000;

interface Wishes {
  held: readonly Version[];
  range: VersionRange | undefined;
  /** Registries mix floating tags (`3.1`) and variants in with their releases. */
  isRegistry: boolean;
}

/** The releases that a repository could move to without being told, oldest first. */
export function candidates(releases: readonly Release[], wishes: Wishes): Release[] {
  const { held, range, isRegistry } = wishes;
  const model = highest(held.filter(({ numbers }) => numbers.length > 0));
  const ordered = releases.filter(({ version }) => version.numbers.length > 0);
  const isDated = ({ numbers }: Version): boolean => (numbers[0] ?? 0) >= DATE_LIKE;
  const buildOf = ({ build }: Version): string => family(build.replace(/^[+_]up.*/, ""));
  const likenesses: ((version: Version) => boolean)[] = [
    (version) => isDated(version) === (model ? isDated(model) : false),
    (version) => version.numbers.length > 1 === (model?.numbers.length !== 1),
    (version) => !isRegistry || version.numbers.length === (model?.numbers.length ?? 3),
    (version) => buildOf(version) === (model ? buildOf(model) : ""),
  ];
  // Each likeness narrows the list only if some release has it.
  const alike = likenesses.reduce((left, isAlike) => {
    const kept = left.filter(({ version }) => isAlike(version));
    return kept.length > 0 ? kept : left;
  }, ordered);
  return withHeldVariants(alike, held).filter(({ version, prerelease }) => {
    if ((prerelease || version.prerelease) && !range?.namesPrerelease) return false;
    return range?.admits(version) ?? true;
  });
}

/** One release per version, and only of versions that came out in every variant that is held. */
function withHeldVariants(releases: readonly Release[], held: readonly Version[]): Release[] {
  const published = new Set(releases.map(({ version }) => version.variant));
  const wanted = [...new Set(held.map(({ variant }) => variant))]
    .filter((variant) => published.has(variant))
    .sort();
  const id = ({ core, prerelease, build }: Version, variant: string): string =>
    core + prerelease + variant + build;
  const ids = new Set(releases.map(({ version }) => id(version, version.variant)));
  return releases.filter(
    ({ version }) =>
      version.variant === (wanted[0] ?? "") &&
      wanted.every((variant) => ids.has(id(version, variant))),
  );
}
