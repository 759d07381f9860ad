import {
  chmodSync,
  copyFileSync,
  lstatSync,
  readdirSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { sameFile } from "../model/draft.ts";
import { messageOf, Refusal } from "../model/finding.ts";
import type { FileChange } from "../model/plan.ts";
import { DiskTree, STAGING_FOLDER } from "./disk-tree.ts";
import { Journal } from "./journal.ts";

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/** Writes every change or none, and none if a file is no longer as it was read. */
export function writeChanges(root: string, changes: readonly FileChange[]): void {
  if (changes.length === 0) return;
  alone(root, (journal) => {
    eachFile(changes, (change, index) => stage(journal, change, index));
    journal.begin(changes);
    try {
      eachFile(changes, (change, index) => {
        // Staging takes a while, and an editor heeds no lock.
        requireUnchanged(root, change);
        journal.apply(change, index);
      });
    } catch (error) {
      journal.undo();
      throw error;
    }
    journal.end();
  });
}

/** Takes back what a killed run left half written. It must come before any file is read. */
export function undoKilledWrites(root: string): void {
  if (readdirSync(root).some((name) => STAGING_FOLDER.test(name))) alone(root, () => {});
}

/** Each run makes its folder before it looks for others', so two never both go on. */
function alone(root: string, work: (journal: Journal) => void): void {
  holdSignals();
  const own = Journal.ofThisRun(root);
  try {
    own.open();
    const others = own.others();
    const rival = others.find((other) => other.isRunning);
    if (rival) {
      const reason = `shows that another run is writing here; nothing was changed. Run this again, or remove the folder if there is no such run.`;
      throw new Refusal("write-failed", reason, { file: rival.name });
    }
    for (const other of others) other.recover();
    work(own);
  } catch (error) {
    throw asRefusal(error, own.name);
  } finally {
    own.close();
  }
}

let release: NodeJS.Immediate | undefined;

/** Node runs a listener only between tasks, so a signal ends the process after this task. */
function holdSignals(): void {
  if (release) clearImmediate(release);
  else for (const signal of ENDING_SIGNALS) process.on(signal, endBy);
  // A signal that is waiting is delivered within one whole turn of the event loop.
  release = setImmediate(() => {
    release = setImmediate(releaseSignals);
  });
}

function releaseSignals(): void {
  release = undefined;
  for (const signal of ENDING_SIGNALS) process.off(signal, endBy);
}

function endBy(signal: NodeJS.Signals): void {
  releaseSignals();
  process.kill(process.pid, signal);
}

function stage(journal: Journal, change: FileChange, index: number): void {
  const { path, before, after } = change;
  const place = join(journal.root, path);
  const old = requireUnchanged(journal.root, change);
  if (before) copyFileSync(place, journal.copyOf(index, "old"));
  if (!after) return;
  const staged = journal.copyOf(index, "new");
  writeFileSync(staged, after.bytes, { mode: after.executable ? 0o777 : 0o666 });
  if (old && before?.executable === after.executable) chmodSync(staged, old.mode);
}

function requireUnchanged(root: string, { path, before }: FileChange): Stats | undefined {
  const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
  if (stats?.isDirectory()) throw new Error("a folder has its name");
  if (sameFile(before, new DiskTree(root).load(path))) return stats;
  const reason = "has changed since it was read; nothing was written. Run the command again.";
  throw new Refusal("write-failed", reason, { file: path });
}

function eachFile(
  changes: readonly FileChange[],
  step: (change: FileChange, index: number) => void,
): void {
  for (const [index, change] of changes.entries()) {
    try {
      step(change, index);
    } catch (error) {
      throw asRefusal(error, change.path);
    }
  }
}

function asRefusal(error: unknown, file: string): Refusal {
  if (error instanceof Refusal) return error;
  const reason = `cannot be written (${messageOf(error)}); nothing was changed.`;
  return new Refusal("write-failed", reason, { file });
}
