import { readObject, writeObject } from "./objects.ts";

export const FOLDER = "40000";
export const SYMLINK = "120000";
export const SUBMODULE = "160000";

export interface Entry {
  path: string;
  mode: string;
  sha: string;
}

export type Content = string | Buffer;
export type Edits = Record<
  string,
  Content | null | { content: Content; mode: "100644" | "100755" | "120000" }
>;

export function readTree(gitDir: string, tree: string, prefix = ""): Entry[] {
  const bytes = readObject(gitDir, tree);
  const entries: Entry[] = [];
  for (let start = 0; start < bytes.length; ) {
    const space = bytes.indexOf(" ", start);
    const end = bytes.indexOf(0, space);
    entries.push({
      path: prefix + bytes.toString("utf8", space + 1, end),
      mode: bytes.toString("latin1", start, space),
      sha: bytes.toString("hex", end + 1, end + 21),
    });
    start = end + 21;
  }
  return entries;
}

export function walkTree(gitDir: string, tree: string, prefix = ""): Entry[] {
  return readTree(gitDir, tree, prefix).flatMap((entry) =>
    entry.mode === FOLDER ? [entry, ...walkTree(gitDir, entry.sha, `${entry.path}/`)] : [entry],
  );
}

export function filesIn(gitDir: string, tree: string): Entry[] {
  return walkTree(gitDir, tree).filter(({ mode }) => mode !== FOLDER && mode !== SUBMODULE);
}

export function findEntry(gitDir: string, tree: string, path: string): Entry | undefined {
  let entry: Entry | undefined = { path: "", mode: FOLDER, sha: tree };
  for (const name of path.split("/").filter(Boolean)) {
    if (entry?.mode !== FOLDER) return undefined;
    entry = readTree(gitDir, entry.sha).find((child) => child.path === name);
  }
  return entry && { ...entry, path };
}

export function editTree(gitDir: string, tree: string | undefined, edits: Edits): string {
  const entries = new Map((tree ? readTree(gitDir, tree) : []).map((entry) => [entry.path, entry]));
  const nested = new Map<string, Edits>();
  for (const [path, edit] of Object.entries(edits)) {
    const [name = "", ...rest] = path.split("/");
    if (rest.length > 0) {
      nested.set(name, Object.assign(nested.get(name) ?? {}, { [rest.join("/")]: edit }));
    } else if (edit === null) {
      entries.delete(name);
    } else {
      const kept = entries.get(name)?.mode === "100755" ? "100755" : "100644";
      const { content, mode } =
        typeof edit === "string" || Buffer.isBuffer(edit) ? { content: edit, mode: kept } : edit;
      entries.set(name, { path, mode, sha: writeObject(gitDir, "blob", Buffer.from(content)) });
    }
  }
  for (const [name, inner] of nested) {
    const old = entries.get(name);
    const sha = editTree(gitDir, old?.mode === FOLDER ? old.sha : undefined, inner);
    if (sha !== EMPTY_TREE) entries.set(name, { path: name, mode: FOLDER, sha });
    else if (old?.mode === FOLDER) entries.delete(name);
  }
  const records = [...entries.values()]
    .sort((a, b) => Buffer.compare(sortKey(a), sortKey(b)))
    .flatMap(({ mode, path, sha }) => [Buffer.from(`${mode} ${path}\0`), Buffer.from(sha, "hex")]);
  return writeObject(gitDir, "tree", Buffer.concat(records));
}

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

// git orders a folder as if its name ended in a slash.
const sortKey = ({ path, mode }: Entry) => Buffer.from(mode === FOLDER ? `${path}/` : path);
