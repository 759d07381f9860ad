import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, type TestContext, test, vi } from "vitest";
import { MAX_ATTEMPTS } from "../../src/queue/queue.ts";
import { botComments, world } from "../support/app.ts";
import { needProgram, startRealRedis } from "../support/programs.ts";
import { Replica } from "./replica.ts";
import { runTrial } from "./trial.ts";

const QUEUES = ["the embedded queue", "BullMQ"];

async function redisFor(queue: string, context: TestContext): Promise<string | undefined> {
  return queue === "BullMQ" ? (await startRealRedis(context)).url : undefined;
}

test.for(QUEUES)(
  "kills, full disks and failed requests change nothing in the end, on %s",
  { timeout: 240_000 },
  async (queue, context) => {
    const folder = mkdtempSync(join(tmpdir(), "chartwright-faults-"));
    context.onTestFinished(() => rmSync(folder, { recursive: true, maxRetries: 5 }));
    await needProgram(context, "unshare");
    const redis = queue === "BullMQ" ? await startRealRedis(context, folder) : undefined;
    const { faults } = await runTrial(folder, { seed: 1, faults: redis ? 14 : 12, redis });
    expect(Object.values(faults)).toEqual(Array(redis ? 7 : 6).fill(2));
  },
);

test.for(QUEUES)(
  "a job that ends the server at every try is given up, and the dashboard says so, on %s",
  { timeout: 180_000 },
  async (queue, context) => {
    const REDIS_URL = (await redisFor(queue, context)) ?? "";
    const w = await world();
    await w.stop();
    const replica = new Replica(w.github, w.data, { REDIS_URL, CHARTWRIGHT_TAKEOVER_DELAY: "1s" });
    context.onTestFinished(async () => void (await replica.stop("SIGKILL")));
    let fetching = () => {};
    w.github.intercept(({ git }) => {
      if (!git) return undefined;
      fetching();
      return "hang";
    });
    for (let tries = 0; tries < MAX_ATTEMPTS; tries += 1) {
      const reached = new Promise<void>((resolve) => {
        fetching = resolve;
      });
      await Promise.all([replica.start(), reached]);
      await replica.stop("SIGKILL");
    }
    await replica.start();
    await vi.waitFor(() => expect(w.dashboard().body).toContain("The server stopped"), 30_000);
  },
);

test.for(QUEUES)("SIGTERM lets the running job end, on %s", async (queue, context) => {
  const REDIS_URL = (await redisFor(queue, context)) ?? "";
  const w = await world();
  await w.stop();
  const replica = new Replica(w.github, w.data, { REDIS_URL });
  context.onTestFinished(async () => void (await replica.stop("SIGKILL")));
  await replica.start();
  await vi.waitFor(async () => expect(await replica.backlog()).toBe(0), 20_000);
  const exit = new Promise((resolve) => {
    const end = w.github.intercept(async ({ git }) => {
      if (!git) return;
      end();
      resolve(replica.stop("SIGTERM"));
      await vi.waitFor(() => expect(replica.backlog()).rejects.toThrow(), 20_000);
    });
  });
  await w.charts.comment(w.dashboard().number, "/chartwright status");
  expect(await exit).toBe(0);
  expect(botComments(w.dashboard())).toHaveLength(1);
});
