import { messageOf } from "../model/finding.ts";
import type { BranchHistory, Timeline } from "../model/history.ts";
import { once } from "../model/memo.ts";

/** Lends the time, and the checked-out branch's history. git is run only if that is asked for. */
export async function withTimeline<Result>(
  cwd: string,
  use: (timeline: Timeline) => Promise<Result>,
): Promise<Result> {
  let close: (() => Promise<void>) | undefined;
  const history = once(async (): Promise<BranchHistory | string> => {
    const [{ git }, { gitHistory }, { ObjectReader }] = await Promise.all([
      import("../git/git.ts"),
      import("../git/history.ts"),
      import("../git/objects.ts"),
    ]);
    let head: string;
    try {
      const { out } = await git(cwd, ["rev-parse", "--verify", "--quiet", "HEAD"], {
        tolerate: [1],
      });
      head = out.trim();
    } catch (error) {
      const [cause = ""] = messageOf(error).split("\n");
      return /not a git repository/.test(cause) ? "this is no git checkout" : cause;
    }
    if (!head || !(await git(cwd, ["ls-tree", head])).out) return "nothing here is committed";
    const objects = new ObjectReader(cwd);
    close = () => objects.close();
    return gitHistory(cwd, objects, head);
  });
  try {
    return await use({ now: Date.now(), history, waived: new Set() });
  } finally {
    await close?.();
  }
}
