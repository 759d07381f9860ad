import { z } from "zod";
import { ok, type Reply } from "../http/reply.ts";
import { authorize } from "../model/access.ts";
import { dequeuePull, enqueuePull } from "../model/merging.ts";
import { setDraft } from "../model/pulls.ts";
import { Refusal } from "../model/refusal.ts";
import { nodeId } from "../shapes/accounts.ts";
import type { Call, Routes } from "./call.ts";

const operation = z.object({
  query: z.string(),
  variables: z.object({ id: z.string().optional(), head: z.string().optional() }).default({}),
});

const KNOWN =
  /convertPullRequestToDraft|markPullRequestReadyForReview|(en|de)queuePullRequest|isInMergeQueue/;

// GraphQL reports its errors with status 200.
const failed = (type: string, message: string) => ok({ data: null, errors: [{ type, message }] });

async function answer(call: Call): Promise<Reply> {
  const { login } = call;
  const { query, variables } = call.input(operation);
  if (/^query\s*{\s*viewer\b/.test(query))
    return ok({ data: { viewer: { login, databaseId: call.site.account(login).id } } });
  const name = KNOWN.exec(query)?.[0];
  if (!name)
    return failed("UNSUPPORTED", "The stand-in knows only `viewer`, drafts and merge queues.");
  for (const repo of call.site.repositories.values()) {
    const pull = repo.pulls.find(({ id }) => nodeId("PR", id) === variables.id);
    if (!pull) continue;
    try {
      authorize(call.caller, repo, "pull_requests", "write");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return failed(error.status === 404 ? "NOT_FOUND" : "FORBIDDEN", error.message);
    }
    if (name === "isInMergeQueue")
      return ok({ data: { node: { isInMergeQueue: pull.state === "open" && !!pull.queueRef } } });
    if (pull.state === "closed") return failed("UNPROCESSABLE", "Pull request is closed");
    if (name === "enqueuePullRequest") {
      if (pull.queueRef) return failed("UNPROCESSABLE", "Pull request is already in the queue");
      if (variables.head !== pull.headSha) return failed("UNPROCESSABLE", "Head has changed");
      await enqueuePull(repo, pull, repo.resolve(pull.base), login);
    } else if (name === "dequeuePullRequest") dequeuePull(repo, pull, login);
    else setDraft(repo, pull, name === "convertPullRequestToDraft", login);
    const pullRequest = { id: variables.id, number: pull.number, isDraft: pull.draft };
    return ok({ data: { [name]: { clientMutationId: null, pullRequest } } });
  }
  return failed("NOT_FOUND", `Could not resolve to a node with the global id of '${variables.id}'`);
}

export const graphqlRoutes: Routes = { "POST /graphql": answer };
