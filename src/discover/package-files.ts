import { posix } from "node:path";
import { additionalCharts, type Package, readPackage } from "../charts/package-file.ts";
import { packageFolders } from "../charts/package-layout.ts";
import { ifReadable } from "../model/finding.ts";
import { type FileTree, foldersAbove, isWithin } from "../model/tree.ts";

export async function listedPackageOf(tree: FileTree, file: string): Promise<Package | undefined> {
  const folders = await packageFolders(tree);
  const folder = foldersAbove(file).find((own) => folders.has(own));
  return folder ? ifReadable(() => readPackage(tree, folder)) : undefined;
}

/** Why a file of a package is not the packager's word on anything, if so. */
export async function whyNotPackagers(tree: FileTree, file: string): Promise<string | undefined> {
  const found = await listedPackageOf(tree, file);
  if (!found) return undefined;
  const path = posix.relative(found.folder, file);
  if (/(^|\/)generated-changes\/exclude\//.test(path))
    return "it is a copy of an upstream's file that the package leaves out";
  if (/^(templates\/[^/]+|generated-changes\/overlay)\/Chart\.yaml$/.test(path))
    return "it follows the package's own chart";
  const additional = (await ifReadable(async () => additionalCharts(found))) ?? [];
  const committedCharts = [found, ...additional].filter(({ isLocal }) => isLocal);
  const isCommitted =
    /^([^/]+$|templates\/|generated-changes\/)/.test(path) ||
    committedCharts.some(({ chart }) => isWithin(file, chart));
  return isCommitted ? undefined : "it is left from `make prepare`";
}
