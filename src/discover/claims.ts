import { groupBy } from "../model/group-by.ts";
import { originId } from "../model/origin.ts";
import { foldersAbove } from "../model/tree.ts";
import { isSameVersion, parseVersion } from "../model/version.ts";
import { isPackageTarget } from "../targets/package/target.ts";
import { type Discovery, isFollowed, placeKey } from "../targets/target.ts";
import { targetOf } from "./narrow.ts";
import type { Written } from "./resolution.ts";

const NOT_WRITTEN = "the config does not list it; add `discover: true` to follow all that is found";

/**
 * Sorts what was found into what discovery may follow and the rest, with its reason. A written
 * upstream wins, for its origin and for what it edits; a place that it holds is not repeated.
 */
export function unclaimed(
  found: readonly Discovery[],
  { config, references }: Written,
): { free: Discovery[]; rest: Discovery[] } {
  const places = new Map(
    [...references].flatMap(([name, own]) => own.map((one) => [placeKey(one), name] as const)),
  );
  const origins = new Map(
    [...config.upstreams].map(([name, { origin }]) => [originId(origin), name]),
  );
  const folders = new Map(
    [...config.upstreams].flatMap(([name, { updates }]) =>
      updates.flatMap((target) => {
        const folder = isPackageTarget(target) ? target.packageFolder : target.vendors;
        return folder ? [[folder, name] as const] : [];
      }),
    ),
  );
  const copierOf = ({ file }: Discovery): string | undefined =>
    foldersAbove(file)
      .map((folder) => folders.get(folder))
      .find((name) => name);
  const ownerOf = (one: Discovery): string | undefined =>
    [one.origin, one.movesWith?.origin]
      .map((origin) => origin && origins.get(originId(origin)))
      .find((name) => name) ?? places.get(placeKey(one));
  const applications = new Map(
    found.flatMap((one) => {
      const owner = one.movesWith && ownerOf(one);
      return owner ? [[one.movesWith, owner] as const] : [];
    }),
  );
  const faultOf = ({ update }: Discovery): string | undefined => {
    const target = targetOf(update);
    return typeof target === "string" ? target : undefined;
  };
  // A `+up` that repeats the version which a written upstream moves in that Chart.yaml follows it.
  const written = groupBy([...references.values()].flat(), ({ file }) => file);
  const isRepeat = ({ update, skipReason, file, held = "" }: Discovery): boolean =>
    !!update.vendor &&
    !!skipReason &&
    !!written.get(file)?.some(({ version }) => isSameVersion(version, parseVersion(held)));
  const marked = found
    .filter((one) => !places.has(placeKey(one)) && !isRepeat(one))
    .map((one): Discovery => {
      const [copier, owner] = [copierOf(one), ownerOf(one) ?? applications.get(one.movesWith)];
      if (copier)
        return {
          ...one,
          ignoreReason: one.ignoreReason ?? `it is in a copy that the upstream ${copier} keeps`,
        };
      if (!isFollowed(one)) return one;
      if (owner)
        return {
          ...one,
          skipReason: `it belongs with the written upstream ${owner}, which has no target here; add one to its \`updates\``,
        };
      if (!one.origin)
        return { ...one, skipReason: "it cannot be told where this releases; write an upstream" };
      return { ...one, skipReason: config.discover ? faultOf(one) : NOT_WRITTEN };
    });
  return { free: marked.filter(isFollowed), rest: marked.filter((one) => !isFollowed(one)) };
}
