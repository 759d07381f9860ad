import { Refusal } from "../model/finding.ts";
import type { Release } from "../model/release.ts";
import { type FileTree, readText } from "../model/tree.ts";
import { formatVersion } from "../model/version.ts";
import type { Reference } from "../targets/target.ts";
import type { FollowedUpstream } from "./followed.ts";
import { spell } from "./spelling.ts";

type DigestState = "current" | "stale" | "unknown";

/**
 * Whether a reference's tag has been pushed again since its digest was written. It is `unknown`
 * where the registry no longer has the tag, or a mirror gives no digest. A failed look-up throws.
 */
export async function digestState(
  tree: FileTree,
  reference: Reference,
  release: Release,
): Promise<DigestState> {
  const { version, digest, managedBy, file } = reference;
  if (!digest || !version || managedBy) return "current";
  try {
    const { edits } = await reference.rewrite({
      release,
      formatLike: (old) => formatVersion(old ?? version),
    });
    const text = await readText(tree, file);
    return edits.some((edit) => text.slice(edit.start, edit.end) !== edit.text)
      ? "stale"
      : "current";
  } catch (error) {
    if (error instanceof Refusal && error.rule === "image-missing") return "unknown";
    throw error;
  }
}

/** The state of each digest that is held for this release. */
export async function digestStates(
  followed: FollowedUpstream,
  release: Release,
): Promise<DigestState[]> {
  const siblings = await followed.references();
  const writing = { upstream: followed.upstream, release, byPerson: false, siblings };
  return Promise.all(
    siblings
      .filter(({ digest }) => digest === "held")
      .map(async (reference) =>
        (await spell(reference, writing)).order === 0
          ? digestState(followed.tree, reference, release)
          : "current",
      ),
  );
}
