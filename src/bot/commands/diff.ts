import { reviewView } from "../../messages/review-view.ts";
import { reviewBranch } from "../repo/reviews.ts";
import { baseOf, type CommandCall, type Reply, refusal } from "./call.ts";

export async function diff(call: CommandCall): Promise<Reply> {
  const { repo, pull } = call;
  const head = pull?.state === "open" && repo.tips.get(pull.branch);
  if (!pull || !head) throw refusal("`diff` works only on an open pull request.");
  const review = await reviewBranch(repo, await baseOf(call, pull.base), head);
  return { says: "review", view: { review: reviewView(review) } };
}
