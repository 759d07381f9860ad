import type { Draft } from "../model/draft.ts";
import { ifReadable, Refusal } from "../model/finding.ts";
import { VersionRange } from "../model/range.ts";
import { type FileTree, readYaml } from "../model/tree.ts";
import { sha256 } from "../net/parse-answer.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { setScalar } from "../text/yaml/splice.ts";
import { comparable } from "./chart-version.ts";
import { type Declared, type Dependency, declaredDependencies } from "./dependencies.ts";

/** A declared dependency with the lock's entry for it. */
export interface Locked {
  dependency: Dependency;
  entry: YamlNode;
  version: string;
}

/** Where the `generated` time of a changed lock comes from, since planning reads no clock. */
export interface LockTime {
  now: Date;
  /** What was proposed before. A lock that is otherwise the same there keeps its time. */
  proposed?: FileTree;
}

/** Pairs the lock's entries with the declared dependencies, which Helm keeps in one order. */
export async function readLock(tree: FileTree, declared: Declared): Promise<Locked[] | undefined> {
  if (!(await tree.read(declared.lockFile))) return undefined;
  const entries = (await readYaml(tree, declared.lockFile)).root.get("dependencies")?.items ?? [];
  const locked = declared.dependencies.flatMap((dependency, index) => {
    const entry = entries[index];
    if (entry?.textAt("name") !== dependency.name) return [];
    return [{ dependency, entry, version: entry.textAt("version") ?? "" }];
  });
  if (locked.length === declared.dependencies.length && locked.length === entries.length)
    return locked;
  throw staleLock(declared, "it lists other dependencies");
}

/** The lock's entry for one dependency, even if the lock is otherwise out of step. */
export async function lockEntry(
  tree: FileTree,
  declared: Declared,
  dependency: Dependency,
): Promise<YamlNode | undefined> {
  if (!(await tree.read(declared.lockFile))) return undefined;
  const { root } = await readYaml(tree, declared.lockFile);
  const entry = root.get("dependencies", declared.dependencies.indexOf(dependency));
  return entry?.textAt("name") === dependency.name ? entry : undefined;
}

/**
 * Brings a chart's lock, if it has one, in line with its dependencies. `resolve` gives the new
 * version of those that move. A lock with nothing to change keeps its time.
 */
export async function updateLock(
  draft: Draft,
  folder: string,
  time: LockTime,
  resolve: (dependency: Dependency, index: number) => string | undefined,
): Promise<boolean> {
  const declared = await declaredDependencies(draft, folder);
  const old = await readLock(draft, declared);
  if (!old) return false;
  const locked = old.map((item, index) => {
    const { dependency } = item;
    // With no repository there is nothing to resolve, so Helm locks the range itself.
    const version = dependency.repository
      ? (resolve(dependency, index) ?? item.version)
      : dependency.version;
    return { ...item, version };
  });
  const misfit = locked.find(({ dependency, version }) => !fits(version, dependency.version));
  if (misfit)
    throw staleLock(
      declared,
      `its ${misfit.dependency.name} ${misfit.version} is outside ${misfit.dependency.version}`,
    );
  const { root } = await readYaml(draft, declared.lockFile);
  const digest = lockDigest(locked);
  const isMoved = locked.some(({ entry, version }) => (entry.textAt("version") ?? "") !== version);
  if (root.textAt("digest") === digest && !isMoved) return false;
  const values: [YamlNode | undefined, string][] = [
    ...locked.flatMap(({ dependency, entry, version }): [YamlNode | undefined, string][] => [
      [entry.get("version"), version],
      [entry.get("repository"), repositoryUrl(dependency, entry)],
    ]),
    [root.get("digest"), digest],
    [root.get("generated"), await generatedAt(declared.lockFile, digest, time)],
  ];
  const edits = values.flatMap(([node, value]) =>
    node && node.text !== value ? [setScalar(node, value)] : [],
  );
  return draft.edit(declared.lockFile, edits);
}

async function generatedAt(file: string, digest: string, time: LockTime): Promise<string> {
  const { now, proposed } = time;
  const kept = await ifReadable(async () => {
    const root = proposed && (await readYaml(proposed, file)).root;
    return root?.textAt("digest") === digest ? root.textAt("generated") : undefined;
  });
  return kept ?? now.toISOString();
}

export function fits(version: string, range: string): boolean {
  const parsed = comparable(version);
  if (version === range || range === "") return true;
  return parsed !== undefined && VersionRange.parse(range)?.admits(parsed) === true;
}

/** Helm's hash of the declared and the locked dependencies, as Go would write them in JSON. */
export function lockDigest(locked: readonly Locked[]): string {
  const lists = [
    locked.map(({ dependency, entry }) =>
      asHelmHoldsIt(dependency, repositoryUrl(dependency, entry)),
    ),
    locked.map(({ dependency, entry, version }) => ({
      name: dependency.name,
      version: version || undefined,
      repository: repositoryUrl(dependency, entry),
    })),
  ];
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return sha256(JSON.stringify(lists).replace(/[<>&\u2028\u2029]/g, escaped));
}

export function isRepositoryAlias(repository: string): boolean {
  return /^(@|alias:)/.test(repository);
}

/** `@name` stands for a URL in someone's Helm settings; the lock is where we can read it. */
export function repositoryUrl(dependency: Dependency, entry: YamlNode | undefined): string {
  const isAlias = isRepositoryAlias(dependency.repository);
  return (isAlias && entry?.textAt("repository")) || dependency.repository;
}

function asHelmHoldsIt({ name, version, node }: Dependency, repository: string): object {
  const list = (key: string): unknown[] | undefined => {
    const items = node.get(key)?.items ?? [];
    return items.length > 0 ? items.map(sortedData) : undefined;
  };
  return {
    name,
    version: version || undefined,
    repository,
    condition: node.textAt("condition"),
    tags: list("tags"),
    enabled: /^(true|yes|on|y)$/i.test(node.textAt("enabled") ?? "") || undefined,
    "import-values": list("import-values"),
    alias: node.textAt("alias"),
  };
}

function sortedData(node: YamlNode): unknown {
  if (!node.isMap) return node.text;
  const entries = node.values.map((value): [string, unknown] => [
    value.key?.text ?? "",
    value.text,
  ]);
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

function staleLock({ file, lockFile }: Declared, cause: string): Refusal {
  const reason = `is out of step with ${file}: ${cause}. Run \`helm dependency update\`.`;
  return new Refusal("lock-stale", reason, { file: lockFile });
}
