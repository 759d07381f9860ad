import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Report, reconcile } from "../bot/reconcile.ts";
import { memoryDiscoveryCache } from "../bot/repo/discovery-cache.ts";
import { memoryReviewCache } from "../bot/repo/review-cache.ts";
import type { RepoServices } from "../bot/repo/services.ts";
import type { Forge } from "../forge/forge.ts";
import type { Pull } from "../forge/pulls.ts";
import { Clone } from "../git/clone.ts";
import type { Templates } from "../messages/templates.ts";
import type { Login } from "../net/credentials.ts";
import type { Http } from "../net/http.ts";
import { Registry } from "../net/registry.ts";
import { memoryFactStore } from "../queue/fact-store.ts";
import type { SigningKey } from "../signing/keys.ts";
import { signerFor } from "../signing/sign.ts";
import type { UpstreamClient } from "../upstreams/source.ts";

/** A merge, or a sibling on another branch, calls for another round. */
const MAX_ROUNDS = 10;
/** Before each further try of a round that fails, as a merge does that closely follows another. */
const RETRY_DELAYS_MS = [1000, 4000];

interface Run {
  forge: Forge;
  http: Http;
  mayShow(fullName: string): boolean;
  upstreamClient: UpstreamClient;
  templates: Templates;
  helm: string;
  logins: Login[];
  signingKeys: SigningKey[];
}

/** Reconciles one repository with a token, and keeps nothing. */
export async function runOnce(run: Run): Promise<Report> {
  const folder = await mkdtemp(join(tmpdir(), "chartwright-"));
  try {
    return await reconcileUntilIdle(servicesFor(run, folder));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function servicesFor(
  { forge, http, mayShow, logins, signingKeys, upstreamClient, templates, helm }: Run,
  folder: string,
): RepoServices {
  return {
    job: "run",
    forge,
    clone: new Clone(join(folder, "clone"), forge.repo.cloneUrl, forge.gitToken),
    factStore: memoryFactStore(),
    http,
    registry: new Registry(http, logins),
    sign: signerFor(signingKeys, forge.repo.fullName),
    reportsChecks: false,
    mayShow,
    reviews: memoryReviewCache(),
    discoveries: memoryDiscoveryCache(),
    upstreamClient,
    templates,
    helm,
  };
}

/** The report is the last round's, with the pull requests of all. */
async function reconcileUntilIdle(services: RepoServices): Promise<Report> {
  const pulls = new Map<number, Pull>();
  const delays = [...RETRY_DELAYS_MS];
  for (let round = 1; ; round += 1) {
    const isLastTry = delays.length === 0 || round === MAX_ROUNDS;
    const woken: string[] = [];
    const report = await reconcile(services, {
      messages: [],
      async ack() {},
      wake: async (jobs) => void woken.push(...jobs),
      isLastTry,
    });
    for (const pull of report.pulls) pulls.set(pull.number, pull);
    if (report.failures.length > 0 && !isLastTry) await sleep(delays.shift());
    else if (woken.length === 0 || round === MAX_ROUNDS)
      return { ...report, pulls: [...pulls.values()] };
  }
}
