import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/**
 * The test files that start a program, themselves or through what they import from `test/`.
 * That takes in the built command line and the GitHub stand-in, which runs git.
 */
export function slowTests(root: string): string[] {
  const folder = join(root, "test");
  const startsProgram = (file: string, seen: Set<string>): boolean => {
    if (seen.has(file) || !file.startsWith(folder + sep)) return false;
    seen.add(file);
    const imports = readFileSync(file, "utf8").matchAll(/^import (?!type )[^"]*"([^"]+)";/gm);
    return [...imports].some(
      ([, name = ""]) =>
        name === "node:child_process" ||
        (name.startsWith(".") && startsProgram(join(dirname(file), name), seen)),
    );
  };
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((path) => join(folder, path))
    .filter((file) => file.endsWith(".test.ts") && startsProgram(file, new Set()))
    .map((file) => relative(root, file).replaceAll(sep, "/"));
}
