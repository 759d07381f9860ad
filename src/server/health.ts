import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf, Refusal } from "../model/finding.ts";
import type { FactStore } from "../queue/fact-store.ts";

/** A Redis client holds a command for as long as its server is away. */
export const QUEUE_PATIENCE_MS = 2000;
const INTERVAL_MS = 5000;
/** With less room than this, hardly a job could fetch. */
const TRIAL = Buffer.alloc(256 * 1024);
/** A fact that only a loss of the queue's data removes. */
const STARTED = "started";

function namesFullDisk(error: unknown): boolean {
  return /ENOSPC|EDQUOT|No space left on device|Disk quota exceeded|disk is full/i.test(
    messageOf(error),
  );
}

interface Watched {
  folder: string;
  factStore: FactStore;
  log: Pick<Logger, "error" | "info">;
  /** Adds the jobs that find all work again. */
  start(): Promise<void>;
}

/** Tries the disk and the queue by writing to them, and starts afresh once they are back. */
export class Health {
  /** What the last check found. */
  problem: string | undefined;
  #checking: Promise<string | undefined> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #mustStart = true;

  constructor(private readonly watched: Watched) {}

  /** Throws if the server cannot work. */
  async start(): Promise<void> {
    const problem = await this.#find();
    if (problem) throw new Refusal("queue-unusable", problem);
    this.#timer = setInterval(() => this.check(), INTERVAL_MS).unref();
  }

  /** Gives the problem, if there is one. */
  check(): Promise<string | undefined> {
    this.#checking ??= this.#find().then((problem) => {
      const { log } = this.watched;
      if (problem && problem !== this.problem)
        log.error({ cause: problem }, "The server cannot work");
      if (!problem && this.problem) log.info("The server works again");
      this.problem = problem;
      this.#mustStart ||= !!problem;
      this.#checking = undefined;
      return problem;
    });
    return this.#checking;
  }

  /** Work was lost, though the next check may find nothing wrong. */
  missed(): void {
    this.#mustStart = true;
  }

  /** The words alone prove nothing: a registry or a git server may be speaking of its own disk. */
  async isFromFullDisk(error: unknown): Promise<boolean> {
    return namesFullDisk(error) && this.#tryDisk().then(() => false, namesFullDisk);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#checking;
  }

  async #find(): Promise<string | undefined> {
    const { folder } = this.watched;
    try {
      await this.#tryDisk();
    } catch (error) {
      return namesFullDisk(error)
        ? `The disk of ${folder} is full; make room there.`
        : `${folder} cannot be written (${messageOf(error)}).`;
    }
    return Promise.race([
      this.#tryQueue().catch((error) => `The queue cannot be written (${messageOf(error)}).`),
      sleep(QUEUE_PATIENCE_MS, "The queue does not answer.", { ref: false }),
    ]);
  }

  #tryDisk(): Promise<void> {
    const path = join(this.watched.folder, "write-test");
    return writeFile(path, TRIAL).finally(() => rm(path, { force: true }));
  }

  async #tryQueue(): Promise<undefined> {
    const { factStore, log, start } = this.watched;
    const isLost = (await factStore.factsOf(STARTED)).length === 0;
    if (isLost && this.#timer) log.error("The queue has lost its data; all work is found again");
    if (isLost || this.#mustStart) {
      this.#mustStart = false;
      await start();
    }
    await factStore.replace(STARTED, [{ topic: STARTED, data: "1" }]);
    return undefined;
  }
}
