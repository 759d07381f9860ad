import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";

/** The text of every file under a folder, by its path from there. */
export function readFolder(root: string): Record<string, string> {
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(
    paths.map((path) => [relative(root, path), readFileSync(path, "utf8")]),
  );
}
