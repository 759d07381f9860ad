import { randomUUID } from "node:crypto";
import type { Directory } from "../../queue/fact-store.ts";
import { MARK } from "./facts.ts";

// Marks in the directory, which all replicas read, say when an upstream's cached answers are stale.
// An upstream is named by its `originKey`.

/** Outdates what is cached of these upstreams. It comes before their followers are woken. */
export async function announce(directory: Directory, upstreams: Iterable<string>): Promise<void> {
  for (const upstream of new Set(upstreams))
    await setMark(directory, `news/${upstream}`, randomUUID());
}

/** Changes with each announcement. */
export function newsOf(directory: Directory, upstream: string): Promise<string | undefined> {
  return markOf(directory, `news/${upstream}`);
}

/** The fingerprint of the releases that any job was last told of. */
export function lastListed(directory: Directory, upstream: string): Promise<string | undefined> {
  return markOf(directory, `listed/${upstream}`);
}

export async function noteListed(
  directory: Directory,
  upstream: string,
  seen: string,
): Promise<void> {
  if (seen !== (await lastListed(directory, upstream)))
    await setMark(directory, `listed/${upstream}`, seen);
}

/** Drops the marks of upstreams that are no longer followed. */
export async function forgetNews(directory: Directory, followed: Set<string>): Promise<void> {
  for (const { job } of await MARK.recall(directory, ""))
    if (!followed.has(job.slice(job.indexOf("/") + 1))) await directory.remember(job, []);
}

function setMark(directory: Directory, name: string, value: string): Promise<void> {
  return directory.remember(name, [MARK.fact("", { value })]);
}

async function markOf(directory: Directory, name: string): Promise<string | undefined> {
  return MARK.among(await directory.factsOf(name))[0]?.value;
}
