import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { appEnvironment } from "../test/stand-in/connect.ts";
import type { GitHub } from "../test/stand-in/github.ts";
import { CHARTWRIGHT } from "./measure.ts";

const PATIENCE_MS = 30 * 60_000;

/** A server in a process of its own. */
export interface Served {
  webhookUrl: string;
  /** Waits until every webhook has been answered and no work is left. */
  rest(): Promise<void>;
  /** Resident size, now or at its peak, with that of the jobs' processes that it now has. */
  megabytes(field: "VmRSS" | "VmHWM"): number;
  kill(): Promise<void>;
}

/** Starts the built App, or another program that logs its port as the App does. */
export async function serve(
  github: GitHub,
  data: string,
  { args = [CHARTWRIGHT, "serve"], env = {} } = {},
): Promise<Served> {
  mkdirSync(data, { recursive: true });
  const child = spawn(process.execPath, args, {
    cwd: data,
    env: { PATH: process.env.PATH, ...appEnvironment(github, data), LOG_LEVEL: "info", ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
  if (typeof line !== "string") throw new Error(`${args.join(" ")} ended before it listened`);
  const origin = `http://127.0.0.1:${JSON.parse(line).port}`;
  const isIdle = async (): Promise<boolean> =>
    /^chartwright_queue_backlog 0$/m.test(await (await fetch(`${origin}/metrics`)).text());
  return {
    webhookUrl: `${origin}/api/github/webhooks`,
    async rest(): Promise<void> {
      for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
        const sent = github.deliveries.length;
        await github.delivered();
        if ((await isIdle()) && github.deliveries.length === sent) return;
      }
      throw new Error("The App did not come to rest");
    },
    megabytes(field): number {
      const jobs = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8");
      const sizes = [child.pid, ...(jobs.match(/\d+/g) ?? [])].map((pid) => {
        const status = readFileSync(`/proc/${pid}/status`, "utf8");
        return (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
      });
      return sizes.reduce((sum, size) => sum + size);
    },
    async kill(): Promise<void> {
      child.kill("SIGKILL");
      await ended;
    },
  };
}
