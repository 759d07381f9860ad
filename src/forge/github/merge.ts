import * as z from "zod";
import { messageOf } from "../../model/finding.ts";
import type { MergeResult } from "../pulls.ts";
import { type RepoClient, statusOf } from "./client.ts";

interface PullHead {
  number: number;
  /** GraphQL's. */
  id: string | undefined;
  head: string;
}

const graphqlFailure = z.object({ errors: z.array(z.object({ message: z.string() })) });

/** GitHub tells its reasons for refusing a merge apart only by their words. */
export async function mergePull(client: RepoClient, pull: PullHead): Promise<MergeResult> {
  const { pulls } = client.octokit.rest;
  const at = { ...client.at, pull_number: pull.number };
  let refusal = "";
  for (const merge_method of ["squash", "merge", "rebase"] as const) {
    try {
      return { merged: (await pulls.merge({ ...at, sha: pull.head, merge_method })).data.merged };
    } catch (error) {
      if (![403, 405, 409].includes(statusOf(error) ?? 0)) throw error;
      refusal = messageOf(error).replace(/ - https:\S+$/, "");
      if (!/not allowed/i.test(refusal)) break;
    }
  }
  if (/head branch was modified/i.test(refusal)) return { merged: false };
  if (/base branch was modified/i.test(refusal)) return { merged: false, refusal, isPassing: true };
  if (/through the merge queue/i.test(refusal)) return enqueue(client, pull);
  if (!/status check|out of date/i.test(refusal)) return { merged: false, refusal };
  // A branch that is behind is told that its checks are "expected", however green they are.
  const state = (await pulls.get(at)).data.mergeable_state;
  return { merged: false, refusal, isBehind: state === "behind", isPassing: state === "unknown" };
}

async function enqueue({ octokit }: RepoClient, { id, head }: PullHead): Promise<MergeResult> {
  const query = `mutation ($id: ID!, $head: GitObjectID!) {
    enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { clientMutationId }
  }`;
  try {
    await octokit.graphql(query, { id, head });
    return { merged: false, isQueued: true };
  } catch (error) {
    const [reason] = graphqlFailure.safeParse(error).data?.errors ?? [];
    if (!reason) throw error;
    return { merged: false, refusal: reason.message };
  }
}
