import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { forgetEpochs, invalidate } from "../bot/repo/cache-epochs.ts";
import { FOLLOWS, factKey, fingerprint, INSTALLED } from "../bot/repo/facts.ts";
import { messageOf } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { isOnForge, type Origin } from "../model/origin.ts";
import type { FactStore } from "../queue/fact-store.ts";
import { compareCodeUnits } from "../text/order.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import type { JobServices } from "./job-services.ts";
import { type Job, jobName, parseJob, type RepositoryJob } from "./jobs.ts";

const BATCHES_AT_ONCE = 4;
/** A batch that takes longer goes on, but no longer counts among those. */
const SLOW_MS = 1000;

/** A repository that follows an upstream, and the releases that it last saw there. */
interface Subscriber {
  job: RepositoryJob;
  origin: Origin;
  seen?: string;
}

/** Asks each upstream once, as one of its followers, and wakes those that saw other releases. */
export async function poll(services: JobServices, job: Job): Promise<void> {
  const { queue, factStore } = services.host;
  await queue.add([jobName(job)], services.settings.CHARTWRIGHT_POLL_INTERVAL);
  const all = await subscribers(factStore);
  const byUpstream = groupBy(all, ({ origin }) => factKey(origin));
  if (services.exceeded) {
    // Each then looks for itself, and the one whose upstream is too large fails alone.
    await services.host.own.log("warn", { cause: services.exceeded }, "The poll was stopped");
    await invalidate(factStore, [...byUpstream.keys()]);
    return queue.add([...new Set(all.map((follower) => jobName(follower.job)))]);
  }
  await forgetEpochs(factStore, new Set(byUpstream.keys()));
  const { polling } = services;
  const limit = pLimit(BATCHES_AT_ONCE);
  const batches = [...groupBy(byUpstream.values(), batchOf)].filter(([key]) => !polling.has(key));
  await Promise.all(
    batches.map(async ([key, batch]) => {
      polling.add(key);
      let asked: Promise<unknown> = Promise.resolve();
      await limit(() => {
        asked = pollBatch(services, batch).finally(() => polling.delete(key));
        return Promise.race([asked, sleep(SLOW_MS, undefined, { ref: false })]);
      });
      await asked;
    }),
  );
}

/** One installation's upstreams at one host are asked in turn, so a silent host holds up no other. */
function batchOf(followers: Subscriber[]): string {
  const [asker] = askers(followers);
  if (!asker) return "";
  const { origin, job } = asker;
  const [host] = origin.repository.replace(/^\w+:\/\//, "").split("/");
  return `${job.installation} ${isOnForge(origin) ? (origin.host ?? origin.kind) : host}`;
}

async function pollBatch(services: JobServices, batch: Subscriber[][]): Promise<void> {
  for (const followers of batch) await pollUpstream(services, followers);
}

/** In a fixed order, so that the same few tokens serve every upstream and every poll. */
async function subscribers(factStore: FactStore): Promise<Subscriber[]> {
  const all = await FOLLOWS.byTopic(factStore, "");
  return all
    .sort((a, b) => compareCodeUnits(a.job, b.job))
    .flatMap((fact) => {
      const job = parseJob(fact.job);
      return job.kind === "repository" ? { ...fact, job } : [];
    });
}

async function pollUpstream(services: JobServices, followers: Subscriber[]): Promise<void> {
  const { host } = services;
  for (const asker of askers(followers)) {
    const upstream = factKey(asker.origin);
    try {
      const upstreamClient = await pollClient(services, asker.job);
      const releases = await upstreamClient?.source(upstream, asker.origin).list();
      const now = releases && fingerprint(releases);
      const behind = followers.filter(({ seen }) => seen !== now);
      if (behind.length > 0) await invalidate(host.factStore, [upstream]);
      await host.queue.add(behind.map(({ job }) => jobName(job)));
      return;
    } catch (error) {
      await host.own.log(
        "warn",
        { upstream, cause: messageOf(error) },
        "An upstream could not be polled",
      );
    }
  }
}

/** The upstreams themselves, as a repository sees them. A known one costs no request of its own. */
async function pollClient(
  { host, installations, upstreams }: JobServices,
  { installation, id }: RepositoryJob,
): Promise<UpstreamClient | undefined> {
  const facts = await host.factStore.factsOf(jobName({ kind: "installation", installation }));
  const known = INSTALLED.among(facts).find((other) => other.id === id);
  if (known)
    return upstreams.open(
      { installation, id, fullName: known.key, private: known.private },
      "direct",
    );
  const connection = await installations.connect(installation, id);
  return connection && upstreams.open(connection.follower, "fresh");
}

/** One that could read the upstream, if any could, and a spare from another installation. */
function askers(followers: Subscriber[]): Subscriber[] {
  const able = followers.filter(({ seen }) => seen);
  const first = able[0] ?? followers[0];
  const spare = able.find(({ job }) => job.installation !== first?.job.installation);
  return [first ?? [], spare ?? []].flat();
}
