import { chartFile } from "../charts/chart.ts";
import type { BumpReason } from "../charts/next-version.ts";
import { readPackage } from "../charts/package-file.ts";
import { isBuilt, packageFolderOf, parentPackages } from "../charts/package-layout.ts";
import type { Draft } from "../model/draft.ts";
import { type FileTree, isWithin } from "../model/tree.ts";
import type { ChangedPackage } from "../targets/package/follow.ts";

type Reasons = ReadonlyMap<string, readonly BumpReason[]>;

/** Takes back every edit to what `make charts` wrote, and gives the reasons that are left. */
export async function freezeBuilt(draft: Draft, reasons: Reasons): Promise<Reasons> {
  for (const { path, before } of await draft.changes())
    if (isBuilt(draft, path)) await draft.put(path, before);
  return new Map([...reasons].filter(([path]) => !isBuilt(draft, path)));
}

/** The packages that hold a changed file, and those that contain them. Inner ones come first. */
export async function packagesToRevise(
  tree: FileTree,
  reasons: Iterable<readonly [string, readonly BumpReason[]]>,
  named: readonly string[],
): Promise<ChangedPackage[]> {
  const changed = new Map<string, ChangedPackage>();
  const entryFor = (folder: string): ChangedPackage => {
    const entry = changed.get(folder) ?? { folder, why: [], files: [], contains: [] };
    changed.set(folder, entry);
    return entry;
  };
  for (const [path, why] of reasons) {
    const folder = await packageFolderOf(tree, path, named);
    if (folder === undefined) continue;
    entryFor(folder).why.push(...why);
    entryFor(folder).files.push(path);
    for (const parent of await parentPackages(tree, folder)) {
      // Only the chart that packages an upstream can take its version.
      const passedOn = why.map(
        ({ move, bump }): BumpReason => ({ move, bump: bump === "upstream" ? "follow" : bump }),
      );
      entryFor(parent).why.push(...passedOn);
      entryFor(parent).contains.push(folder);
    }
  }
  return innerFirst(tree, [...changed.values()], ({ folder }) => folder);
}

/** A package has more packages around it than any of those has. */
export async function innerFirst<Item>(
  tree: FileTree,
  items: readonly Item[],
  folderOf: (item: Item) => string | undefined,
): Promise<Item[]> {
  const depths = new Map<Item, number>();
  for (const item of items) {
    const folder = folderOf(item);
    depths.set(item, folder === undefined ? 0 : (await parentPackages(tree, folder)).length);
  }
  return items.toSorted((a, b) => (depths.get(b) ?? 0) - (depths.get(a) ?? 0));
}

/** A local chart has changed with whatever else of its package has, and with what that contains. */
export async function withLocalCharts(
  tree: FileTree,
  reasons: Reasons,
  packages: readonly ChangedPackage[],
): Promise<Reasons> {
  const all = new Map(reasons);
  for (const { folder, why, files, contains } of packages) {
    const { isLocal, chart } = await readPackage(tree, folder);
    if (isLocal && (contains.length > 0 || files.some((file) => !isWithin(file, chart))))
      all.set(chartFile(chart), why);
  }
  return all;
}
