import { type ChildProcess, fork } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { BirpcReturn } from "birpc";
import type { Caches } from "../cache-store.ts";
import type { JobCalls, JobTurn, SharedHost } from "../job-host.ts";
import type { Job } from "../jobs.ts";
import { withoutSecrets } from "../settings.ts";
import { Channels, type ProcessCalls } from "./channel.ts";
import { megabytesHeld } from "./memory.ts";

const PROGRAM = fileURLToPath(new URL("../../../dist/cli/job-process.js", import.meta.url));
/** Below the limit on all of its memory, so that V8 collects its garbage before that is reached. */
const HEAP_SHARE = 0.7;
const KEPT_ERRORS = 16_384;

export interface ProcessSetup {
  env: NodeJS.ProcessEnv;
  cwd: string;
  shared: SharedHost;
  caches: Caches;
  megabytes: number;
  /** What its jobs fail with, if its heap runs out. */
  outOfMemory(): Error;
}

/** A process that runs jobs, in a group of its own with the git and helm that they start. */
export class JobProcess {
  /** Settles once it has ended, and left nothing behind. */
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #channels: Channels;
  readonly #calls: BirpcReturn<ProcessCalls, object>;
  readonly #gone = new AbortController();
  #runs = 0;

  constructor({ env, cwd, shared, caches, megabytes, outOfMemory }: ProcessSetup) {
    const folder = mkdtempSync(join(tmpdir(), "chartwright-job-"));
    const child = fork(PROGRAM, [folder], {
      cwd,
      env: { ...withoutSecrets(env), TMPDIR: folder, TEMP: folder },
      execArgv: [`--max-old-space-size=${Math.floor(megabytes * HEAP_SHARE)}`],
      detached: true,
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#child = child;
    this.#channels = new Channels({
      // Whatever is sent to a process that has ended is of no more use.
      send: (message) => child.send(message, () => {}),
      on: (event, listener) => child.on(event, listener),
    });
    for (const [name, own] of Object.entries({ ...shared, caches: caches.open(this.#gone.signal) }))
      this.#channels.open(name, own);
    this.#calls = this.#channels.open<ProcessCalls>("process");
    let said = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      said = (said + text).slice(-KEPT_ERRORS);
    });
    child.on("error", (error) => this.stop(error)).on("exit", () => this.#kill());
    this.ended = new Promise((resolve) => child.on("close", resolve)).then(async () => {
      const cause =
        /^\w*Error\b.*/m.exec(said)?.[0] ?? child.signalCode ?? `status ${child.exitCode}`;
      this.#gone.abort(
        /out of memory/.test(said)
          ? outOfMemory()
          : new Error(`The job's process ended (${cause}).`),
      );
      await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
      this.#calls.$rejectPendingCalls(({ reject }) => reject(this.#gone.signal.reason));
    });
  }

  get isAlive(): boolean {
    return !this.#gone.signal.aborted;
  }

  async run(job: Job, turn: JobTurn, own: JobCalls): Promise<void> {
    this.#gone.signal.throwIfAborted();
    this.#runs += 1;
    const name = `job ${this.#runs}`;
    const channel = this.#channels.open(name, own);
    await this.#calls.run(job, turn, name).finally(() => channel.$close());
  }

  megabytes(): Promise<number> {
    return megabytesHeld(this.#child.pid);
  }

  /** Its jobs fail with the first reason given. They are made to survive a kill, so it gets no time. */
  stop(reason: Error): void {
    if (this.isAlive) this.#kill();
    this.#gone.abort(reason);
  }

  #kill(): void {
    const { pid } = this.#child;
    try {
      if (pid) process.kill(-pid, "SIGKILL");
    } catch {
      // The group has ended, or this is Windows, which has none.
      this.#child.kill("SIGKILL");
    }
  }
}
