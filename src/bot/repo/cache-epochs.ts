import { randomUUID } from "node:crypto";
import type { FactStore } from "../../queue/fact-store.ts";
import { MARK } from "./facts.ts";

// Marks in the fact store, which all replicas read, say when an upstream's cached answers are stale.
// An upstream is named by its `factKey`.

/** Outdates what is cached of these upstreams. It comes before their followers are woken. */
export async function invalidate(factStore: FactStore, upstreams: Iterable<string>): Promise<void> {
  for (const upstream of new Set(upstreams))
    await setMark(factStore, `news/${upstream}`, randomUUID());
}

/** Changes at each `invalidate`. */
export function cacheEpoch(factStore: FactStore, upstream: string): Promise<string | undefined> {
  return markOf(factStore, `news/${upstream}`);
}

/** The fingerprint of the releases that any job was last told of. */
export function lastListed(factStore: FactStore, upstream: string): Promise<string | undefined> {
  return markOf(factStore, `listed/${upstream}`);
}

export async function recordListed(
  factStore: FactStore,
  upstream: string,
  seen: string,
): Promise<void> {
  if (seen !== (await lastListed(factStore, upstream)))
    await setMark(factStore, `listed/${upstream}`, seen);
}

/** Drops the marks of upstreams that are no longer followed. */
export async function forgetEpochs(factStore: FactStore, followed: Set<string>): Promise<void> {
  for (const { job } of await MARK.byTopic(factStore, ""))
    if (!followed.has(job.slice(job.indexOf("/") + 1))) await factStore.replace(job, []);
}

function setMark(factStore: FactStore, name: string, value: string): Promise<void> {
  return factStore.replace(name, [MARK.fact("", { value })]);
}

async function markOf(factStore: FactStore, name: string): Promise<string | undefined> {
  return MARK.among(await factStore.factsOf(name))[0]?.value;
}
