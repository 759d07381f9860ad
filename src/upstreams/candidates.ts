import { groupBy } from "../model/group-by.ts";
import { perObject } from "../model/memo.ts";
import type { Release } from "../model/release.ts";
import {
  compareNaturally,
  compareVersions,
  family,
  isDated,
  suffixOf,
  type Version,
  wordOf,
} from "../model/version.ts";
import type { Versioning } from "../model/versioning.ts";

const knownSuccessors = perObject(
  (_releases: readonly Release[]) => new WeakMap<Version, Release[]>(),
);

/** The releases that may take the place of `held`, oldest first, in one spelling each. */
export function successors(
  releases: readonly Release[],
  held: Version,
  versioning: Versioning,
): readonly Release[] {
  const known = knownSuccessors(releases);
  const found = known.get(held) ?? findSuccessors(releases, held, versioning);
  known.set(held, found);
  return found;
}

function findSuccessors(
  releases: readonly Release[],
  held: Version,
  { mayFollow }: Versioning,
): Release[] {
  const alike = releases.filter(({ version }) => mayFollow(held, version));
  const fitting =
    held.numbers.length === 4 ? withShortened(releases, alike, held, mayFollow) : alike;
  const keyOf = ({ version }: Release): string => versionKey(version);
  if (new Set(fitting.map(keyOf)).size === fitting.length) return fitting;
  return [...groupBy(fitting, keyOf).values()].flatMap((group) =>
    group.length === 1 ? group : closest(onOneBase(group, held), held),
  );
}

/** `17.0.9` follows `17.0.8.1`, unless it only floats to some `17.0.9.1`. */
function withShortened(
  releases: readonly Release[],
  longer: readonly Release[],
  held: Version,
  mayFollow: Versioning["mayFollow"],
): Release[] {
  const alike = new Set(longer);
  const floating = new Set(longer.map(({ version }) => version.numbers.slice(0, 3).join(".")));
  const short = withThreeNumbers(held);
  return releases.filter(
    (release) =>
      alike.has(release) ||
      (mayFollow(short, release.version) && !floating.has(release.version.numbers.join("."))),
  );
}

export function withThreeNumbers(version: Version): Version {
  const { core, numbers } = version;
  if (numbers.length !== 4) return version;
  return { ...version, core: core.replace(/\.\d+$/, ""), numbers: numbers.slice(0, 3) };
}

/** Equal for all tags of one version. */
export const versionKey = perObject(
  ({ numbers, prerelease }: Version): string => numbers.join(".") + prerelease,
);

/** Whether a registry's tag such as `8.7` stands for `version`, as it does for `8.7.2`. */
export function standsFor(tag: Version, version: Version): boolean {
  return (
    tag.prerelease === version.prerelease &&
    tag.numbers.every((number, at) => number === version.numbers[at])
  );
}

export function hasV({ prefix }: Version): boolean {
  return /v$/i.test(prefix);
}

function onOneBase(releases: readonly Release[], held: Version): Release[] {
  const byBase = groupBy(releases, ({ version }) => suffixOf(version).base);
  const highestBase = [...byBase.keys()].sort(compareNaturally).at(-1) ?? "";
  return byBase.get(suffixOf(held).base) ?? byBase.get(highestBase) ?? [];
}

/** Of tags that differ only by a `v` or a commit id, the one most like the held, or the latest. */
function closest(releases: readonly Release[], held: Version): Release[] {
  const likeness = ({ version }: Release): number =>
    2 * +(version.variant + version.build === held.variant + held.build) +
    +(hasV(version) === hasV(held));
  const time = ({ publishedAt }: Release): number => Date.parse(publishedAt ?? "") || 0;
  return releases
    .toSorted(
      (a, b) =>
        compareVersions(a.version, b.version) || likeness(a) - likeness(b) || time(a) - time(b),
    )
    .filter(
      ({ version }, at, all) =>
        compareVersions(version, all[at + 1]?.version ?? version) !== 0 || at === all.length - 1,
    );
}

/** The tags of the most exact shape that is held, of the versions that came out in every shape. */
export function inEveryShape(
  releases: readonly Release[],
  shapes: readonly Version[],
  versioning: Versioning,
): readonly Release[] {
  const exactness = (version: Version): number =>
    suffixOf(version).counters.length + version.numbers.length * 10;
  const [first = [], ...others] = [...new Set(shapes)]
    .sort(
      (a, b) =>
        exactness(b) - exactness(a) ||
        a.variant.length - b.variant.length ||
        versioning.compare(b, a),
    )
    .map((held) => successors(releases, held, versioning));
  if (others.length === 0) return first;
  const keys = others.map((list) => new Set(list.map(({ version }) => versionKey(version))));
  return first.filter(({ version }) =>
    keys.every((listed) =>
      version.numbers.some((_, at) =>
        listed.has(versionKey({ ...version, numbers: version.numbers.slice(0, at + 1) })),
      ),
    ),
  );
}

/** Where nothing that is held has a shape of the upstream's: the plain releases most like `model`. */
export function plainReleases(
  releases: readonly Release[],
  model: Version | undefined,
  isRegistry: boolean,
): Release[] {
  const buildOf = ({ build }: Version): string => family(build.replace(/^[+_]up.*/, ""));
  const likenesses: ((version: Version) => boolean)[] = [
    (version) => isDated(version) === (model ? isDated(model) : false),
    (version) => wordOf(version) === (model ? wordOf(model) : ""),
    (version) => version.numbers.length > 1 === (model?.numbers.length !== 1),
    (version) => !isRegistry || version.numbers.length === (model?.numbers.length ?? 3),
    (version) => buildOf(version) === (model ? buildOf(model) : ""),
  ];
  // Each likeness narrows the list only if some release has it.
  return likenesses
    .reduce(
      (left, isAlike) => {
        const kept = left.filter(({ version }) => isAlike(version));
        return kept.length > 0 ? kept : left;
      },
      releases.filter(({ version }) => version.numbers.length > 0),
    )
    .filter(({ version }) => !version.variant);
}

/** A held `2.0.0-beta.2` goes on to `2.0.0-beta.3` and `2.0.0-rc.1`, but not to a nightly. */
export function continuesPrerelease(held: Version, next: Version): boolean {
  const isSameStage = family(held.prerelease) === family(next.prerelease);
  return (
    !!held.prerelease &&
    !!next.prerelease &&
    held.numbers.join() === next.numbers.join() &&
    (isSameStage || /^-?(beta|rc)/i.test(next.prerelease))
  );
}
