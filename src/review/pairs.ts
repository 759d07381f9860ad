import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../model/group-by.ts";
import { semanticHash } from "./manifest-data.ts";
import type { Pair, Resource } from "./rule.ts";

type Key = (resource: Resource) => string;

export const identityOf: Key = ({ group, kind, namespace, name }) =>
  `${group} ${kind} ${namespace} ${name}`;

/** From the surest sign that two resources are one, to the least. */
const KEYS: Key[] = [
  (resource) => `${resource.provider} ${resource.file} ${identityOf(resource)}`,
  (resource) => `${resource.provider} ${identityOf(resource)}`,
  identityOf,
];

export function pairUp(before: readonly Resource[], after: readonly Resource[]): Pair[] {
  const pairs: Pair[] = after.map((resource) => ({ after: resource }));
  let left = before;
  for (const key of KEYS) {
    const waiting = groupBy(pairs, (pair) => (pair.after && !pair.before ? key(pair.after) : ""));
    left = left.filter((resource) => {
      const pair = waiting.get(key(resource))?.shift();
      if (pair) pair.before = resource;
      return !pair;
    });
  }
  // Charts declare some objects twice, such as a Namespace. One copy more or less changes nothing.
  const [had, has] = [new Set(before.map(identityOf)), new Set(after.map(identityOf))];
  return [
    ...pairs.filter((pair) => pair.before || (pair.after && !had.has(identityOf(pair.after)))),
    ...left.filter((gone) => !has.has(identityOf(gone))).map((gone) => ({ before: gone })),
  ];
}

export function added(pairs: readonly Pair[]): Resource[] {
  return pairs.flatMap(({ before, after }) => (!before && after) || []);
}

export function removed(pairs: readonly Pair[]): Resource[] {
  return pairs.flatMap(({ before, after }) => (!after && before) || []);
}

/**
 * What each removed resource is now called. It is the only one of its kind that left its file, as
 * one other came; or else one with the same content, in whatever file.
 */
export function renames(pairs: readonly Pair[]): Map<Resource, Resource> {
  const found = new Map<Resource, Resource>();
  const place: Key = ({ group, kind, provider, file }) => `${group} ${kind} ${provider ?? file}`;
  const arrivals = groupBy(added(pairs), place);
  const departures = removed(pairs).filter(({ kind }) => kind !== "CustomResourceDefinition");
  for (const [key, gone] of groupBy(departures, place)) {
    const candidates = arrivals.get(key) ?? [];
    for (const before of gone) {
      const isAlone = gone.length === 1 && candidates.length === 1;
      const at = candidates.findIndex((after) => isAlone || hasSameContent(before, after));
      for (const after of at < 0 ? [] : candidates.splice(at, 1)) found.set(before, after);
    }
  }
  const content: Key = ({ data }) => semanticHash({ ...data, metadata: null });
  // Without a spec, as with a ServiceAccount, equal content is too weak a sign.
  const strays = groupBy(
    [...arrivals.values()].flat().filter(({ data }) => data.spec),
    content,
  );
  for (const before of departures.filter((gone) => !found.has(gone))) {
    const after = strays.size > 0 && strays.get(content(before))?.shift();
    if (after) found.set(before, after);
  }
  return found;
}

function hasSameContent(a: Resource, b: Resource): boolean {
  return isDeepStrictEqual({ ...a.data, metadata: null }, { ...b.data, metadata: null });
}
