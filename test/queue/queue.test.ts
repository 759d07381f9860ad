import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { describe, expect, type TestContext, test, vi } from "vitest";
import { RetryLater } from "../../src/model/retry-later.ts";
import { EmbeddedQueue } from "../../src/queue/embedded.ts";
import { attempt, type Handler, MAX_ATTEMPTS, type Queue, ROUND } from "../../src/queue/queue.ts";
import { openRedis } from "../../src/queue/redis.ts";
import { startRealRedis } from "../support/programs.ts";

const HOUR = 3_600_000;
const REDIS = { name: "1", firstRetryMs: 1, takeoverMs: 60_000, onError() {} };

/** Each makes an empty store, and gives a way to open it. */
const STORES = {
  async embedded(context: TestContext) {
    const folder = mkdtempSync(join(tmpdir(), "chartwright-queue-"));
    context.onTestFinished(() => rmSync(folder, { recursive: true }));
    return async () => {
      const queue = new EmbeddedQueue(join(folder, "queue.db"), 1);
      return { queue, factStore: queue };
    };
  },
  async BullMQ(context: TestContext) {
    const { url } = await startRealRedis(context);
    return () => openRedis(url, REDIS);
  },
};

const until = (check: () => unknown) => vi.waitFor(check, 20_000);

/** Starts working, and lists each run as `job attempt`. */
function work(queue: Queue, handler?: Handler): string[] {
  const runs: string[] = [];
  queue.work(async (job, count) => {
    runs.push(`${job} ${count}`);
    await handler?.(job, count);
  });
  return runs;
}

async function finish(queue: Queue): Promise<void> {
  await until(async () => expect(await queue.backlog()).toBe(0));
  await queue.close();
}

/** Jobs that wait for it hang until it is opened. */
function latch(): { passed: Promise<void>; open(): void } {
  let open = () => {};
  const passed = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { passed, open };
}

test("after each round of failures a job rests twice as long, from 1 hour up to 16", async () => {
  const hours = [];
  for (let round = 0; round < 6; round += 1) {
    const failures = round * ROUND + MAX_ATTEMPTS - 1;
    const retry = await attempt(() => Promise.reject(new Error("down")), "a", failures, 10_000);
    hours.push((retry?.delayMs ?? 0) / HOUR);
  }
  expect(hours).toEqual([1, 2, 4, 8, 16, 16]);
});

test("a job whose last try ended the server rests, even if the report of that ended it too", async () => {
  const handler = vi.fn(async () => {});
  for (const failures of [MAX_ATTEMPTS, MAX_ATTEMPTS + 1])
    expect(await attempt(handler, "a", failures, 10_000)).toEqual({
      delayMs: HOUR,
      failures: ROUND,
    });
  expect(handler.mock.calls).toEqual([["a", MAX_ATTEMPTS + 1]]);
});

