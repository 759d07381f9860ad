import type { Finding } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { isCrd, listAt, recordAt, textAt, valueAt } from "./manifest-data.ts";
import type { Pair, Resource } from "./rule.ts";
import { type Effect, type SchemaChange, schemaChanges } from "./schema-changes.ts";

interface CrdChange {
  /** `rejected`: the API server refuses the update. */
  effect: Effect | "rejected";
  text: string;
  /** Its versions, unless all share it. */
  onlyIn?: string[];
}

interface Version {
  name: string;
  isServed: boolean;
  isStored: boolean;
  schema: Record<string, unknown>;
  subresources: string[];
}

/**
 * A finding for each CRD that has changes of these effects, the gravest first. CRDs built on one Go
 * type change alike, and share a finding.
 */
export function reportCrds(
  pairs: readonly Pair[],
  effects: readonly CrdChange["effect"][],
  report: (crd: Resource, texts: string[], gravest: CrdChange["effect"]) => Finding,
): Finding[] {
  const changed = pairs.flatMap(({ before, after }) => {
    if (!before || !after || !isCrd(after)) return [];
    const all = crdChanges(before, after);
    const changes = effects.flatMap((effect) => all.filter((change) => change.effect === effect));
    return changes.length > 0 ? { crd: after, changes } : [];
  });
  const alike = groupBy(changed, ({ crd, changes }) =>
    JSON.stringify([crd.isInstallOnly, changes.map(textOf).sort()]),
  );
  return [...alike.values()].flatMap(([first, ...others]) => {
    if (!first?.changes[0]) return [];
    const { crd, changes } = first;
    const { effect } = first.changes[0];
    if (others.length === 0) return report(crd, changes.map(withVersions), effect);
    const found = report(crd, changes.map(textOf), effect);
    const names = others.map((other) => other.crd.name);
    const more = names.length === 1 ? names[0] : `${names.length} more CRDs`;
    const detail = [found.detail ?? [], `Also in: ${names.join(", ")}`].flat().join("\n");
    return { ...found, message: `${found.message} The same goes for ${more}.`, detail };
  });
}

function textOf({ text }: CrdChange): string {
  return text;
}

function withVersions({ text, onlyIn }: CrdChange): string {
  return onlyIn ? `${text} (${onlyIn.join(", ")})` : text;
}

export function hasCrdChanges(before: Resource, after: Resource): boolean {
  return crdChanges(before, after).length > 0;
}

/** Several rules ask, and with every set of values. */
const comparisons = new WeakMap<object, { from: object; changes: CrdChange[] }>();

function crdChanges(before: Resource, after: Resource): CrdChange[] {
  if (before.data === after.data) return [];
  const known = comparisons.get(after.data);
  const changes = known?.from === before.data ? known.changes : compareCrds(before, after);
  comparisons.set(after.data, { from: before.data, changes });
  return changes;
}

function compareCrds(before: Resource, after: Resource): CrdChange[] {
  const [old, next] = [versionsOf(before), versionsOf(after)];
  const converts = textAt(after.data, "spec", "conversion", "strategy") === "Webhook";
  return [
    ...identityChanges(before, after),
    ...versionChanges(old, next),
    ...storageChanges(old, next, converts),
    ...fieldChanges(old, next),
  ];
}

function versionsOf({ data }: Resource): Map<string, Version> {
  const versions = listAt(data, "spec", "versions").map((version) => ({
    name: textAt(version, "name"),
    isServed: valueAt(version, "served") === true,
    isStored: valueAt(version, "storage") === true,
    schema: recordAt(
      valueAt(version, "schema") ?? valueAt(data, "spec", "validation"),
      "openAPIV3Schema",
    ),
    subresources: Object.keys(
      recordAt(valueAt(version, "subresources") ?? valueAt(data, "spec", "subresources")),
    ),
  }));
  return new Map(versions.map((version) => [version.name, version]));
}

function* identityChanges(before: Resource, after: Resource): Iterable<CrdChange> {
  for (const path of [["scope"], ["group"], ["names", "kind"], ["names", "plural"]]) {
    const [from, to] = [before, after].map(({ data }) => textAt(data, "spec", ...path));
    if (from && from !== to) {
      yield { effect: "rejected", text: `its ${path.at(-1)} changes from ${from} to ${to}` };
    }
  }
}

function* versionChanges(
  old: Map<string, Version>,
  next: Map<string, Version>,
): Iterable<CrdChange> {
  for (const { name, isServed, isStored, subresources } of old.values()) {
    const now = next.get(name);
    if (!now && isStored) {
      yield {
        effect: "rejected",
        text: `version ${name}, in which objects are stored, is removed`,
      };
    } else if (!now) {
      const text = `version ${name} is removed, which fails if status.storedVersions still lists it`;
      yield { effect: "removed", text };
    } else if (isServed && !now.isServed) {
      yield { effect: "removed", text: `version ${name} is no longer served` };
    } else if (isServed) {
      for (const lost of subresources.filter((kept) => !now.subresources.includes(kept))) {
        yield { effect: "removed", text: `the ${lost} subresource of ${name} is removed` };
      }
    }
  }
  for (const { name, isServed } of next.values()) {
    if (isServed && !old.get(name)?.isServed) yield { effect: "added", text: `version ${name}` };
  }
}

function* storageChanges(
  old: Map<string, Version>,
  next: Map<string, Version>,
  converts: boolean,
): Iterable<CrdChange> {
  const stored = (versions: Map<string, Version>): Version[] =>
    [...versions.values()].filter(({ isStored }) => isStored);
  const [wasStored, isStored] = [stored(old), stored(next)];
  if (isStored.length !== 1 && isStored.length !== wasStored.length) {
    yield { effect: "rejected", text: `it has ${isStored.length} storage versions, not one` };
  }
  const [[from], [to]] = [wasStored, isStored];
  if (!from || !to || isStored.length > 1 || from.name === to.name) return;
  yield { effect: "loosened", text: `objects are now stored as ${to.name} (was ${from.name})` };
  if (converts) return;
  // With no conversion webhook, an object is pruned to the schema of the version that stores it.
  for (const { effect, path } of schemaChanges(from.schema, to.schema)) {
    if (effect === "removed") yield { effect, text: `${path} is lost when stored as ${to.name}` };
  }
}

/** A change that several versions share is named once; one that not all share names its own. */
function fieldChanges(old: Map<string, Version>, next: Map<string, Version>): CrdChange[] {
  const found = new Map<string, SchemaChange & { versions: string[] }>();
  let compared = 0;
  for (const { name, isServed, isStored, schema } of next.values()) {
    const earlier = old.get(name);
    if (!earlier || !(isStored || (isServed && earlier.isServed))) continue;
    compared += 1;
    for (const change of schemaChanges(earlier.schema, schema)) {
      const key = `${change.path} ${change.predicate}`;
      const entry = found.get(key) ?? { ...change, versions: [] };
      entry.versions.push(name);
      found.set(key, entry);
    }
  }
  const isStatus = ({ path }: SchemaChange): number => Number(/^status\b/.test(path));
  const depth = ({ path }: SchemaChange): number => path.split(".").length;
  return [...found.values()]
    .sort((a, b) => isStatus(a) - isStatus(b) || depth(a) - depth(b))
    .map(({ effect, path, predicate, versions }) => {
      const text = effect === "added" ? path : `${path || "the object"} ${predicate}`;
      return { effect, text, onlyIn: versions.length < compared ? versions : undefined };
    });
}
