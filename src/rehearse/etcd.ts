import { request } from "node:http";
import { join } from "node:path";
import * as z from "zod";
import { Refusal } from "../model/finding.ts";
import { exchange } from "./exchange.ts";

// etcd asks for no password, so it listens only on sockets in the private folder. It wants their
// names to look like host and port.
const SOCKET = "etcd:0";
export const ETCD_URL = `unix://${SOCKET}`;
export const ETCD_FLAGS = [
  "--data-dir=etcd",
  "--unsafe-no-fsync",
  "--election-timeout=100",
  "--heartbeat-interval=10",
  `--listen-client-urls=${ETCD_URL}`,
  `--advertise-client-urls=${ETCD_URL}`,
  "--listen-peer-urls=unix://peer:0",
];
const MAX_SOCKET_PATH = 103;
const MAX_OPERATIONS = 128;

const range = z.object({
  kvs: z.array(z.object({ key: z.string(), value: z.string().optional() })).default([]),
});

export function etcdSocket(folder: string): string {
  const path = join(folder, SOCKET);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return path;
  const reason = `${folder} is too long a path for a socket; set TMPDIR to a shorter one.`;
  throw new Refusal("rehearsal-unusable", reason);
}

/** Gives a function that takes the cluster back to what it holds now, past any finalizer. */
export async function checkpoint(
  socketPath: string,
  signal: AbortSignal,
): Promise<() => Promise<void>> {
  const call = async (name: string, data: object): Promise<unknown> => {
    const options = { socketPath, signal, agent: false, method: "POST", path: `/v3/kv/${name}` };
    const { status, body } = await exchange(request(options), data);
    if (status !== 200) throw new Error(`etcd answered ${status}: ${body}`);
    return JSON.parse(body);
  };
  const under = async (folder: string, keys_only: boolean): Promise<z.infer<typeof range>["kvs"]> =>
    range.parse(
      await call("range", { key: btoa(`${folder}/`), range_end: btoa(`${folder}0`), keys_only }),
    ).kvs;
  const known = new Set((await under("/registry", true)).map(({ key }) => key));
  // These record which node ports and Service addresses are taken.
  const allocations = await under("/registry/ranges", false);
  return async () => {
    const added = (await under("/registry", true)).filter(({ key }) => !known.has(key));
    const operations = [
      ...added.map(({ key }) => ({ request_delete_range: { key } })),
      ...allocations.map((entry) => ({ request_put: entry })),
    ];
    for (let at = 0; at < operations.length; at += MAX_OPERATIONS)
      await call("txn", { success: operations.slice(at, at + MAX_OPERATIONS) });
  };
}
