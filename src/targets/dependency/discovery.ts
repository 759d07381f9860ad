import { chartFolders, readChart } from "../../charts/chart.ts";
import { type Declared, type Dependency, declaredDependencies } from "../../charts/dependencies.ts";
import { isForeignChart } from "../../charts/foreign.ts";
import { isRepositoryAlias, lockEntry, repositoryUrl } from "../../charts/lock.ts";
import { isPin } from "../../charts/pin.ts";
import { unpackedCopy } from "../../charts/subcharts.ts";
import { ifReadable } from "../../model/finding.ts";
import { chartOrigin, type Origin } from "../../model/origin.ts";
import type { FileTree } from "../../model/tree.ts";
import type { Discovery } from "../target.ts";

export async function discoverDependencies(tree: FileTree): Promise<Discovery[]> {
  const found: Discovery[] = [];
  for (const folder of chartFolders(tree)) {
    const ignoreReason = (await isForeignChart(tree, folder))
      ? "what a copy of someone else's chart depends on is for its makers to say"
      : undefined;
    for (const discovery of (await ifReadable(() => discoverIn(tree, folder))) ?? [])
      found.push({ ...discovery, ignoreReason: ignoreReason ?? discovery.ignoreReason });
  }
  return found;
}

async function discoverIn(tree: FileTree, folder: string): Promise<Discovery[]> {
  const declared = await declaredDependencies(tree, folder);
  const found: Discovery[] = [];
  for (const dependency of declared.dependencies) {
    const { name, repository, version, node } = dependency;
    if (!name || !repository || repository.startsWith("file://")) continue;
    const origin = await dependencyOrigin(tree, declared, dependency);
    const own = { name, origin, skipReason: skipReasonOf(dependency, origin) };
    const unpacked = await unpackedCopy(tree, folder, name);
    if (unpacked) {
      // The pin and the lock follow the copy.
      const { file, versionNode } = await readChart(tree, unpacked.path);
      found.push({
        ...own,
        update: { vendor: unpacked.path },
        file,
        line: versionNode.line,
        held: unpacked.version,
      });
    } else {
      const { line } = node.get("version") ?? node;
      found.push({
        ...own,
        update: { dependency: folder },
        file: declared.file,
        line,
        held: version,
      });
    }
  }
  return found;
}

function skipReasonOf({ version, repository }: Dependency, origin?: Origin): string | undefined {
  if (origin)
    return isPin(version) ? undefined : "its version is neither a version nor a range; correct it";
  return isRepositoryAlias(repository)
    ? `${repository} is a name in someone's Helm settings, and no lock gives its URL; write the URL, or commit Chart.lock`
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
