import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../stand-in/http/listener.ts";
import { botComments, chartFiles, values, world } from "../support/app.ts";
import { Workspace } from "../support/workspace.ts";

const outcomes = async ({ github }) => {
  const metrics = await (await fetch(new URL("/metrics", github.webhookUrl))).text();
  return metrics.match(/(?<=^chartwright_jobs_total\{kind="repository",outcome=)"(?!done).*/gm);
};

test("a job that exceeds its memory fails alone and once, and its dashboard says why", async () => {
  const w = await world(chartFiles(), { CHARTWRIGHT_JOB_MB: "200" });
  const other = await w.github.createRepository("zenith/charts", { files: chartFiles() });
  await w.after(w.github.install("zenith"));
  const blob = `blob: "${"QUJD".repeat(5_000_000)}"\n`;
  await w.after(w.charts.commit("main", { "zoo/values.yaml": values("v1.0.0", "v1.0.0") + blob }));
  expect(w.dashboard().body).toMatch(/limit of 200 MB of memory.*CHARTWRIGHT\\?_JOB\\?_MB/);
  expect(await outcomes(w)).toEqual(['"abandoned"} 1']);

  await w.release(w.owl, "v1.1.0");
  expect(w.open(other)).toHaveLength(1);
  expect(w.dashboard(other).body).not.toContain("keeps failing");
  expect(await w.say(w.dashboard(), "/chartwright status")).toMatch(/not finished.*200 MB/);

  await w.after(w.charts.commit("main", { "zoo/values.yaml": values("v1.0.0", "v1.0.0") }));
  expect(w.open()).toHaveLength(1);
  expect(w.dashboard().body).not.toContain("keeps failing");
  expect(botComments(w.dashboard())).toHaveLength(1);
});

test("a clone that outgrows its limit is deleted, and a job is given only so long", async () => {
  const limits = { CHARTWRIGHT_JOB_CLONE_MB: "1", CHARTWRIGHT_JOB_TIMEOUT: "10s" };
  const w = await world(chartFiles(), { CHARTWRIGHT_JOB_MB: "500", ...limits });
  const end = w.github.intercept(({ git }) => (git ? "hang" : undefined));
  await w.after(w.charts.commit("main", { "README.md": "Zoo" }));
  expect(w.dashboard().body).toContain("limit of 10 seconds");
  end();
  w.github.intercept(({ path }) =>
    path.startsWith("/repos/acme/owl/releases") ? "hang" : undefined,
  );
  await w.charts.commit("main", { noise: randomBytes(2_000_000).toString("base64") });
  await w.say(w.dashboard(), "/chartwright status");
  expect(w.dashboard().body).toContain("limit of 1 MB for the repository");
  expect(readdirSync(join(w.data, "clones"))).toEqual([]);
});

test("a clone that is over its limit is refused, however soon its job ends", async () => {
  // With no limit on memory the job has no process, and so nothing watches it as it runs.
  const w = await world(chartFiles(), { CHARTWRIGHT_JOB_CLONE_MB: "1" });
  await w.after(w.charts.commit("main", { noise: randomBytes(2_000_000).toString("base64") }));
  expect(w.dashboard().body).toContain("limit of 1 MB for the repository");
  expect(readdirSync(join(w.data, "clones"))).toEqual([]);
});

test("another host's full disk is an ordinary failure, which reaches the dashboard", async () => {
  const w = await world(chartFiles(), { CHARTWRIGHT_RETRY_DELAY: "0.005s" });
  const body = { message: "write /data: No space left on device" };
  w.github.intercept(({ method, path }) =>
    method === "POST" && path.endsWith("/pulls") ? { status: 400, body } : undefined,
  );
  await w.release(w.owl, "v1.1.0");
  expect(w.dashboard().body).toContain("No space left on device");
  expect(readdirSync(join(w.data, "clones"))).not.toEqual([]);
});

test.skipIf(process.platform !== "linux")(
  "helm counts towards its job's memory, and is ended with it",
  async () => {
    const script = `#!${process.execPath}
    require("node:fs").writeFileSync(__filename + ".pid", String(process.pid));
    globalThis.held = Buffer.alloc(400e6, 1);
    setTimeout(() => {}, 25_000);`;
    const helm = join(new Workspace({ helm: script }).root, "helm");
    chmodSync(helm, 0o755);
    const files = { ...chartFiles(), "zoo/templates/a.yaml": "tag: {{ .Values.owl.tag }}\n" };
    const w = await world(files, { CHARTWRIGHT_JOB_MB: "300", CHARTWRIGHT_HELM: helm });
    await w.release(w.owl, "v1.1.0");
    expect(w.dashboard().body).toContain("limit of 300 MB of memory");
    const status = () =>
      readFileSync(`/proc/${readFileSync(`${helm}.pid`)}/status`, "utf8").match(/RssAnon/)[0];
    expect(status).toThrow();
  },
);

test("an upstream that is too large for the poll stops only its own followers", async () => {
  let tags = '"v1.0.0"';
  const { host, close } = await listen(async () => ({
    status: 200,
    body: Buffer.from(`{"tags":[${tags}]}`),
  }));
  onTestFinished(close);
  const w = await world(chartFiles(), {
    CHARTWRIGHT_JOB_MB: "200",
    CHARTWRIGHT_POLL_INTERVAL: "2s",
  });
  const files = chartFiles({}, { fox: { github: undefined, oci: `${host}/fox` } });
  const other = await w.after(w.github.createRepository("acme/large", { files }));
  w.github.webhookUrl = undefined;
  tags += `,"${"nightly-".repeat(12)}"`.repeat(800_000);
  await vi.waitFor(() => expect(w.dashboard(other).body).toContain("limit of 200 MB"), 40_000);
  await w.owl.release("v1.1.0");
  await vi.waitFor(() => expect(w.open()).toHaveLength(1), 40_000);
  expect(w.dashboard().body).not.toContain("keeps failing");
}, 120_000);
