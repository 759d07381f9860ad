import { userShape } from "../shapes/accounts.ts";
import { commentShape } from "../shapes/issues.ts";
import { listedPullShape } from "../shapes/pulls.ts";
import { emit } from "./events.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { newComment } from "./issues.ts";
import { type Pull, timestamp } from "./records.ts";

export interface ReviewText {
  body?: string;
  /** The texts of its comments on lines. */
  lines?: string[];
}

export function submitReview(
  repo: HostedRepository,
  pull: Pull,
  { body, lines = [] }: ReviewText,
  by: string,
): void {
  const id = repo.site.nextId();
  emit(repo, "pull_request_review", by, () => ({
    action: "submitted",
    pull_request: listedPullShape(repo, pull),
    review: {
      id,
      body: body ?? null,
      user: userShape(repo.site, by),
      state: "commented",
      commit_id: pull.headSha,
      submitted_at: timestamp(),
    },
  }));
  for (const text of lines) {
    const comment = newComment(repo, text, by);
    pull.lineComments.push(comment);
    emit(repo, "pull_request_review_comment", by, () => ({
      action: "created",
      pull_request: listedPullShape(repo, pull),
      comment: { ...commentShape(repo, pull, comment), pull_request_review_id: id },
    }));
  }
}
