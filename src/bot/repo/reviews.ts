import type { GitTree } from "../../git/git-tree.ts";
import { type Change, type ChangeReview, reviewChange } from "../../review/repository/review.ts";
import type { BaseBranch, RepoContext } from "./context.ts";
import { shortDigest } from "./markers.ts";

/** What merging a commit into a base would do to a cluster. */
export async function reviewBranch(
  repo: RepoContext,
  base: BaseBranch,
  head: string,
): Promise<ChangeReview> {
  const { job, reviews, helm } = repo.services;
  const { review, macros } = base.planContext.config;
  const key = `${job} ${base.tip} ${head} ${shortDigest(JSON.stringify([review, macros]))}`;
  const known = await reviews.get(key);
  if (known) return known;
  const made = await reviewChange(await changeOf(repo, base, head), helm);
  if (!made.isIncomplete) await reviews.set(key, made);
  return made;
}

/** What merging would change or, while there is a conflict, what the branch itself has changed. */
export async function changeOf(
  repo: RepoContext,
  base: BaseBranch,
  head: string,
): Promise<Change & { whole: { before: GitTree; after: GitTree } }> {
  const { clone } = repo.services;
  const { tree, conflicts } = await clone.merge(base.tip, head);
  const fork = conflicts.length > 0 ? await clone.mergeBase(base.tip, head) : undefined;
  const [before, after] = [
    await clone.tree(fork ?? base.tip),
    await clone.tree(fork ? head : tree),
  ];
  const next = repo.planContextLike(base, after).tree;
  return {
    base: fork ? repo.planContextLike(base, before) : base.planContext,
    after: next,
    paths: after.differences(before).filter((path) => !next.hides?.(path)),
    whole: { before, after },
  };
}
