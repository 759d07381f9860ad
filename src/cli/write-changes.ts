import {
  chmodSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, Refusal } from "../model/finding.ts";
import type { FileChange } from "../model/plan.ts";
import { foldersAbove } from "../model/tree.ts";

/** Writes every file beside its place first, so that a full disk or a locked folder changes nothing. */
export function writeChanges(root: string, changes: readonly FileChange[]): void {
  const staged = (path: string): string => `${join(root, path)}.chartwright-${process.pid}`;
  const made: string[] = [];
  for (const { path, before, after } of changes) {
    if (!after) continue;
    try {
      const folder = mkdirSync(dirname(join(root, path)), { recursive: true });
      if (folder) made.push(folder);
      const old = statSync(join(root, path), { throwIfNoEntry: false });
      if (old?.isDirectory()) throw new Error("a folder has its name");
      writeFileSync(staged(path), after.bytes, {
        flag: "wx",
        mode: after.executable ? 0o777 : 0o666,
      });
      made.push(staged(path));
      if (old && before?.executable === after.executable) chmodSync(staged(path), old.mode);
    } catch (error) {
      for (const leftover of made) rmSync(leftover, { recursive: true, force: true });
      throw new Refusal(
        "write-failed",
        `cannot be written (${messageOf(error)}); nothing was changed.`,
        { file: path },
      );
    }
  }
  for (const { path, after } of changes) {
    if (after) renameSync(staged(path), join(root, path));
    else remove(root, path);
  }
}

function remove(root: string, path: string): void {
  rmSync(join(root, path));
  for (const folder of foldersAbove(path).slice(0, -1)) {
    if (readdirSync(join(root, folder)).length > 0) return;
    rmdirSync(join(root, folder));
  }
}
