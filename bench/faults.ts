import { join } from "node:path";
import { runTrial } from "../test/faults/trial.ts";
import { findProgram, type RealRedis, startRedis } from "../test/support/programs.ts";
import type { Figures } from "./measure.ts";

/** For each of the two queues. */
const STORM = { seed: Number(process.env.SEED ?? 1), faults: 500, silences: 1 };

/** Measures nothing: it throws unless the App ends where it would have without faults. */
export async function faults(folder: string): Promise<Figures[]> {
  await trial("embedded", folder);
  const program = await findProgram("redis-server");
  if (!program) throw new Error("The trial on BullMQ needs redis-server on PATH.");
  const redis = await startRedis(program, folder);
  await trial("BullMQ", folder, redis).finally(redis.stop);
  return [];
}

async function trial(name: string, folder: string, redis?: RealRedis): Promise<void> {
  const { faults, pulls, commands } = await runTrial(join(folder, name), { ...STORM, redis });
  const struck = Object.entries(faults).map(([kind, count]) => `${count} × ${kind}`);
  const right = `${pulls} pull requests, their releases and ${commands} answers are right`;
  console.log(`faults, ${name}, seed ${STORM.seed}: after ${struck.join(", ")}, ${right}`);
}
