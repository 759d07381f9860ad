import { contains, treeOf, WEB_COMMITTER, writeCommit } from "./commits.ts";
import { spawnGit } from "./run.ts";

/** The merged tree of two commits, or undefined when they conflict. */
export async function mergeCommits(gitDir: string, ours: string, theirs: string) {
  if (contains(gitDir, theirs, ours)) return treeOf(gitDir, theirs);
  const { code, stdout, stderr } = await spawnGit(gitDir, [
    "merge-tree",
    "--write-tree",
    ours,
    theirs,
  ]);
  if (code === 0) return stdout.toString().trim();
  if (code === 1) return undefined;
  throw new Error(`git merge-tree failed: ${stderr}`);
}

/** The tree of `onto` after the change between two commits, or undefined when that conflicts. */
export async function replay(gitDir: string, onto: string, from: string, to: string) {
  if (treeOf(gitDir, onto) === treeOf(gitDir, from)) return treeOf(gitDir, to);
  // git 2.39 cannot be told a merge base, so both sides are given `from` as their only parent.
  const graft = (sha: string) =>
    writeCommit(gitDir, {
      tree: treeOf(gitDir, sha),
      parents: [from],
      author: WEB_COMMITTER,
      committer: WEB_COMMITTER,
      message: sha,
    });
  return mergeCommits(gitDir, graft(onto), graft(to));
}
