import { type Config, configSchema } from "../config/schema.ts";
import type { Finding } from "../model/finding.ts";
import { originId } from "../model/origin.ts";
import type { FileTree } from "../model/tree.ts";
import { TARGET_KINDS } from "../targets/kinds.ts";
import type { Discovery } from "../targets/target.ts";
import { wrapperAppVersions } from "./app-versions.ts";
import { configText, type DiscoveredUpstream, entryOf } from "./config-text.ts";
import { inventory } from "./image-inventory.ts";

export interface DiscoveredConfig {
  text: string;
  config: Config;
  /** What the text leaves as comments, and why. */
  skipReasons: { name: string; file: string; skipReason: string }[];
  /** A warning for each file that was passed over because it cannot be read. */
  unread: Finding[];
}

/** The config that `init` writes, from the repository's files alone. */
export async function discoverConfig(given: FileTree): Promise<DiscoveredConfig> {
  // The kinds share what they work out about a tree, which must not outlive this call.
  const tree: FileTree = { paths: () => given.paths(), read: (path) => given.read(path) };
  const discoveries: Discovery[] = [];
  for (const kind of TARGET_KINDS) discoveries.push(...((await kind.discover?.(tree)) ?? []));
  discoveries.push(...(await wrapperAppVersions(tree, discoveries)));
  const { discovered, config } = validated(withUniqueNames(joined(discoveries)));
  const skipReasons = discovered.flatMap(({ name, file, skipReason }) =>
    skipReason ? [{ name, file, skipReason }] : [],
  );
  const unread = (await inventory(tree)).broken.map(
    ({ fault }): Finding => ({ ...fault, severity: "warning" }),
  );
  return { text: configText(discovered, unread), config, skipReasons, unread };
}

/** One entry for each origin. What is in doubt stays apart from what is not. */
function joined(discoveries: readonly Discovery[]): DiscoveredUpstream[] {
  const entries = new Map<string, DiscoveredUpstream>();
  const seen = new Set<string>();
  for (const { name, origin, update, file, ...rest } of discoveries) {
    const reason =
      rest.skipReason ??
      rest.ignoreReason ??
      (origin ? undefined : "it cannot be told where this releases");
    const skipReason = reason?.replace(/(?<![.?])$/, ".");
    const key = JSON.stringify([origin ? originId(origin) : name, skipReason]);
    const entry = entries.get(key) ?? { name: asName(name), origin, file, skipReason, updates: [] };
    entries.set(key, entry);
    const updateKey = key + JSON.stringify(update);
    if (!seen.has(updateKey)) entry.updates.push(update);
    seen.add(updateKey);
  }
  return [...entries.values()].sort(
    (a, b) =>
      Number(!!a.skipReason) - Number(!!b.skipReason) ||
      Number(a.name > b.name) - Number(a.name < b.name),
  );
}

function asName(text: string): string {
  const words = text
    .toLowerCase()
    .slice(0, 40)
    .match(/[a-z0-9]+/g);
  return words?.join("-") ?? "upstream";
}

/** A name that is taken gets its owner's in front, and failing that a number behind. */
function withUniqueNames(entries: readonly DiscoveredUpstream[]): DiscoveredUpstream[] {
  const wanted = new Set(entries.map(({ name }) => name));
  const taken = new Set<string>();
  const counts = new Map<string, number>();
  return entries.map((entry) => {
    const { origin } = entry;
    const owner = origin?.kind === "helm" ? undefined : origin?.repository.split("/").at(-2);
    let name = entry.name;
    if (taken.has(name) && origin) name = owner ? `${asName(owner)}-${name}` : `${name}-chart`;
    while (taken.has(name) || (name !== entry.name && wanted.has(name))) {
      const count = (counts.get(entry.name) ?? 1) + 1;
      counts.set(entry.name, count);
      name = `${entry.name}-${count}`;
    }
    taken.add(name);
    return { ...entry, name };
  });
}

/** The files may spell what no config can hold, and that becomes a comment too. */
function validated(discovered: DiscoveredUpstream[]): {
  discovered: DiscoveredUpstream[];
  config: Config;
} {
  const sure = discovered.filter(({ skipReason }) => !skipReason);
  const upstreams = Object.fromEntries(sure.map((entry) => [entry.name, entryOf(entry)]));
  const result = configSchema.safeParse({ upstreams });
  if (result.success) return { discovered, config: result.data };
  const faults = new Map(result.error.issues.map(({ path, message }) => [path[1], message]));
  if (!sure.some(({ name }) => faults.has(name))) throw result.error;
  return validated(
    discovered.map((entry) =>
      faults.has(entry.name)
        ? { ...entry, skipReason: `a config cannot hold this: ${faults.get(entry.name)}` }
        : entry,
    ),
  );
}
