import type { CheckOptions } from "../check/context.ts";
import { messageOf } from "../model/finding.ts";
import { UsageError } from "./context.ts";

/** Lends the tree at `--base`, and the paths that have changed here since the two parted. */
export async function withBase<Result>(
  cwd: string,
  ref: string | undefined,
  use: (change: Pick<CheckOptions, "base" | "changed">) => Promise<Result>,
): Promise<Result> {
  if (ref === undefined) return use({});
  const [{ git }, { GitTree }, { ObjectReader }] = await Promise.all([
    import("../git/git.ts"),
    import("../git/git-tree.ts"),
    import("../git/objects.ts"),
  ]);
  const ask = async (...args: string[]): Promise<string> =>
    (await git(cwd, args, { tolerate: [1] })).out;
  const refusal = (cause: string): UsageError =>
    new UsageError(`--base ${JSON.stringify(ref)} ${cause}.`);
  if (!/^[^-\p{Cc}]\P{Cc}*$/u.test(ref)) throw refusal("is not a branch, tag or commit");
  const objects = new ObjectReader(cwd);
  try {
    await ask("rev-parse", "--git-dir").catch((error) => {
      throw refusal(`needs a git repository (${messageOf(error)})`);
    });
    // The name goes to git as data on its input; only ids become arguments.
    const commit = (await objects.read(`${ref}^{commit}`))?.id;
    if (!commit) throw refusal("names no commit here; fetch it first");
    const fork = (await ask("merge-base", commit, "HEAD")).trim();
    if (!fork) throw refusal("shares no history with HEAD; in a shallow clone, fetch more of it");
    const [listing, edited, added] = await Promise.all([
      ask("ls-tree", "-r", "-l", "-z", commit),
      ask("diff", "--name-only", "--no-renames", "--relative", "-z", fork, "--"),
      ask("ls-files", "--others", "--exclude-standard", "-z"),
    ]);
    const changed = (edited + added).split("\0").filter((path) => path !== "");
    return await use({ base: new GitTree(listing, objects), changed });
  } finally {
    await objects.close();
  }
}
