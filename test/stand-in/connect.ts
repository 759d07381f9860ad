import { setTimeout as sleep } from "node:timers/promises";
import { startApp } from "../../src/server/app.ts";
import { readSettings } from "../../src/server/settings.ts";
import type { GitHub } from "./github.ts";

/** The variables with which the real App runs against a stand-in. */
export function appEnvironment(github: GitHub, data: string): Record<string, string> {
  return {
    APP_ID: `${github.app.id}`,
    PRIVATE_KEY: github.app.privateKey,
    WEBHOOK_SECRET: github.app.webhookSecret,
    GHE_HOST: github.host,
    GHE_PROTOCOL: "http",
    HOST: "127.0.0.1",
    PORT: "0",
    LOG_LEVEL: process.env.LOG_LEVEL ?? "fatal",
    CHARTWRIGHT_DATA: data,
    CHARTWRIGHT_ALLOWED_HOSTS: "127.0.0.1,localhost",
    CHARTWRIGHT_RETRY_DELAY: "0.02s",
    CHARTWRIGHT_WRITE_INTERVAL: "0s",
  };
}

/**
 * Starts the real App, and has the stand-in deliver its webhooks there. Processes are slow to start,
 * so jobs get their own only if CHARTWRIGHT_JOB_MB is set, by the test or for all tests.
 */
export async function connectApp(github: GitHub, data: string, env: Record<string, string> = {}) {
  const all: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    CHARTWRIGHT_JOB_MB: process.env.CHARTWRIGHT_JOB_MB,
    ...appEnvironment(github, data),
    ...env,
  };
  const processes = all.CHARTWRIGHT_JOB_MB ? { env: all, cwd: data } : undefined;
  const app = await startApp(readSettings(all, data), processes);
  github.webhookUrl = `http://127.0.0.1:${app.port}/api/github/webhooks`;
  /** Waits until every webhook has been answered and no work is left. */
  const rest = async () => {
    for (let turn = 0; turn < 20_000; turn += 1) {
      const sent = github.deliveries.length;
      await github.delivered();
      if ((await app.backlog()) === 0 && github.deliveries.length === sent) return;
      await sleep(5);
    }
    throw new Error("The App did not come to rest");
  };
  return { ...app, rest };
}
