import pLimit from "p-limit";
import type { Logger } from "probot";
import { forgetEpochs, invalidate } from "../bot/repo/cache-epochs.ts";
import { FOLLOWS, factKey, fingerprint } from "../bot/repo/facts.ts";
import { messageOf } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import type { FactStore } from "../queue/fact-store.ts";
import type { Queue } from "../queue/queue.ts";
import type { Installations } from "./github/installations.ts";
import { idsOf } from "./jobs.ts";

const INSTALLATIONS_AT_ONCE = 4;

type Follower = Awaited<ReturnType<typeof FOLLOWS.byTopic>>[number];

interface PollServices {
  queue: Queue;
  factStore: FactStore;
  installations: Installations;
}

/** Asks each upstream once, as one of its followers, and wakes those that have not seen its news. */
export async function poll(services: PollServices, log: Logger): Promise<void> {
  const all = await FOLLOWS.byTopic(services.factStore, "");
  // In a fixed order, so that the same few tokens serve every upstream and every poll.
  all.sort((a, b) => Number(a.job > b.job) - Number(a.job < b.job));
  const byUpstream = groupBy(all, ({ origin }) => factKey(origin));
  await forgetEpochs(services.factStore, new Set(byUpstream.keys()));
  // Each installation has its own line, so one that hangs keeps only that line waiting.
  const lines = groupBy(byUpstream.values(), (followers) => installationOf(askers(followers)[0]));
  await pLimit(INSTALLATIONS_AT_ONCE).map(lines.values(), async (line) => {
    for (const followers of line) await pollUpstream(services, followers, log);
  });
}

async function pollUpstream(
  { queue, factStore, installations }: PollServices,
  followers: Follower[],
  log: Logger,
): Promise<void> {
  for (const asker of askers(followers)) {
    const upstream = factKey(asker.origin);
    try {
      const { installation, repository } = idsOf(asker.job);
      const upstreamClient = await installations.pollClient(installation, repository);
      const releases = await upstreamClient?.source(upstream, asker.origin).list();
      const now = releases && fingerprint(releases);
      const behind = followers.filter(({ seen }) => seen !== now);
      if (behind.length > 0) await invalidate(factStore, [upstream]);
      await queue.add(behind.map(({ job }) => job));
      return;
    } catch (error) {
      log.warn({ upstream, cause: messageOf(error) }, "An upstream could not be polled");
    }
  }
}

/** One that could read the upstream, if any could, and a spare from another installation. */
function askers(followers: Follower[]): Follower[] {
  const able = followers.filter(({ seen }) => seen);
  const first = able[0] ?? followers[0];
  const spare = able.find((other) => installationOf(other) !== installationOf(first));
  return [first ?? [], spare ?? []].flat();
}

function installationOf(follower: Follower | undefined): number | undefined {
  return follower && idsOf(follower.job).installation;
}
