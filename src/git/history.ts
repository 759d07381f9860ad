import { LRUCache } from "lru-cache";
import type { BranchHistory, Landing } from "../model/history.ts";
import { memo } from "../model/memo.ts";
import { git } from "./git.ts";
import { GitTree } from "./git-tree.ts";
import type { ObjectReader } from "./objects.ts";

/** Upstreams that share a file go back through the same commits, at about the same pace. */
const KEPT_TREES = 8;

/** The first-parent history of `head`. In a checkout, paths start at `folder`. */
export function gitHistory(folder: string, objects: ObjectReader, head: string): BranchHistory {
  const trees = new LRUCache<string, Promise<GitTree>>({
    max: KEPT_TREES,
    memoMethod: async (id) =>
      new GitTree((await git(folder, ["ls-tree", "-r", "-l", "-z", id])).out, objects),
  });
  const lastChange = memo(async (key): Promise<Landing | undefined> => {
    const [commit = "", ...paths] = key.split("\0");
    const args = ["rev-list", "--first-parent", "--max-count=1", commit, "--", ...paths];
    const id = (await git(folder, args)).out.trim();
    if (!id) return undefined;
    const [header = ""] = String((await objects.read(id))?.bytes).split("\n\n", 1);
    const at = Number(/^committer .*> (\d+)/m.exec(header)?.[1] ?? 0) * 1000;
    // A shallow clone's first commit still names its parent, but does not lead to it.
    const parent = (await objects.read(`${id}^`))?.id;
    return { id, at, parent, isCut: !parent && /^parent /m.test(header) };
  });
  return {
    head,
    lastChange: (commit, paths) => lastChange([commit, ...paths].join("\0")),
    tree: (commit) => trees.memo(commit),
  };
}
