import type { UpstreamConfig } from "../config/upstream.ts";
import { groupBy } from "../model/group-by.ts";
import { originId } from "../model/origin.ts";
import type { FileTree } from "../model/tree.ts";
import type { Discovery, HeldProvider } from "../targets/target.ts";
import { compareText } from "../text/order.ts";
import { unclaimed } from "./claims.ts";
import { asName, partName, uniqueNames } from "./names.ts";
import { atPlaces, targetOf } from "./narrow.ts";
import { type Part, partsOf, type Unit, unitsOf } from "./parts.ts";
import { addPeers } from "./peers.ts";
import { afterKey, isTurnedOff, policyMatcher, type ScopedPolicies } from "./policies.ts";
import { type Resolution, TURNED_OFF, type Written } from "./resolution.ts";
import { isOfChart } from "./shared-versions.ts";
import { pinToTurtles } from "./turtles.ts";
import { resolveWritten } from "./written.ts";

/** The only way from a tree to its upstreams: the written ones, then what they leave. */
export function resolve(tree: FileTree, found: readonly Discovery[], written: Written): Resolution {
  const policiesOf = policyMatcher(written.config.rules);
  const resolution = resolveWritten(written, policiesOf);
  const { free, rest } = unclaimed(found, written);
  resolution.seen.push(...rest);
  const byOrigin = groupBy(unitsOf(free), ({ origin }) => originId(origin));
  const firsts = [...byOrigin.values()].flatMap((units) => units.toSorted(byName).slice(0, 1));
  const names = uniqueNames(
    firsts.map((unit) => ({ ...unit, isChart: unit.references.some(isOfChart) })),
    resolution.upstreams.keys(),
  );
  const isPromoting = written.config.rules.some(({ after }) => after);
  const providers = new Map<string, HeldProvider>();
  const taken = new Set([...resolution.upstreams.keys(), ...names.values()]);
  for (const { name: shortName, origin } of firsts.sort(byName)) {
    const name = names.get(originId(origin)) ?? "";
    const policiesIn = (unit: Unit, references = unit.references): ScopedPolicies =>
      policiesOf({
        names: [name, asName(shortName)],
        origins: [origin, ...unit.references.flatMap((one) => one.origin ?? [])],
        files: references.map(({ file }) => file),
      });
    // An application matches as a whole, but not across environments: one must be able to wait.
    const byEnvironment = (unit: Unit): Unit[] =>
      [...groupBy(unit.references, (one) => afterKey(policiesIn(unit, [one]))).values()].flatMap(
        unitsOf,
      );
    const units = (byOrigin.get(originId(origin)) ?? [])
      .flatMap((unit) => (isPromoting ? byEnvironment(unit) : unit))
      .map((unit) => ({ ...unit, ...policiesIn(unit) }));
    for (const { references } of units.filter(({ policies }) => isTurnedOff(policies)))
      resolution.seen.push(...references.map((one) => ({ ...one, ignoreReason: TURNED_OFF })));
    for (const [at, part] of partsOf(
      units.filter(({ policies }) => !isTurnedOff(policies)),
    ).entries()) {
      const own = at === 0 ? name : partName(name, part, taken);
      resolution.upstreams.set(own, {
        ...upstreamOf(tree, part),
        shortName: asName(shortName),
        partOf: name,
      });
      resolution.seen.push(...part.references.map((one) => ({ ...one, upstream: own })));
      const provider = part.references.find(({ movesWith }) => movesWith?.provider)?.movesWith
        ?.provider;
      if (provider) providers.set(own, provider);
    }
  }
  pinToTurtles(resolution, providers);
  addPeers(resolution, found, written);
  return resolution;
}

function byName(a: Unit, b: Unit): number {
  return compareText(a.name, b.name);
}

function upstreamOf(
  tree: FileTree,
  { references, failure, key: _key, name: _name, version: _version, ...part }: Part,
): UpstreamConfig {
  const updates = [...groupBy(references, ({ update }) => JSON.stringify(update)).values()].flatMap(
    (places) => {
      const target = places[0] && targetOf(places[0].update);
      if (typeof target !== "object") return [];
      return failure
        ? { ...target, references: () => Promise.reject(failure) }
        : atPlaces(target, tree, places);
    },
  );
  return { ...part, failure, updates, ahead: false, isDiscovered: true };
}
