import { posix } from "node:path";
import { requireChartOf } from "../../charts/archive.ts";
import { type Declared, type Dependency, declaredDependencies } from "../../charts/dependencies.ts";
import { fits, isRepositoryAlias, lockEntry } from "../../charts/lock.ts";
import { exactVersion, isPin, movedPin, rangeStart } from "../../charts/pin.ts";
import { archivePath, committedArchives, unpackedCopy } from "../../charts/subcharts.ts";
import { Refusal } from "../../model/finding.ts";
import { fromRegistryTag } from "../../model/image.ts";
import { describeOrigin, isOnForge } from "../../model/origin.ts";
import type { Release } from "../../model/release.ts";
import { repositoryPath, section } from "../../model/schema.ts";
import type { TreeFile } from "../../model/tree.ts";
import { bareVersion, parseSemver } from "../../model/version.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import {
  type Reference,
  type Rewrite,
  type TargetContext,
  type TargetKind,
  unmatched,
} from "../target.ts";
import { dependencyOrigin, discoverDependencies } from "./discovery.ts";

export const dependency: TargetKind = {
  key: "dependency",
  schema: section({ dependency: repositoryPath }).transform(({ dependency: folder }) => ({
    label: `dependency ${folder}`,
    isChart: true,
    references: async (context) =>
      references({
        ...context,
        folder,
        declared: await declaredDependencies(context.tree, folder),
      }),
  })),
  discover: discoverDependencies,
};

/** The chart that has the dependency. */
interface ParentChart extends TargetContext {
  folder: string;
  declared: Declared;
}

async function references(parent: ParentChart): Promise<Reference[]> {
  const { declared, upstream } = parent;
  if (isOnForge(upstream.origin)) {
    const reason = `a dependency follows a \`helm\` or \`oci\` upstream, but ${upstream.name} is on ${upstream.origin.kind === "gitea" ? "Gitea" : "GitHub"}.`;
    throw unmatched(declared.file, reason);
  }
  const found: Reference[] = [];
  for (const entry of declared.dependencies) {
    if (await isOnUpstream(parent, entry)) found.push(await referenceOf(parent, entry));
  }
  // The pin and the lock follow a subchart's version, and that is for `vendor` to move.
  const name = posix.basename(describeOrigin(upstream.origin));
  const isVendored = parent.vendored?.includes(posix.join(parent.folder, "charts", name));
  if (found.length > 0) return isVendored ? [] : found;
  const others = declared.dependencies.map(({ name, repository }) =>
    repository ? `${name} from ${repository.replace(/\/\/[^/]*@/, "//")}` : name,
  );
  const reason = `has no dependency on ${describeOrigin(upstream.origin)}; it has: ${others.join(", ") || "none"}.`;
  throw unmatched(declared.file, reason);
}

async function isOnUpstream(parent: ParentChart, entry: Dependency): Promise<boolean> {
  const wanted = describeOrigin(parent.upstream.origin);
  if (!wanted.endsWith(`/${entry.name}`)) return false;
  const origin = await dependencyOrigin(parent.tree, parent.declared, entry);
  // Where nothing says what `@name` stands for, the config's word on it counts.
  return origin ? describeOrigin(origin) === wanted : isRepositoryAlias(entry.repository);
}

async function referenceOf(parent: ParentChart, entry: Dependency): Promise<Reference> {
  const place = {
    file: parent.declared.file,
    line: (entry.node.get("version") ?? entry.node).line,
  };
  const held = await heldVersion(parent, entry);
  const version = held ? parseSemver(held) : rangeStart(entry.version);
  if (held ? !version : !isPin(entry.version)) {
    const reason = `${entry.name} has the version ${JSON.stringify(entry.version)}, which is neither a version nor a range.`;
    throw new Refusal("target-unmatched", reason, place);
  }
  const floats = !held && !(await parent.tree.read(parent.declared.lockFile));
  return {
    ...place,
    version,
    settledBy: [parent.declared.lockFile, posix.join(parent.folder, "charts")],
    floatsTo: floats ? (next) => fits(bareVersion(next), entry.version) : undefined,
    rewrite: ({ release }) => rewrite(parent, entry, release),
  };
}

/** What the pin names or, for a range, what the lock or a committed archive has settled on. */
async function heldVersion(parent: ParentChart, entry: Dependency): Promise<string | undefined> {
  const { tree, folder, declared } = parent;
  const exact = exactVersion(entry.version);
  if (exact) return exact;
  const isSettled = (version: string): boolean =>
    !!exactVersion(version) && fits(version, entry.version);
  const locked = (await lockEntry(tree, declared, entry))?.textAt("version");
  if (locked && isSettled(locked)) return locked;
  return committedArchives(tree, folder, entry.name).find(({ version }) => isSettled(version))
    ?.version;
}

async function rewrite(parent: ParentChart, entry: Dependency, release: Release): Promise<Rewrite> {
  const { tree, folder, declared, upstream } = parent;
  const version = fromRegistryTag(release.tag);
  if (!exactVersion(version)) {
    const reason = `${upstream.name} ${release.tag} is not of the form 1.2.3, so Helm would not take it as that very version.`;
    throw new Refusal("chart-invalid", reason);
  }
  const copy = await unpackedCopy(tree, folder, entry.name);
  if (copy && copy.version !== version) {
    const reason = `would keep ${entry.name} at ${copy.version} while its pin moves to ${version}; add \`vendor: ${copy.path}\` to the upstream's \`updates\`, and both will move.`;
    throw new Refusal("chart-invalid", reason, { file: copy.path });
  }
  // Helm finds a version in an index with or without its `v`, but in a registry only by its tag.
  const prefix = exactVersion(entry.version)?.startsWith("v") ? "v" : "";
  const spelled = upstream.origin.kind === "oci" ? version : version.replace(/^v?/, prefix);
  const pin = movedPin(entry, spelled);
  const node = entry.node.get("version");
  return {
    edits: node && pin !== entry.version ? [setScalar(node, pin)] : [],
    files: await replacedArchives(parent, entry, release, version),
    lock: { folder, index: declared.dependencies.indexOf(entry), version },
  };
}

async function replacedArchives(
  parent: ParentChart,
  entry: Dependency,
  release: Release,
  version: string,
): Promise<Map<string, TreeFile | undefined>> {
  const { tree, folder, declared, upstream } = parent;
  const archives = committedArchives(tree, folder, entry.name);
  if (archives.length === 0) return new Map();
  const [own, ...theirs] = await Promise.all(
    [entry, ...declared.dependencies.filter(({ name }) => name === entry.name)].map(
      async (namesake) => (await heldVersion(parent, namesake))?.replace(/^v/, ""),
    ),
  );
  const isOld = (held: string): boolean => held === own || !theirs.includes(held);
  const old = archives.filter((archive) => isOld(archive.version.replace(/^v/, "")));
  const bytes = await upstream.requireChart(release);
  await requireChartOf(bytes, entry.name, version);
  return new Map<string, TreeFile | undefined>([
    ...old.map(({ path }): [string, undefined] => [path, undefined]),
    [archivePath(folder, entry.name, version), { bytes, executable: false }],
  ]);
}
