import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, type TestContext, test, vi } from "vitest";
import { botComments, chartFiles, world } from "../support/app.ts";
import { needProgram, startRealRedis } from "../support/programs.ts";
import { Replica } from "./replica.ts";
import { mountVolume } from "./volume.ts";

const until = (check: () => unknown) => vi.waitFor(check, { timeout: 40_000, interval: 100 });

async function served(context: TestContext, env = {}, volume = false) {
  const w = await world();
  await w.stop();
  const data = join(w.data, "served");
  const disk = volume ? await mountVolume(data) : undefined;
  const replica = new Replica(w.github, data, env, disk);
  context.onTestFinished(async () => {
    await replica.stop("SIGKILL");
    await disk?.close();
  });
  const rest = () => until(async () => expect(await replica.backlog()).toBe(0));
  return { ...w, replica, rest };
}

test("a full disk ends a start, shows in /readyz and the log, and loses nothing", async (context) => {
  await needProgram(context, "unshare");
  const { replica, rest, ...w } = await served(context, {}, true);
  await replica.start();
  await rest();
  await replica.volume?.fill();
  expect([await replica.status("/healthz"), await replica.status("/readyz")]).toEqual([200, 503]);
  await w.owl.release("v1.1.0");
  await w.charts.comment(w.dashboard().number, "/chartwright status");
  await w.github.delivered();
  expect(replica.log.join()).toMatch(/The disk of \S+ is full/);
  expect(replica.log.join()).not.toContain("rollback");
  await replica.volume?.free();
  await until(() => expect([w.open().length, botComments(w.dashboard()).length]).toEqual([1, 1]));
  expect(await replica.status("/readyz")).toBe(200);

  await rest();
  await replica.volume?.fill();
  expect(await replica.stop("SIGTERM")).toBe(0);
  await expect(replica.start()).rejects.toThrow(/The server ended: .*is full/);
});

test("a port that is taken ends a start", async (context) => {
  const other = createServer();
  await once(other.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void other.close());
  const { replica } = await served(context, { HOST: "127.0.0.1", PORT: `${other.address().port}` });
  await expect(replica.start()).rejects.toThrow(/The server ended: .*set PORT to another/);
});

test("a job that fills the disk loses its clone, and the server goes on", async (context) => {
  await needProgram(context, "unshare");
  const { replica, rest, ...w } = await served(context, { CHARTWRIGHT_RETRY_DELAY: "10s" }, true);
  await replica.start();
  await rest();
  await replica.volume?.fill(1_000_000);
  await w.charts.commit("main", { noise: randomBytes(2_000_000).toString("base64") });
  await until(() => expect(replica.log.join()).toMatch(/git fetch failed[^}]*"The disk is full"/));
  await until(async () => expect(await replica.status("/readyz")).toBe(200));
});

test("SIGTERM ends a server whose own requests GitHub does not answer", async (context) => {
  const { replica, github } = await served(context);
  let heard = 0;
  github.intercept(() => {
    heard += 1;
    return "hang";
  });
  await replica.start();
  await until(() => expect(heard).toBeGreaterThan(0));
  expect(await replica.stop("SIGTERM")).toBe(0);
});

test("a Redis that comes back empty is noticed, and polling goes on", async (context) => {
  const redis = await startRealRedis(context);
  const env = { REDIS_URL: redis.url, CHARTWRIGHT_POLL_INTERVAL: "1s" };
  const { replica, rest, ...w } = await served(context, env);
  await replica.start();
  await rest();
  await redis.stop();
  await redis.start();
  w.github.webhookUrl = undefined;
  const reconciled = () => replica.log.filter((line) => line.includes("Reconciled")).length;
  const before = reconciled();
  await until(() => expect(reconciled()).toBeGreaterThan(before));
  await rest();
  await w.owl.release("v1.1.0");
  await until(() => expect(w.pull().title).toContain("v1.1.0"));
  expect(replica.log.join()).toContain("The queue has lost its data");
});

test("a silent host holds up no other poll, and SIGTERM ends the wait for it", async (context) => {
  let isSilent = false;
  let heard = 0;
  const host = createServer((socket) => {
    socket.on("error", () => {});
    if (isSilent) heard += 1;
    else socket.end('HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{"tags":["v1.0.0"]}');
    socket.resume();
  });
  await once(host.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void host.close());
  const oci = `127.0.0.1:${host.address().port}/fox`;
  const env = { CHARTWRIGHT_POLL_INTERVAL: "0.5s" };
  const { replica, rest, ...w } = await served(context, env);
  const files = chartFiles(
    {},
    { owl: { github: undefined, oci }, fox: { github: undefined, oci: `${oci}2` } },
  );
  const other = await w.github.createRepository("acme/behind-a-silent-host", { files });
  await replica.start();
  await until(() => expect(other.issues).toHaveLength(1));
  await rest();
  isSilent = true;
  w.github.webhookUrl = undefined;
  await until(() => expect(heard).toBe(1));
  await w.owl.release("v1.1.0");
  await until(() => expect(w.pull().title).toContain("v1.1.0"));
  expect(heard).toBe(1);

  replica.takeWebhooks();
  await other.comment(other.issues[0].number, "/chartwright status");
  await until(() => expect(heard).toBeGreaterThan(1));
  const processes = replica.jobProcesses();
  expect(await replica.stop("SIGTERM")).toBe(0);
  expect(processes.length).toBeGreaterThan(1);
  for (const pid of processes) expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  isSilent = false;
  await replica.start();
  await until(() => expect(botComments(other.issues[0])).toHaveLength(1));
});
