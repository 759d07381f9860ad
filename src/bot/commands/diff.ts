import { reviewView } from "../../messages/review-view.ts";
import { reviewBranch } from "../repo/reviews.ts";
import { baseOf, type CommandCall, type Reply, refusal } from "./call.ts";

export async function diff(call: CommandCall): Promise<Reply> {
  const { repo, pull } = call;
  const { clone } = repo.services;
  const head = pull?.state === "open" && (pull.isFromFork ? pull.head : repo.tips.get(pull.branch));
  if (!pull || !head) throw refusal("`diff` works only on an open pull request.");
  if (!(await clone.treeId(head))) await clone.fetchCommit(head);
  const review = await reviewBranch(repo, await baseOf(call, pull.base), head);
  return { says: "review", view: { review: reviewView(review) } };
}
