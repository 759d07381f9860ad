import type { After } from "../../config/policy.ts";
import { findingOf } from "../../model/finding.ts";
import type { BranchHistory, Landing } from "../../model/history.ts";
import { type FileTree, foldersAbove, isWithin, withoutPaths } from "../../model/tree.ts";
import type { FollowedUpstream } from "../followed.ts";
import { heldEarlier } from "./earlier.ts";
import { type Holding, wasHeld } from "./holdings.ts";
import type { Arrival } from "./standing.ts";

/** Once the wait is known to be over, no more commits than this are read to find its start. */
const MAX_COMMITS = 50;

/** The commit since which the earlier paths have held this without a break. None, if `head` lacks it. */
export async function arrivalOf(
  followed: FollowedUpstream,
  after: After,
  held: readonly Holding[],
  { history, now, ignore }: { history: BranchHistory; now: number; ignore: readonly string[] },
): Promise<Arrival | undefined> {
  const placesAt = async (commit: string): Promise<string[] | undefined> => {
    const tree = withoutPaths(await history.tree(commit), ignore);
    try {
      const then = await heldEarlier(followed, after, tree);
      return wasHeld(held, then) ? placesOf(tree, then) : undefined;
    } catch (error) {
      // A file that could not be read then held nothing, but a host that is down proves nothing.
      if (findingOf(error).rule === "lookup-failed") throw error;
      return undefined;
    }
  };
  let oldest: Landing | undefined;
  let commit: string | undefined = history.head;
  for (let count = 0; commit; count += 1) {
    const places = await placesAt(commit);
    if (!places) break;
    if (oldest && count >= MAX_COMMITS && oldest.at + after.for <= now) return { at: oldest.at };
    oldest = await history.lastChange(commit, places);
    // Some other file has made the difference since, such as the one that names a chart's repository.
    if (oldest && oldest.id !== commit && !(await placesAt(oldest.id)))
      oldest = await history.lastChange(commit, ["."]);
    commit = oldest?.parent;
  }
  return oldest && { at: oldest.at, commit: oldest.isCut ? undefined : oldest.id };
}

/** A file that a package's patches make is not in git, so the package's folder stands for it. */
function placesOf(tree: FileTree, holdings: readonly Holding[]): string[] {
  const paths = tree.paths();
  const isThere = (folder: string): boolean => paths.some((path) => isWithin(path, folder));
  const places = holdings.flatMap(({ file, settledBy = [] }) => [
    paths.includes(file) ? file : (foldersAbove(file).find(isThere) ?? "."),
    ...settledBy,
  ]);
  return [...new Set(places)].sort();
}
