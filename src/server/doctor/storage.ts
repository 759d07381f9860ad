import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Redis } from "ioredis";
import { finding, messageOf } from "../../model/finding.ts";
import { Store } from "../../queue/database.ts";
import { type Diagnosis, unusable } from "./diagnosis.ts";

const PATIENCE_MS = 5000;

/** Creates nothing: a folder made by whoever runs `doctor` might be closed to the server. */
export function checkFolder(folder: string): Diagnosis {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error(`${nearest} is a file`);
    accessSync(nearest, constants.W_OK | constants.X_OK);
    return { name: "data", found: folder, findings: [] };
  } catch (error) {
    const advice = `${folder} cannot be written (${messageOf(error)}). Set CHARTWRIGHT_DATA to a folder of this user's.`;
    return unusable("data", advice);
  }
}

export function checkEmbeddedQueue(folder: string): Diagnosis {
  const path = join(folder, "queue.db");
  const sound = (state: string): Diagnosis => ({
    name: "queue",
    found: `embedded, ${state}`,
    findings: [],
  });
  if (!existsSync(path)) return sound("to be made at the first start");
  try {
    new Store(path).close();
    return sound("not in use");
  } catch (error) {
    if (/another server/.test(messageOf(error))) return sound("held by a running server");
    const advice = "To start afresh, move it away; commands that wait in it must then be repeated.";
    return unusable("queue", `${messageOf(error)} ${advice}`);
  }
}

export async function checkRedis(url: string): Promise<Diagnosis> {
  const redis = new Redis(url, {
    lazyConnect: true,
    retryStrategy: () => null,
    connectTimeout: PATIENCE_MS,
    commandTimeout: PATIENCE_MS,
  });
  // The event has the cause; the command fails only with "Connection is closed".
  let cause: unknown;
  redis.on("error", (error) => {
    cause ??= error;
  });
  try {
    await redis.connect();
    return judgeRedis(await redis.info());
  } catch (error) {
    const advice = `Redis does not answer (${messageOf(cause ?? error)}). Check REDIS_URL, and that it runs.`;
    return unusable("queue", advice);
  } finally {
    redis.disconnect();
  }
}

function judgeRedis(info: string): Diagnosis {
  const field = (name: string): string | undefined =>
    new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
  const risks = [
    field("maxmemory_policy") !== "noeviction" &&
      "Redis may evict jobs when it is full; set maxmemory-policy to noeviction.",
    field("aof_enabled") !== "1" &&
      "Redis loses the latest jobs when it crashes; set appendonly to yes.",
  ];
  return {
    name: "queue",
    found: `Redis ${field("redis_version")}`,
    findings: risks.flatMap((risk) => (risk ? finding("queue-at-risk", "warning", risk) : [])),
  };
}
