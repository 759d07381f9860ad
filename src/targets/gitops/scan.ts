import { posix } from "node:path";
import { type Finding, findingOf } from "../../model/finding.ts";
import { type FileTree, insidePath, readYaml } from "../../model/tree.ts";
import type { YamlFile } from "../../text/yaml/file.ts";

/** A file that may hold such resources, but does not yield them. */
export interface Unreadable {
  file: string;
  /** Missing where not even that could be had. */
  text: string | undefined;
  fault: Finding;
}

export interface Scanned<Item> {
  items: Item[];
  unreadable: Unreadable[];
}

/** What `read` makes of each file at these paths. A file without the clue is not parsed. */
export async function scanFiles<Item>(
  tree: FileTree,
  paths: RegExp,
  hasClue: (text: string, file: string) => boolean,
  read: (file: YamlFile) => Item[] | Promise<Item[]>,
): Promise<Scanned<Item>> {
  const items: Item[][] = [];
  const unreadable: Unreadable[] = [];
  for (const file of tree.paths().filter((path) => paths.test(path))) {
    let text: string | undefined;
    try {
      // Without its NULs UTF-16 shows the clues too, and so is refused rather than overlooked.
      text = (await tree.read(file))?.bytes.toString("latin1").replaceAll("\0", "") ?? "";
      if (hasClue(text, file)) items.push(await read(await readYaml(tree, file)));
    } catch (error) {
      // JSON that is too large to read is data, not a manifest.
      if (text === undefined && file.endsWith(".json")) continue;
      unreadable.push({ file, text, fault: findingOf(error, { file }) });
    }
  }
  return { items: items.flat(), unreadable };
}

/** The path in the repository that a file names, from its own folder. */
export function besideFile(file: string, path: string | undefined): string | undefined {
  const isRelative = path && !path.startsWith("/") && !path.includes("://");
  return isRelative ? insidePath(posix.join(posix.dirname(file), path)) : undefined;
}
