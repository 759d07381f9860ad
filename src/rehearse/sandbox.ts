import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Refusal } from "../model/finding.ts";

const MAX_OUTPUT = 64 * 1024 * 1024;
const KEPT_ERRORS = 256 * 1024;
const MEMORY_CHECK_MS = 200;

// Nothing of ours runs after a SIGKILL, but the kernel closes our pipes. A shell waits for that
// beside each program, to end its process group, and another to remove the folder.
const GUARDED = '(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';
const SWEEPER = 'read -r _; /bin/rm -rf -- "$1"; /bin/sleep 0.3; /bin/rm -rf -- "$1"';

export interface SandboxLimits {
  milliseconds: number;
  /** Of all programs together. Only Linux tells it. */
  megabytes?: number;
  signal?: AbortSignal;
}

export interface ProgramEnd {
  /** Null, if a signal ended it. */
  status: number | null;
  stdout: string;
  /** Only its end, if it is long. */
  stderr: string;
}

/** A private folder and the programs that run in it. Neither outlives this process. */
export class Sandbox {
  readonly folder = mkdtempSync(join(tmpdir(), "chartwright-rehearsal-"));
  readonly #sweeper = spawn("/bin/sh", ["-c", SWEEPER, "sh", this.folder], {
    detached: true,
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
  });
  readonly #swept = once(this.#sweeper, "close");
  readonly #running = new Map<ChildProcess, Promise<unknown>>();
  readonly #stopper = new AbortController();
  readonly #timers: NodeJS.Timeout[];
  /** Its reason says why no more can be done here. */
  readonly signal = this.#stopper.signal;

  constructor({ milliseconds, megabytes, signal }: SandboxLimits) {
    const exceed = (limit: string): void =>
      this.stop(
        new Refusal("not-rehearsed", `The rehearsal was stopped at its limit of ${limit}.`),
      );
    this.#timers = [setTimeout(() => exceed(`${milliseconds / 1000} seconds`), milliseconds)];
    if (megabytes) {
      const check = (): unknown => this.#megabytes() > megabytes && exceed(`${megabytes} MB`);
      this.#timers.push(setInterval(check, MEMORY_CHECK_MS));
    }
    if (signal?.aborted) this.stop(signal.reason);
    signal?.addEventListener("abort", () => this.stop(signal.reason), { signal: this.signal });
  }

  /** Runs a program with no environment but the given one. It rejects once the sandbox is stopped. */
  async run(
    program: string,
    args: string[],
    env: Record<string, string> = {},
  ): Promise<ProgramEnd> {
    this.signal.throwIfAborted();
    const child = spawn("/bin/sh", ["-c", GUARDED, "sh", program, ...args], {
      cwd: this.folder,
      detached: true,
      env: { HOME: this.folder, TMPDIR: this.folder, ...env },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    });
    const output = { stdout: "", stderr: "" };
    child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      output.stdout += text;
      if (output.stdout.length > MAX_OUTPUT)
        this.stop(new Refusal("not-rehearsed", `${basename(program)} printed more than 64 MiB.`));
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      output.stderr = (output.stderr + text).slice(-KEPT_ERRORS);
    });
    child.once("exit", () => endGroup(child));
    const closed = once(child, "close").finally(() => this.#running.delete(child));
    this.#running.set(child, closed);
    await closed;
    this.signal.throwIfAborted();
    return { status: child.exitCode, ...output };
  }

  /** Nothing here is worth saving, so no program is given time. */
  stop(reason: unknown): void {
    this.#stopper.abort(reason);
    for (const timer of this.#timers) clearTimeout(timer);
    for (const child of this.#running.keys()) endGroup(child);
  }

  async close(): Promise<void> {
    this.stop(new Error("The rehearsal is over"));
    await Promise.allSettled(this.#running.values());
    await rm(this.folder, { recursive: true, force: true });
    this.#sweeper.kill("SIGKILL");
    await this.#swept;
  }

  #megabytes(): number {
    return [...this.#running.keys()].reduce((sum, { pid }) => sum + residentBytes(pid), 0) / 1e6;
  }
}

function endGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}

function residentBytes(pid: number | undefined): number {
  try {
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    return Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0) * 1024;
  } catch {
    return 0;
  }
}