describe.each(Object.entries(STORES))("the %s queue", (_name, create) => {
  const fresh = async (context: TestContext) => (await create(context))();

  test("runs a job that is added while it waits once, at the earlier time", async (context) => {
    const { queue } = await fresh(context);
    await queue.add(["a", "soon", "later"], HOUR);
    await queue.add(["a", "b", "a"]);
    await queue.add(["soon"], 50);
    await queue.add(["b", "soon"], HOUR);
    const runs = work(queue);
    await until(() => expect(runs).toContain("soon 1"));
    await finish(queue);
    expect(runs.sort()).toEqual(["a 1", "b 1", "soon 1"]);
  });

  test("runs a job that is added while it runs once more, and no later for a later request", async (context) => {
    const { queue } = await fresh(context);
    const more = [[0, 0, HOUR]];
    await queue.add(["a"]);
    const runs = work(queue, async () => {
      for (const delayMs of more.pop() ?? []) await queue.add(["a"], delayMs);
    });
    await finish(queue);
    expect(runs).toEqual(["a 1", "a 1"]);
  });

  test("starts a job that keeps failing afresh, and counts a rate limit as no failure", async (context) => {
    const { queue } = await fresh(context);
    const attempts = Array.from({ length: MAX_ATTEMPTS }, (_, index) => `a ${index + 1}`);
    const errors = [
      new RetryLater("limit", 0),
      ...[...attempts, "a 1"].map(() => new Error("down")),
    ];
    await queue.add(["a"]);
    const runs = work(queue, async (job, count) => {
      if (count === 3) await queue.add([job]);
      const error = errors.shift();
      if (error) throw error;
    });
    await until(() => expect(errors).toEqual([]));
    await finish(queue);
    expect(runs).toEqual(["a 1", ...attempts, "a 1", "a 2"]);
  });

  test("keeps jobs and unacknowledged messages over a restart, and a message once", async (context) => {
    const open = await create(context);
    const { queue: before } = await open();
    for (const id of ["x", "y", "y", "z"]) await before.addMessage("a", { id, data: [id] });
    for (const id of ["x", "x"]) await before.ack(id);
    await before.close();
    const { queue } = await open();
    expect(await queue.messages("a")).toEqual(["y", "z"].map((id) => ({ id, data: [id] })));
    const runs = work(queue);
    await finish(queue);
    expect(runs).toEqual(["a 1"]);
  });

  test("lets an installation past two that hang, and gives a repository one job at a time", async (context) => {
    const { queue } = await fresh(context);
    const { passed, open } = latch();
    const runs = work(queue, async (job) => (job.includes("/3/") ? undefined : passed));
    const steps = [
      ["repository/1/1", "check/1/1/7"],
      ["repository/1/10", "repository/1/11"],
      ["repository/2/20", "repository/2/21"],
      ["repository/3/30"],
    ];
    for (const [first = "", ...blocked] of steps) {
      await queue.add([first]);
      await until(() => expect(runs).toContain(`${first} 1`));
      await queue.add(blocked);
    }
    expect(runs).toEqual(steps.map(([first]) => `${first} 1`));
    open();
    await finish(queue);
    expect(runs).toHaveLength(steps.flat().length);
  });

  test("closes only when the running job has ended", async (context) => {
    const { queue } = await fresh(context);
    const { passed, open } = latch();
    await queue.addMessage("a", { id: "x", data: 1 });
    const runs = work(queue, async () => {
      await passed;
      await queue.ack("x");
      runs.push("ended");
    });
    await until(() => expect(runs).toHaveLength(1));
    await Promise.all([queue.close(), sleep(50).then(open)]);
    expect(runs).toEqual(["a 1", "ended"]);
  });

  test("has a fact store that replaces a job's facts, and finds them by topic", async (context) => {
    const { queue, factStore } = await fresh(context);
    const facts = ["1", "2"].map((data) => ({ topic: "new", data }));
    for (const job of ["a", "b", "c"]) await factStore.replace(job, [{ topic: "old", data: job }]);
    await factStore.replace("a", facts);
    await factStore.replace("c", []);
    expect([await factStore.factsOf("a"), await factStore.factsOf("c")]).toEqual([facts, []]);
    expect(await factStore.byTopic("old")).toMatchObject([{ job: "b", data: "b" }]);
    expect(await factStore.byTopic("new")).toMatchObject(
      facts.map(({ data }) => ({ job: "a", data })),
    );
    await queue.close();
  });
});

test("the embedded queue refuses a second server", async (context) => {
  const open = await STORES.embedded(context);
  const { queue } = await open();
  await expect(open()).rejects.toThrow("another server is using it");
  await queue.close();
});

test("replicas share the work, and never run one job at once", async (context) => {
  const open = await STORES.BullMQ(context);
  const [one, two] = [(await open()).queue, (await open()).queue];
  const { passed, open: release } = latch();
  const first = work(one, () => passed);
  await two.add(["a"]);
  await until(() => expect(first).toEqual(["a 1"]));
  const second = work(two);
  const closed = one.close();
  await two.add(["a", "b"]);
  await until(() => expect([...first, ...second]).toContain("b 1"));
  expect(second).not.toContain("a 1");
  release();
  await closed;
  await finish(two);
  expect([...first, ...second].sort()).toEqual(["a 1", "a 1", "b 1"]);
});

test("every key in Redis has the format's version, and a Redis that is away is named", async (context) => {
  const { url, stop } = await startRealRedis(context);
  const { queue, factStore } = await openRedis(url, REDIS);
  await queue.addMessage("a", { id: "x", data: 1 });
  await factStore.replace("a", [{ topic: "t", data: "1" }]);
  const client = new Redis(url);
  const keys = await client.keys("*");
  client.disconnect();
  expect(new Set(keys.map((key) => key.split(":", 3).join(":")))).toEqual(
    new Set(["chartwright:v1:1"]),
  );
  work(queue);
  await stop();
  await expect(queue.add(["b"])).rejects.toThrow();
  await queue.close();
  await expect(openRedis(url.replace("//", "//:hunter2@"), REDIS)).rejects.toThrow(
    /^Redis at 127[\d.:]+ cannot be used \(connect ECONNREFUSED [\d.:]+\); start it/,
  );
});
