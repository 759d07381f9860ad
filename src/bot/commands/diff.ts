import { reviewView } from "../repo/reviews.ts";
import { baseOf, type Call, type Reply, refusal } from "./call.ts";

export async function diff(call: Call): Promise<Reply> {
  const { visit, pull } = call;
  const head = pull?.state === "open" && visit.tips.get(pull.branch);
  if (!pull || !head) throw refusal("`diff` works only on an open pull request.");
  const review = await visit.access.reviews.of(visit, await baseOf(call, pull.base), head);
  return { says: "review", view: { review: reviewView(review) } };
}
