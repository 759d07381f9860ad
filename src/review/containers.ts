import { isRecord } from "../text/yaml/data.ts";
import { valueAt } from "./manifest-data.ts";
import { renames } from "./pairs.ts";
import type { Pair, Resource } from "./rule.ts";

export interface Container {
  name: string;
  image: string | undefined;
  /** Its command, then its arguments. */
  words: string[];
}

export interface ContainerPair {
  resource: Resource;
  /** Names the container in a message, if the resource has several. */
  which: string;
  before?: Container;
  after?: Container;
}

const POD_SPECS = [
  ["spec"],
  ["spec", "template", "spec"],
  ["spec", "jobTemplate", "spec", "template", "spec"],
  // The Cluster API operator's providers.
  ["spec", "deployment"],
];

/** The spec of a Pod, or of the pods that a workload makes. */
export function podOf({ data }: Resource): unknown {
  return POD_SPECS.map((path) => valueAt(data, ...path)).find((spec) =>
    valueAt(spec, "containers"),
  );
}

export function containersOf({ data }: Resource): Container[] {
  const listed = POD_SPECS.flatMap((path) =>
    ["initContainers", "containers"].flatMap((key) => valueAt(data, ...path, key) ?? []),
  );
  // Operators' resources, such as a Prometheus, name one image.
  const own = typeof valueAt(data, "spec", "image") === "string" ? [data.spec] : [];
  return [...own, ...listed].filter(isRecord).map(({ name, image, imageUrl, command, args }) => ({
    name: String(name ?? ""),
    image: [image, imageUrl].find((value) => typeof value === "string"),
    words: [command, args].flatMap(wordsOf),
  }));
}

function wordsOf(value: unknown): string[] {
  if (isRecord(value))
    return Object.entries(value)
      .map(([flag, to]) => `${flag}=${to}`)
      .sort();
  return Array.isArray(value) ? value.map(String) : [];
}

/** The containers of each resource that both versions have, be it under another name. */
export function containerPairs(pairs: readonly Pair[]): ContainerPair[] {
  const renamed = renames(pairs);
  return pairs.flatMap((pair) => {
    const resource = pair.after ?? (pair.before && renamed.get(pair.before));
    if (!pair.before || !resource) return [];
    const [old, fresh] = [containersOf(pair.before), containersOf(resource)];
    if (old.length === 1 && fresh.length === 1) {
      return [{ resource, which: "", before: old[0], after: fresh[0] }];
    }
    return [...new Set([...fresh, ...old].map(({ name }) => name))].map((name) => ({
      resource,
      which: name && `(container ${name}) `,
      before: old.find((container) => container.name === name),
      after: fresh.find((container) => container.name === name),
    }));
  });
}
