import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const CHARTWRIGHT = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const MEMORY_PROBE = fileURLToPath(new URL("peak-memory.cjs", import.meta.url));
const ROUNDS = { timed: 21, memory: 5 };

/** One whole Node process to measure. */
export interface Job {
  name: string;
  /** Another Node than the one that runs the benchmark. */
  node?: string;
  /** What follows `node`. */
  args: string[];
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Runs before each run, off the clock. */
  prepare?(): void;
  /** Throws unless the run did its work. */
  verify?(stdout: string): void;
  goal?: { timesBareNode: number; megabytes: number };
  /** A goal that is set against another job of the same measurement. */
  rival?: { job: Job; timesFaster: number; timesSmaller: number };
  /** A goal that is set against the same work on a smaller input. */
  growth?: { from: Job; times: number; megabytes: number };
}

export interface Figures {
  job: Job;
  milliseconds: number;
  timesBareNode: number;
  megabytes: number;
}

const BARE_NODE: Job = { name: "node -e 0", args: ["-e", "0"] };

/** Medians for a bare Node and for each job. They take turns, so that other load hits all alike. */
export async function measure(jobs: readonly Job[], rounds = ROUNDS): Promise<Figures[]> {
  const all = [BARE_NODE, ...jobs];
  // These runs also warm the file cache. The probe is kept out of the timed ones.
  const megabytes = await medians(all, rounds.memory, async (job) => {
    const { stderr } = await run(job, ["--require", MEMORY_PROBE]);
    return (Number(stderr.trim().split("\n").at(-1)) * 1024) / 1e6;
  });
  const times = await medians(all, rounds.timed, async (job) => (await run(job)).milliseconds);
  return all.map((job) => ({
    job,
    milliseconds: times(job),
    timesBareNode: times(job) / times(BARE_NODE),
    megabytes: megabytes(job),
  }));
}

async function medians(
  jobs: readonly Job[],
  rounds: number,
  sample: (job: Job) => Promise<number>,
): Promise<(job: Job) => number> {
  const samples = new Map(jobs.map((job): [Job, number[]] => [job, []]));
  for (let round = 0; round < rounds; round += 1) {
    for (const [job, values] of samples) values.push(await sample(job));
  }
  return (job) => samples.get(job)?.toSorted((a, b) => a - b)[rounds >> 1] ?? Number.NaN;
}

async function run(
  job: Job,
  nodeOptions: string[] = [],
): Promise<{ milliseconds: number; stderr: string }> {
  job.prepare?.();
  const start = performance.now();
  // No inherited environment: it could hold a real token, or options that slow Node's start.
  const child = spawn(job.node ?? process.execPath, [...nodeOptions, ...job.args], {
    cwd: job.cwd,
    env: job.env ?? {},
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  const milliseconds = performance.now() - start;
  if (status !== 0) throw new Error(`${job.name} ended with ${status}:\n${stderr}`);
  job.verify?.(stdout);
  return { milliseconds, stderr };
}
