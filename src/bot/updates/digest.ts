import { formatVersion } from "../../model/version.ts";
import { type Choice, isHeldEverywhere } from "../../plan/choose.ts";
import { digestState } from "../../plan/digests.ts";

/** Where a choice moves no version, but its tag was pushed again: the start of the new digest. */
export async function newDigest(choice: Choice): Promise<string | undefined> {
  const { followed, release } = choice;
  const pinned = (await followed.references()).filter(({ digest }) => digest === "held");
  if (pinned.length === 0 || !(await isHeldEverywhere(choice))) return undefined;
  const digests = new Set<string>();
  for (const reference of pinned) {
    if ((await digestState(followed.tree, reference, release)) !== "stale") continue;
    const { edits } = await reference.rewrite({
      release,
      formatLike: (old) => formatVersion(old ?? reference.version ?? release.version),
    });
    for (const { text } of edits)
      for (const digest of text.match(/[0-9a-f]{64}/g) ?? []) digests.add(digest.slice(0, 12));
  }
  return [...digests].sort().join("+") || undefined;
}
