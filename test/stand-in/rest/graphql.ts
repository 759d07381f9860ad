import { z } from "zod";
import { ok, type Reply } from "../http/reply.ts";
import { authorize } from "../model/access.ts";
import { setDraft } from "../model/pulls.ts";
import { Refusal } from "../model/refusal.ts";
import { nodeId } from "../shapes/accounts.ts";
import type { Call, Routes } from "./call.ts";

const operation = z.object({
  query: z.string(),
  variables: z.object({ id: z.string().optional() }).default({}),
});

// GraphQL reports its errors with status 200.
const failed = (type: string, message: string) => ok({ data: null, errors: [{ type, message }] });

function answer(call: Call): Reply {
  const { login } = call;
  const { query, variables } = call.input(operation);
  if (/^query\s*{\s*viewer\b/.test(query))
    return ok({ data: { viewer: { login, databaseId: call.site.account(login).id } } });
  const name = /\b(convertPullRequestToDraft|markPullRequestReadyForReview)\s*\(/.exec(query)?.[1];
  if (!name)
    return failed("UNSUPPORTED", "The stand-in knows only `viewer` and the draft mutations.");
  for (const repo of call.site.repositories.values()) {
    const pull = repo.pulls.find(({ id }) => nodeId("PR", id) === variables.id);
    if (!pull) continue;
    try {
      authorize(call.caller, repo, "pull_requests", "write");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return failed(error.status === 404 ? "NOT_FOUND" : "FORBIDDEN", error.message);
    }
    if (pull.state === "closed") return failed("UNPROCESSABLE", "Pull request is closed");
    setDraft(repo, pull, name === "convertPullRequestToDraft", login);
    const pullRequest = { id: variables.id, number: pull.number, isDraft: pull.draft };
    return ok({ data: { [name]: { clientMutationId: null, pullRequest } } });
  }
  return failed("NOT_FOUND", `Could not resolve to a node with the global id of '${variables.id}'`);
}

export const graphqlRoutes: Routes = { "POST /graphql": answer };
