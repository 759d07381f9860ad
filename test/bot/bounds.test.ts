import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { invalidate } from "../../src/bot/repo/cache-epochs.ts";
import { RateLimiter } from "../../src/forge/github/rate-limiter.ts";
import { RetryLater } from "../../src/model/retry-later.ts";
import { memoryFactStore } from "../../src/queue/fact-store.ts";
import { Caches } from "../../src/server/cache-store.ts";
import { Clones } from "../../src/server/clones.ts";
import { SharedCache } from "../../src/server/shared-cache.ts";
import { UpstreamCache } from "../../src/server/upstream-cache.ts";
import { NO_FILES } from "../../src/upstreams/source.ts";

function stopClock() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

test("writes stay within 80 a minute and 500 an hour, and the rest are put off", async () => {
  stopClock();
  const rateLimiter = new RateLimiter(100);
  const times: number[] = [];
  for (let turn = 0; turn < 5000 && times.length < 1200; turn += 1) {
    const putOff = await rateLimiter.wait(true).catch((error: RetryLater) => error);
    if (putOff) expect(putOff).toBeInstanceOf(RetryLater);
    else times.push(Date.now());
    await rateLimiter.wait(false);
    vi.setSystemTime(Date.now() + (putOff ? putOff.delayMs : 100));
  }
  const most = (ms: number) =>
    Math.max(...times.map((from) => times.filter((at) => at >= from && at < from + ms).length));
  expect([times.length, most(60_000), most(3_600_000)]).toEqual([1200, 80, 500]);
});

test("an interval of 0 counts no writes, but the longest Retry-After is still obeyed", async () => {
  stopClock();
  const rateLimiter = new RateLimiter(0);
  for (let write = 0; write < 600; write += 1) await rateLimiter.wait(true);
  rateLimiter.pause(30_000);
  rateLimiter.pause(1000);
  await expect(rateLimiter.wait(false)).rejects.toMatchObject({ delayMs: 30_000 });
  vi.setSystemTime(Date.now() + 30_000);
  await expect(rateLimiter.wait(true)).resolves.toBeUndefined();
});

test("a replica drops its list when it is invalidated, or once another has seen a different one", async () => {
  const factStore = memoryFactStore();
  const [one, other] = [
    new UpstreamCache(factStore, new Caches().open()),
    new UpstreamCache(factStore, new Caches().open()),
  ];
  const tags = ["1.0.0"];
  const source = {
    ...NO_FILES,
    list: async () => tags.map((tag) => ({ tag })),
    find: async () => undefined,
  };
  const direct = { source: () => source, confirmImage: async () => undefined };
  const count = async (replica: UpstreamCache) => {
    const shared = replica.over(direct, { loginAt: async () => "anyone", isFresh: false });
    return (await shared.source("owl", { kind: "github", repository: "acme/owl" }).list()).length;
  };
  await count(one);
  tags.push("1.1.0");
  expect([await count(one), await count(other), await count(one)]).toEqual([1, 2, 2]);
  tags.push("1.2.0");
  await invalidate(factStore, ["github/acme/owl"]);
  expect(await count(one)).toBe(3);
});

test("a cache drops its oldest answer for room, and passes no failure on", async () => {
  const cache = new SharedCache<string>(new Caches().open(), "daily");
  const old = "x".repeat(2_000_000);
  for (const key of ["a", "b", "c"]) await cache.load(key, async () => old);
  expect(await cache.load("c", async () => "new")).toBe(old);
  const failing = cache.load("a", () => Promise.reject(new Error("401")));
  const waiting = cache.load("a", async () => "new");
  await expect(failing).rejects.toThrow("401");
  expect(await waiting).toBe("new");
});

test("an answer is loaded once for all who ask, and by another if its loader's process ends", async () => {
  const [caches, gone] = [new Caches(), new AbortController()];
  const [dying, other] = [gone.signal, undefined].map(
    (signal) => new SharedCache<string>(caches.open(signal), "answers"),
  );
  const loads: string[] = [];
  const load = (name: string) => async () => `${name} ${loads.push(name)}`;
  await new Promise((began) => dying.load("a", () => new Promise(began)));
  const waiting = other.load("a", load("a"));
  expect(await Promise.all([other.load("b", load("b")), other.load("b", load("b"))])).toEqual([
    "b 1",
    "b 1",
  ]);
  gone.abort();
  expect(await waiting).toBe("a 2");
});

test("the clone that has been idle longest goes first, and never one in use", async () => {
  const root = mkdtempSync(join(tmpdir(), "chartwright-clones-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const fill = (name: string) => {
    mkdirSync(join(root, name), { recursive: true });
    writeFileSync(join(root, name, "pack"), Buffer.alloc(100_000, name));
  };
  fill("old");
  const clones = new Clones(root, 250_000);
  const use = (name: string) => clones.using(name, async () => fill(name));
  for (const name of ["a", "b", "a", "c"]) await use(name);
  expect(readdirSync(root)).toEqual(["a", "c"]);
  await clones.using("a", () => use("d"));
  expect(readdirSync(root)).toEqual(["a", "d"]);
});
