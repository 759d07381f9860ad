import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryFactStore } from "../../src/queue/fact-store.ts";
import { Health } from "../../src/server/health.ts";
import { Metrics } from "../../src/server/metrics.ts";
import { probe } from "../../src/server/probes.ts";
import { appEnvironment } from "../stand-in/connect.ts";
import { startGitHub } from "../stand-in/github.ts";
import { chartFiles, world } from "../support/app.ts";
import { Workspace } from "../support/workspace.ts";

const MAIN = join(import.meta.dirname, "../../dist/cli/main.js");
const get = (webhookUrl: string | undefined, path: string) => fetch(new URL(path, webhookUrl));

test("probes answer, and metrics count the work without naming a repository", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  await fetch(`${w.github.webhookUrl}`, { method: "POST" });
  const paths = ["/healthz", "/readyz?verbose", "/metrics", "/", "/api/github/webhooks"];
  const answers = await Promise.all(paths.map((path) => get(w.github.webhookUrl, path)));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 404, 404]);
  expect(answers[2]?.headers.get("content-type")).toContain("version=0.0.4");
  const text = await answers[2]?.text();
  for (const line of [
    /^chartwright_delivery_seconds_count\{status="202"\} [1-9]/m,
    /^chartwright_delivery_seconds_count\{status="400"\} 1$/m,
    /^chartwright_jobs_total\{kind="repository",outcome="done"\} [1-9]/m,
    /^chartwright_queue_backlog 0$/m,
    /^process_resident_memory_bytes \d/m,
  ])
    expect(text).toMatch(line);
  expect(text).not.toMatch(/acme|owl|charts/);
});

test.each([
  ["fails", () => Promise.reject(new Error("gone"))],
  ["hangs", () => new Promise<number>(() => {})],
])("a server whose queue %s is alive, but not ready", async (_, backlog) => {
  const factStore = { ...memoryFactStore(), replace: backlog };
  const log = { error() {}, info() {} };
  const health = new Health({ folder: new Workspace({}).root, factStore, log, async start() {} });
  const probed = { queue: { backlog }, health, metrics: new Metrics() };
  const answers = await Promise.all(
    ["/healthz", "/readyz", "/metrics"].map((path) => probe(path, probed)),
  );
  expect(answers.map(({ status }) => status)).toEqual([200, 503, 200]);
  expect(answers[2]?.body).toMatch(/^chartwright_queue_backlog nan$/im);
});

test("a rate limit met at an upstream postpones the installation's work", async () => {
  const w = await world();
  const asked: string[] = [];
  w.github.intercept(({ path }) => {
    if (path !== "/repos/acme/owl/releases") return undefined;
    asked.push(path);
    return { status: 403, headers: { "retry-after": "3600" } };
  });
  await w.owl.release("v1.1.0");
  await vi.waitFor(async () => {
    const text = await (await get(w.github.webhookUrl, "/metrics")).text();
    expect(text).toContain('outcome="postponed"');
  }, 30_000);
  expect(asked).toHaveLength(1);
});

test("logs lead from an upstream's delivery to the repository that it changed", async () => {
  const github = await startGitHub();
  const owl = await github.createRepository("acme/owl");
  for (const each of [owl, await github.createRepository("acme/fox")]) await each.release("v1.0.0");
  await github.createRepository("acme/charts", { files: chartFiles() });
  await github.install("acme");
  const { root } = new Workspace();
  const env = { ...appEnvironment(github, "data"), PATH: process.env.PATH, LOG_LEVEL: "info" };
  const server = spawn(process.execPath, [MAIN, "serve"], { cwd: root, env });
  const ended = once(server, "close");
  onTestFinished(async () => {
    server.kill("SIGKILL");
    await ended;
    await github.close();
  });
  const lines: Record<string, unknown>[] = [];
  createInterface(server.stdout).on("line", (line) => lines.push(JSON.parse(line)));
  const logged = (fields: object) =>
    vi.waitFor(() => expect(lines).toContainEqual(expect.objectContaining(fields)), 30_000);
  await logged({ msg: "Reconciled", repository: "acme/charts" });
  const { port } = lines.find((line) => line.port) ?? {};
  github.webhookUrl = `http://127.0.0.1:${port}/api/github/webhooks`;
  await owl.release("v1.1.0");
  await logged({ event: "release", repository: "acme/owl", jobs: ["release/acme/owl"] });
  await logged({ repository: "acme/charts", pulls: 1, delivery: expect.any(String) });
  const { delivery } = lines.find((line) => line.pulls === 1 && line.delivery) ?? {};
  await logged({ msg: "Received", delivery });
});
