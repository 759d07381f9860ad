import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { EmbeddedQueue } from "../../src/queue/embedded.ts";
import { type Handler, MAX_ATTEMPTS, RetryLater } from "../../src/queue/queue.ts";

function queueFile(): string {
  const folder = mkdtempSync(join(tmpdir(), "chartwright-queue-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "queue.db");
}

/** Works until nothing is due, closes the queue, and lists each run as `job attempt`. */
async function drain(queue: EmbeddedQueue, handler?: Handler): Promise<string[]> {
  const runs: string[] = [];
  queue.work(async (job, attempt) => {
    runs.push(`${job} ${attempt}`);
    await handler?.(job, attempt);
  });
  await vi.waitFor(async () => expect(await queue.backlog()).toBe(0), 20_000);
  await queue.close();
  return runs;
}

test("a job that is added while it waits runs once, at the earlier time", async () => {
  const queue = new EmbeddedQueue(queueFile(), 1);
  await queue.add(["a", "later"], 3_600_000);
  await queue.add(["a", "b", "a"]);
  await queue.add(["b"], 3_600_000);
  expect(await drain(queue)).toEqual(["a 1", "b 1"]);
});

test("a job that is added while it runs runs once more", async () => {
  const queue = new EmbeddedQueue(queueFile(), 1);
  const more = [["a", "a"]];
  await queue.add(["a"]);
  expect(await drain(queue, () => queue.add(more.pop() ?? []))).toEqual(["a 1", "a 1"]);
});

test("a job that keeps failing is given up, and a rate limit counts as no failure", async () => {
  const queue = new EmbeddedQueue(queueFile(), 1);
  const limits = [new RetryLater("limit", 0)];
  await queue.add(["a"]);
  const runs = await drain(queue, () => Promise.reject(limits.pop() ?? new Error("down")));
  const attempts = Array.from({ length: MAX_ATTEMPTS }, (_, index) => `a ${index + 1}`);
  expect(runs).toEqual(["a 1", ...attempts]);
});

test("jobs and unsettled notes outlive a restart, and a note is kept once", async () => {
  const path = queueFile();
  const before = new EmbeddedQueue(path, 1);
  for (const id of ["x", "y", "y"]) await before.addNote("a", { id, data: [id] });
  await before.settle("x");
  expect(() => new EmbeddedQueue(path, 1)).toThrow("another server is using it");
  await before.close();
  const after = new EmbeddedQueue(path, 1);
  expect(await after.notes("a")).toEqual([{ id: "y", data: ["y"] }]);
  expect(await drain(after)).toEqual(["a 1"]);
});
