import fs from "node:fs";
import { dirname, join } from "node:path";
import { findObject, replaceFile } from "./objects.ts";

export const ABSENT = "0".repeat(40);

export function isRefName(ref: string): boolean {
  return /^refs\/[^\s~^:?*[\\]+$/.test(ref) && !/\.\.|\/\/|\/\.|@\{|\.lock(\/|$)|[./]$/.test(ref);
}

const isFile = (path: string) => fs.existsSync(path) && fs.statSync(path).isFile();

function packedRefs(gitDir: string): Map<string, string> {
  const path = join(gitDir, "packed-refs");
  const lines = isFile(path) ? fs.readFileSync(path, "utf8").split("\n") : [];
  return new Map(
    lines.filter((line) => /^\w/.test(line)).map((line) => [line.slice(41), line.slice(0, 40)]),
  );
}

export function readRef(gitDir: string, ref: string): string | undefined {
  if (!isRefName(ref)) return undefined;
  const path = join(gitDir, ref);
  return isFile(path) ? fs.readFileSync(path, "utf8").trim() : packedRefs(gitDir).get(ref);
}

export function listRefs(gitDir: string, prefix: string): Map<string, string> {
  const refs = packedRefs(gitDir);
  for (const name of fs.readdirSync(join(gitDir, "refs"), { recursive: true, encoding: "utf8" })) {
    const sha = readRef(gitDir, `refs/${name}`);
    if (sha) refs.set(`refs/${name}`, sha);
  }
  const matching = [...refs].filter(([ref]) => ref.startsWith(prefix));
  return new Map(matching.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function writeRef(gitDir: string, ref: string, sha: string): void {
  if (!isRefName(ref)) throw new Error(`${ref} is not a valid ref name`);
  const path = join(gitDir, ref);
  if (sha === ABSENT) {
    fs.rmSync(path, { force: true });
    const packed = packedRefs(gitDir);
    if (!packed.delete(ref)) return;
    const lines = [...packed].map(([name, target]) => `${target} ${name}\n`);
    replaceFile(gitDir, join(gitDir, "packed-refs"), lines.join(""));
    return;
  }
  // Deleting `a/b` leaves an empty folder in the way of a later `a`.
  if (fs.existsSync(path) && !isFile(path)) fs.rmdirSync(path);
  fs.mkdirSync(dirname(path), { recursive: true });
  replaceFile(gitDir, path, `${sha}\n`);
}

/** The commit that a full id, a branch, a tag or a ref leads to. */
export function findCommit(gitDir: string, name: string): string | undefined {
  let sha = name;
  for (const prefix of ["refs/heads/", "refs/tags/", "refs/", ""]) {
    sha = readRef(gitDir, prefix + name) ?? name;
    if (sha !== name) break;
  }
  const object = findObject(gitDir, sha);
  if (object?.type === "tag") return findCommit(gitDir, object.bytes.toString("latin1", 7, 47));
  return object?.type === "commit" ? sha : undefined;
}
