import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, type TestContext, test, vi } from "vitest";
import { openRedis } from "../../src/queue/redis.ts";
import { startRealRedis } from "../support/programs.ts";

/**
 * The keys that release 0.1.0 (commit bac6981) left for App 7, as commands that set them again: a
 * job with a message and a fact, and a timer for `poll`. The file is never edited.
 */
const COMMANDS = JSON.parse(readFileSync(join(import.meta.dirname, "redis-v1.json"), "utf8"));
const JOB = "repository/1/2";

async function restored(context: TestContext) {
  const { url } = await startRealRedis(context);
  const redis = new Redis(url);
  for (const [command, ...args] of COMMANDS) await redis.call(command, ...args);
  redis.disconnect();
  const stores = await openRedis(url, {
    name: "7",
    firstRetryMs: 1,
    takeoverMs: 60_000,
    onError() {},
  });
  context.onTestFinished(() => stores.queue.close());
  return stores;
}

test("the jobs and timers in a stored Redis are run, and its command still waits", async (context) => {
  const { queue } = await restored(context);
  const ran: string[] = [];
  queue.work(async (job) => void ran.push(job));
  await vi.waitFor(() => expect(ran.toSorted()).toEqual(["poll", JOB]), 20_000);
  expect(await queue.messages(JOB)).toMatchObject([
    { id: "comment/3", data: { version: 1, commands: [{ verb: "unignore", args: ["fox"] }] } },
  ]);
  await queue.ack("comment/3");
  expect(await queue.messages(JOB)).toEqual([]);
});

test("the facts in a stored Redis are found by job and by topic, and can be replaced", async (context) => {
  const { factStore } = await restored(context);
  const data = JSON.stringify({ origin: { kind: "github", repository: "acme/owl" } });
  expect(await factStore.factsOf(JOB)).toEqual([{ topic: "follows:", data }]);
  expect(await factStore.byTopic("follows:")).toEqual([{ job: JOB, data }]);
  await factStore.replace(JOB, []);
  expect(await factStore.byTopic("follows:")).toEqual([]);
});
