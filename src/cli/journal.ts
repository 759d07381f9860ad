import { createHash } from "node:crypto";
import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { messageOf, Refusal } from "../model/finding.ts";
import type { FileChange } from "../model/plan.ts";
import { foldersAbove, type TreeFile } from "../model/tree.ts";
import { DiskTree, STAGING_FOLDER } from "./disk-tree.ts";

const LIST = "journal.json";
/** A process of another host or container cannot be asked whether it runs. */
const FOREIGN_RUN_MS = 10 * 60_000;

// A repository may come with such a folder, so its paths are not trusted.
const innerPath = z.string().refine((path) => !/(^|[/\\])(\.\.|\.git)([/\\]|$)/i.test(path));
const entry = z.object({ path: innerPath, before: z.string(), after: z.string() });
const list = z.object({ version: z.literal(1), files: z.array(entry) });
type JournalEntry = z.infer<typeof entry>;

/**
 * The folder in which one run keeps the new and the old copy of each file while it writes. It lies
 * at the root, where Helm renders nothing. While it has its list, the run can be taken back.
 */
export class Journal {
  #files: JournalEntry[] = [];

  constructor(
    readonly root: string,
    readonly name: string,
  ) {}

  static ofThisRun(root: string): Journal {
    const mark = Math.random().toString(36).slice(2);
    return new Journal(root, `.chartwright-${process.pid}-${mark}@${thisHost()}`);
  }

  get isRunning(): boolean {
    const [, pid, host] = STAGING_FOLDER.exec(this.name) ?? [];
    if (host === thisHost()) return Number(pid) !== process.pid && isAlive(Number(pid));
    const stats = lstatSync(this.#inside(""), { throwIfNoEntry: false });
    return stats !== undefined && Date.now() - stats.mtimeMs < FOREIGN_RUN_MS;
  }

  others(): Journal[] {
    return readdirSync(this.root)
      .filter((name) => name !== this.name && STAGING_FOLDER.test(name))
      .map((name) => new Journal(this.root, name));
  }

  copyOf(index: number, age: "old" | "new"): string {
    return this.#inside(`${index}.${age}`);
  }

  open(): void {
    mkdirSync(this.#inside(""));
    writeFileSync(this.#inside(".gitignore"), "*\n");
  }

  begin(changes: readonly FileChange[]): void {
    this.#files = changes.map(({ path, before, after }) => ({
      path,
      before: contentDigest(before),
      after: contentDigest(after),
    }));
    writeFileSync(this.#inside("list"), JSON.stringify({ version: 1, files: this.#files }));
    renameSync(this.#inside("list"), this.#inside(LIST));
  }

  apply({ path, after }: FileChange, index: number): void {
    if (after) this.#replace(path, this.copyOf(index, "new"));
    else this.#remove(path);
  }

  end(): void {
    rmSync(this.#inside(LIST), { force: true });
  }

  /** A folder whose list could not be worked off stays for the next run. */
  close(): void {
    if (!existsSync(this.#inside(LIST))) rmSync(this.#inside(""), { recursive: true, force: true });
  }

  /** Puts back each file that is still as this run wrote it. */
  undo(): void {
    try {
      for (const [index, { path, before, after }] of this.#files.entries()) {
        const isWritten = this.#digestAt(path) === after;
        rmSync(this.#beside(path), { force: true });
        if (!isWritten) continue;
        if (before === "") this.#remove(path);
        else if (this.#digestAt(`${this.name}/${index}.old`) !== before)
          throw new Error(`the old copy of ${path} is damaged`);
        else this.#replace(path, this.copyOf(index, "old"));
      }
    } catch (error) {
      throw this.#stuck(messageOf(error));
    }
    this.end();
  }

  /** Takes back a run that was killed, unless a person has built on what it left. */
  recover(): void {
    const stored = new DiskTree(this.root).load(`${this.name}/${LIST}`);
    try {
      if (stored) this.#files = list.parse(JSON.parse(stored.bytes.toString())).files;
    } catch {
      throw this.#stuck(`${LIST} cannot be read`);
    }
    const edited = this.#files.find(
      ({ path, before, after }) => ![before, after].includes(this.#digestAt(path)),
    );
    if (edited) throw this.#stuck(`${edited.path} has changed since`);
    this.undo();
    this.close();
  }

  #stuck(cause: string): Refusal {
    const reason = `is left from a run that wrote only some of its files, and cannot be taken back (${cause}). Look over the changed files, then remove this folder.`;
    return new Refusal("write-failed", reason, { file: this.name });
  }

  #digestAt(path: string): string {
    return contentDigest(new DiskTree(this.root).load(path));
  }

  #replace(path: string, copy: string): void {
    const place = join(this.root, path);
    mkdirSync(dirname(place), { recursive: true });
    try {
      renameSync(copy, place);
    } catch (error) {
      if (!hasCode(error, "EXDEV")) throw error;
      // The file is on another mount, as a volume of a container is.
      copyFileSync(copy, this.#beside(path));
      renameSync(this.#beside(path), place);
    }
  }

  #remove(path: string): void {
    rmSync(join(this.root, path));
    for (const folder of foldersAbove(path).slice(0, -1)) {
      if (readdirSync(join(this.root, folder)).length > 0) return;
      rmdirSync(join(this.root, folder));
    }
  }

  /** Helm passes over a file in `templates/` that starts with a dot. */
  #beside(path: string): string {
    return join(this.root, dirname(path), `.${basename(path).slice(0, 50)}.chartwright`);
  }

  #inside(name: string): string {
    return join(this.root, this.name, name);
  }
}

function contentDigest(file: TreeFile | undefined): string {
  if (!file) return "";
  return createHash("sha256").update(file.bytes).digest("hex") + (file.executable ? "x" : "");
}

function thisHost(): string {
  return hostname().replace(/[^\w.-]/g, "_");
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}
