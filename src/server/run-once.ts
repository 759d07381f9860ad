import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Octokit } from "octokit";
import { type Report, reconcile } from "../bot/reconcile.ts";
import { Reviews } from "../bot/repo/reviews.ts";
import { createClient, RateLimiter, unlessStatus } from "../forge/github/client.ts";
import { type Identity, identity, Repository } from "../forge/github/repository.ts";
import { Clone } from "../git/clone.ts";
import type { Templates } from "../messages/templates.ts";
import { Refusal } from "../model/finding.ts";
import type { Login } from "../net/credentials.ts";
import { Http } from "../net/http.ts";
import { Registry } from "../net/registry.ts";
import { memoryFactStore } from "../queue/fact-store.ts";
import type { UpstreamClient } from "../upstreams/source.ts";

/** A merge, or a sibling on another branch, calls for another round. */
const MAX_ROUNDS = 10;

export interface Run {
  owner: string;
  repo: string;
  apiUrl: string;
  token: string;
  writeIntervalMs: number;
  upstreamClient: UpstreamClient;
  templates: Templates;
  helm: string;
  logins: Login[];
}

/** Reconciles one repository with a token, and keeps nothing. */
export async function runOnce({
  owner,
  repo,
  apiUrl,
  upstreamClient,
  templates,
  ...run
}: Run): Promise<Report> {
  const token = async (): Promise<string> => run.token;
  const http = new Http();
  const octokit = createClient({
    apiUrl,
    http,
    token,
    rateLimiter: new RateLimiter(run.writeIntervalMs),
  });
  const found = await unlessStatus([401, 403, 404], octokit.rest.repos.get({ owner, repo }));
  if (!found) {
    const reason = `${owner}/${repo} does not exist, or the token is not valid for it.`;
    throw new Refusal("repository-missing", reason);
  }
  const repository = new Repository(octokit, found.data);
  const folder = await mkdtemp(join(tmpdir(), "chartwright-"));
  const services = {
    job: "run",
    repository,
    botUser: await whoIs(octokit),
    clone: new Clone(join(folder, "clone"), repository.data.clone_url, token),
    reader: async () => octokit,
    factStore: memoryFactStore(),
    http,
    registry: new Registry(http, run.logins),
    mayShow: () => repository.data.private,
    reviews: new Reviews(run.helm),
    upstreamClient,
    templates,
  };
  try {
    const pulls = new Map<number, Report["pulls"][number]>();
    for (let round = 1; ; round += 1) {
      const woken: string[] = [];
      const wake = async (jobs: string[]): Promise<void> => void woken.push(...jobs);
      const report = await reconcile(services, {
        messages: [],
        async ack() {},
        wake,
        isLastTry: true,
      });
      for (const pull of report.pulls) pulls.set(pull.number, pull);
      if (woken.length === 0 || round === MAX_ROUNDS)
        return { ...report, pulls: [...pulls.values()] };
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** REST's `/user` refuses the token of a workflow or an App; GraphQL answers for every kind. */
export async function whoIs({ graphql }: Octokit): Promise<Identity> {
  const { viewer } = await graphql<{ viewer: { login: string; databaseId: number } }>(
    "query { viewer { login databaseId } }",
  );
  return identity(viewer.login, viewer.databaseId);
}
