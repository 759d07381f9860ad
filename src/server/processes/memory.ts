import { readFile } from "node:fs/promises";

/** What a process and all below it hold, less the files that they map. Only Linux tells; else 0. */
export async function megabytesHeld(pid: number | string | undefined): Promise<number> {
  // A process may end at any moment.
  const read = (name: string): Promise<string> =>
    readFile(`/proc/${pid}/${name}`, "utf8").catch(() => "");
  const [status, children] = await Promise.all([read("status"), read(`task/${pid}/children`)]);
  const below = await Promise.all((children.match(/\d+/g) ?? []).map(megabytesHeld));
  const own = (Number(/^RssAnon:\s*(\d+)/m.exec(status)?.[1] ?? 0) * 1024) / 1e6;
  return below.reduce((sum, megabytes) => sum + megabytes, own);
}
