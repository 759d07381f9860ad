import { posix } from "node:path";
import { chartFolders } from "../../charts/chart.ts";
import { type Declared, type Dependency, declaredDependencies } from "../../charts/dependencies.ts";
import { isForeignChart } from "../../charts/foreign.ts";
import { isRepositoryAlias, lockEntry, repositoryUrl } from "../../charts/lock.ts";
import { isPin } from "../../charts/pin.ts";
import { ifReadable } from "../../model/finding.ts";
import { chartOrigin, type Origin, originId } from "../../model/origin.ts";
import { type FileTree, foldersAbove } from "../../model/tree.ts";
import type { Discovery } from "../target.ts";

export async function discoverDependencies(tree: FileTree): Promise<Discovery[]> {
  const folders = new Set(chartFolders(tree));
  const found: Discovery[] = [];
  for (const folder of [...folders].sort((a, b) => depth(a) - depth(b))) {
    // What a copy of someone else's chart depends on is for its makers to say.
    if (await isForeignChart(tree, folder)) continue;
    for (const discovery of (await ifReadable(() => discoverIn(tree, folder))) ?? []) {
      const copy = posix.join(folder, "charts", discovery.name);
      found.push(folders.has(copy) ? { ...discovery, update: { vendor: copy } } : discovery);
    }
  }
  return found;
}

function depth(folder: string): number {
  return foldersAbove(folder).length;
}

async function discoverIn(tree: FileTree, folder: string): Promise<Discovery[]> {
  const declared = await declaredDependencies(tree, folder);
  const found = new Map<string, Discovery>();
  for (const dependency of declared.dependencies) {
    const { name, repository } = dependency;
    if (!name || !repository || repository.startsWith("file://")) continue;
    const origin = await dependencyOrigin(tree, declared, dependency);
    const skipReason = skipReasonOf(dependency, origin);
    found.set(origin ? originId(origin) : name, {
      name,
      update: { dependency: folder },
      file: declared.file,
      ...(origin && { origin }),
      ...(skipReason && { skipReason }),
    });
  }
  return [...found.values()];
}

function skipReasonOf({ version, repository }: Dependency, origin?: Origin): string | undefined {
  if (origin) return isPin(version) ? undefined : "its version is neither a version nor a range";
  return isRepositoryAlias(repository)
    ? `${repository} is a name in someone's Helm settings, and no lock gives its URL`
    : "its repository is neither a plain http(s) URL nor a registry";
}

/** Where a dependency's chart releases, if its repository tells. */
export async function dependencyOrigin(
  tree: FileTree,
  declared: Declared,
  dependency: Dependency,
): Promise<Origin | undefined> {
  const isAlias = isRepositoryAlias(dependency.repository);
  const url = repositoryUrl(
    dependency,
    isAlias ? await lockEntry(tree, declared, dependency) : undefined,
  );
  return chartOrigin(url, dependency.name);
}
