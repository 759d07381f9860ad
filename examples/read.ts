import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readFolder } from "../test/support/read-folder.ts";

/** The files of a folder in `examples/`. */
export function example(name: string): Record<string, string> {
  return readFolder(join(import.meta.dirname, name));
}

/** The same as bytes, for a folder that holds archives. */
export function exampleBytes(name: string): Record<string, Buffer> {
  const read = (path: string): Buffer => readFileSync(join(import.meta.dirname, name, path));
  return Object.fromEntries(Object.keys(example(name)).map((path) => [path, read(path)]));
}

/** A body as a reader sees it at first: no marker, nothing unfolded, and only the labels of links. */
export function visible(body: string): string {
  return body
    .replace(/^<!--.*\n/, "")
    .replace(/<details><summary>(.*?)<\/summary>.*?<\/details>/gs, "▸ $1")
    .replace(/\[([^\]\n]*)\]\(http[^)]*\)/g, "$1");
}
