import { reviewView } from "../repo/reviews.ts";
import { baseOf, type CommandCall, type Reply, refusal } from "./call.ts";

export async function diff(call: CommandCall): Promise<Reply> {
  const { repo, pull } = call;
  const head = pull?.state === "open" && repo.tips.get(pull.branch);
  if (!pull || !head) throw refusal("`diff` works only on an open pull request.");
  const review = await repo.services.reviews.of(repo, await baseOf(call, pull.base), head);
  return { says: "review", view: { review: reviewView(review) } };
}
