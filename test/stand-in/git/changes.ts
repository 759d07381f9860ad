import { treeOf } from "./commits.ts";
import { readObject } from "./objects.ts";
import { type Entry, filesIn } from "./trees.ts";

export interface Change {
  path: string;
  status: "added" | "removed" | "modified";
  before: Entry | undefined;
  after: Entry | undefined;
}

export function changesBetween(gitDir: string, from: string | undefined, to: string): Change[] {
  const index = (sha: string | undefined) =>
    new Map((sha ? filesIn(gitDir, treeOf(gitDir, sha)) : []).map((file) => [file.path, file]));
  const [old, current] = [index(from), index(to)];
  return [...new Set([...old.keys(), ...current.keys()])].sort().flatMap((path): Change[] => {
    const [before, after] = [old.get(path), current.get(path)];
    if (before?.sha === after?.sha && before?.mode === after?.mode) return [];
    return [{ path, before, after, status: !before ? "added" : after ? "modified" : "removed" }];
  });
}

/** Unlike git, this does not count a line that only moved; that saves a spawn per pull request. */
export function countLines(gitDir: string, { before, after }: Change) {
  const lines = (file: Entry | undefined) =>
    (file &&
      readObject(gitDir, file.sha)
        .toString()
        .match(/[^\n]*\n|[^\n]+/g)) ??
    [];
  const balance = new Map<string, number>();
  for (const line of lines(before)) balance.set(line, (balance.get(line) ?? 0) - 1);
  for (const line of lines(after)) balance.set(line, (balance.get(line) ?? 0) + 1);
  const total = (sign: number) =>
    [...balance.values()].reduce((sum, count) => sum + Math.max(count * sign, 0), 0);
  return { additions: total(1), deletions: total(-1) };
}
