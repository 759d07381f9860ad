import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { appEnvironment } from "../stand-in/connect.ts";
import type { GitHub } from "../stand-in/github.ts";
import type { Volume } from "./volume.ts";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** The built `chartwright serve` in a process of its own. Webhooks go to the last one started. */
export class Replica {
  readonly log: string[] = [];
  url = "";
  #child: ChildProcess | undefined;

  constructor(
    private readonly github: GitHub,
    private readonly data: string,
    private readonly env: Record<string, string> = {},
    readonly volume?: Volume,
  ) {
    mkdirSync(data, { recursive: true });
  }

  start(): Promise<void> {
    const { github, data } = this;
    const env = { PATH: process.env.PATH, ...appEnvironment(github, data), ...this.env };
    const [program = "", ...args] = [
      ...(this.volume?.prefix ?? []),
      process.execPath,
      MAIN,
      "serve",
    ];
    const child = spawn(program, args, {
      cwd: data,
      env: { ...env, LOG_LEVEL: "info" },
      detached: true,
    });
    this.#child = child;
    child.stderr.on("data", (chunk) => this.log.push(`${chunk}`));
    return new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        this.log.push(line);
        const [, port] = /"port":(\d+).*Listening for webhooks/.exec(line) ?? [];
        if (!port) return;
        this.url = `http://127.0.0.1:${port}`;
        this.takeWebhooks();
        resolve();
      });
      child.on("close", () => reject(new Error(`The server ended: ${this.log.at(-1)}`)));
    });
  }

  takeWebhooks(): void {
    this.github.webhookUrl = `${this.url}/api/github/webhooks`;
  }

  async backlog(): Promise<number> {
    const metrics = await (await fetch(`${this.url}/metrics`)).text();
    return Number(/^chartwright_queue_backlog (.+)/m.exec(metrics)?.[1]);
  }

  async status(path: string): Promise<number> {
    return (await fetch(this.url + path)).status;
  }

  /** The ids of its jobs' processes. */
  jobProcesses(): number[] {
    const pid = this.#child?.pid;
    const listed = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8");
    return (listed.match(/\d+/g) ?? []).map(Number);
  }

  /** Gives the exit status. */
  async stop(signal: "SIGKILL" | "SIGTERM"): Promise<number | null> {
    const child = this.#child;
    if (!child?.pid || child.exitCode !== null || child.signalCode) return child?.exitCode ?? null;
    const ended = once(child, "exit");
    process.kill(signal === "SIGKILL" ? -child.pid : child.pid, signal);
    return (await ended)[0];
  }
}
