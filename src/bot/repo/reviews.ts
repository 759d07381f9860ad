import { LRUCache } from "lru-cache";
import { type Finding, isError } from "../../model/finding.ts";
import { type Change, type ChangeReview, reviewChange } from "../../review/repository/review.ts";
import { shorten } from "../../text/lines.ts";
import type { BaseBranch, RepoContext } from "./context.ts";
import { shortDigest } from "./markers.ts";

const CACHE_CHARACTERS = 8_000_000;
const SHOWN_AT_LEAST = 5;
const SHOWN_AT_MOST = 12;
/** Characters, for all of a review's findings and for its images. */
const ROOM = { findings: 14_000, images: 4000 };

/** Reviews branches. Rendering is slow, so a review is kept while its two trees stay the same. */
export class Reviews {
  readonly #known = new LRUCache<string, ChangeReview>({
    maxSize: CACHE_CHARACTERS,
    sizeCalculation: (review) => JSON.stringify(review).length,
  });

  constructor(readonly helm: string) {}

  async of(repo: RepoContext, base: BaseBranch, head: string): Promise<ChangeReview> {
    const { review, macros } = base.planContext.config;
    const key = `${repo.services.job} ${base.tip} ${head} ${shortDigest(JSON.stringify([review, macros]))}`;
    const found =
      this.#known.get(key) ?? (await reviewChange(await changeOf(repo, base, head), this.helm));
    if (!found.isIncomplete) this.#known.set(key, found);
    return found;
  }
}

/** What merging would change or, while there is a conflict, what the branch itself has changed. */
export async function changeOf(repo: RepoContext, base: BaseBranch, head: string): Promise<Change> {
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
  };
}

/** For the `review` template: a verdict, the few lines that matter, and the rest to be folded. */
export function reviewView({
  findings,
  images,
}: Pick<ChangeReview, "findings" | "images">): object {
  const count = (severity: Finding["severity"]): number =>
    findings.filter((found) => found.severity === severity).length;
  const [errors, warnings, notes] = [count("error"), count("warning"), count("note")];
  const shown = Math.min(Math.max(errors + warnings, SHOWN_AT_LEAST), SHOWN_AT_MOST);
  let room = ROOM.findings;
  const folded = findings
    .filter(({ detail }, index) => detail || index >= shown)
    .map((found) => ({ ...found, detail: found.detail && shorten(found.detail, 1200) }))
    .filter(({ message, detail = "" }) => {
      room -= message.length + detail.length;
      return room > 0;
    });
  const listed = findings
    .slice(shown)
    .filter(({ message }) => folded.some((found) => found.message === message));
  const counts = Object.entries({ error: errors, warning: warnings, note: notes }).filter(
    ([, number]) => number > 0,
  );
  return {
    errors,
    warnings,
    counts: counts
      .map(([word, number]) => `${number} ${word}${number === 1 ? "" : "s"}`)
      .join(", "),
    shown: findings.slice(0, shown).map((found) => ({ ...found, detail: undefined })),
    folded,
    more: Math.max(findings.length - shown, 0),
    leftOut: Math.max(findings.length - shown - listed.length, 0),
    images: shorten(images.join("\n"), ROOM.images),
  };
}

export function blocksMerge({ findings, isIncomplete }: ChangeReview): boolean {
  return isIncomplete || findings.some(isError);
}
