import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { type Account, freePort, type Gitea, until } from "./server.ts";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** The built `chartwright serve` as a bot user, at one address through all of its restarts. */
export class GiteaBot {
  readonly log: string[] = [];
  #child: ChildProcess | undefined;

  private constructor(
    readonly url: string,
    readonly env: Record<string, string>,
  ) {}

  /** It hears of one organisation's repositories, once it is started. */
  static async create(gitea: Gitea, bot: Account, owner: string, env: Record<string, string> = {}) {
    const [port, secret] = [await freePort(), randomBytes(16).toString("hex")];
    const url = `http://127.0.0.1:${port}`;
    await gitea.webhook(owner, `${url}/api/gitea/webhooks`, secret);
    return new GiteaBot(url, {
      PATH: process.env.PATH ?? "",
      GITEA_URL: gitea.url,
      GITEA_TOKEN: bot.token,
      WEBHOOK_SECRET: secret,
      HOST: "127.0.0.1",
      PORT: `${port}`,
      CHARTWRIGHT_OWNERS: owner,
      CHARTWRIGHT_DATA: mkdtempSync(join(gitea.folder, "bot-")),
      CHARTWRIGHT_ALLOWED_HOSTS: new URL(gitea.url).host,
      CHARTWRIGHT_RETRY_DELAY: "0.2s",
      ...env,
    });
  }

  start(): Promise<void> {
    const { env } = this;
    const child = spawn(process.execPath, [MAIN, "serve"], { cwd: env.CHARTWRIGHT_DATA, env });
    this.#child = child;
    child.stderr.on("data", (chunk) => this.log.push(`${chunk}`));
    return new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        this.log.push(line);
        if (line.includes("Listening for webhooks")) resolve();
      });
      child.on("close", () => reject(new Error(`The server ended: ${this.log.at(-1)}`)));
    });
  }

  /** Waits until it has had no work at several looks in a row, as Gitea's deliveries come late. */
  async rest(): Promise<void> {
    let idle = 0;
    await until("the bot to rest", async () => {
      const metrics = await (await fetch(`${this.url}/metrics`)).text();
      idle = /^chartwright_queue_backlog 0$/m.test(metrics) ? idle + 1 : 0;
      return idle > 8;
    });
  }

  async kill(): Promise<void> {
    const child = this.#child;
    if (!child || child.exitCode !== null || child.signalCode) return;
    const ended = once(child, "exit");
    child.kill("SIGKILL");
    await ended;
  }
}
