import assert from "node:assert";
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { type GitHub, startGitHub } from "../test/stand-in/github.ts";
import type { Figures } from "./measure.ts";
import { serve } from "./served.ts";
import { percentile, show } from "./verdict.ts";

const GOAL_MS = 500;
const CONFIG = `upstreams:
  owl:
    github: acme/owl
    updates: [{ value: values.yaml, path: tag }]
`;
const lines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const VALUES = {
  "1.5 MB": lines(30_000, (index) => `part${index}:\n  enabled: true\n  tier: the-tier-${index}`),
  "240,000 lines": `list:\n${lines(240_000, (index) => `- ${index}`)}`,
};

/** How long probes and webhooks wait while a job reads a large values file. */
export async function probes(folder: string): Promise<Figures[]> {
  const github = await startGitHub();
  const owl = await github.createRepository("acme/owl", { files: { "README.md": "" } });
  await owl.release("v1.0.0");
  const files = { ".github/chartwright.yml": CONFIG, "values.yaml": "tag: v1.0.0\n" };
  const charts = await github.createRepository("acme/charts", { files });
  await github.install("acme");
  const server = await serve(github, join(folder, "app"));
  github.webhookUrl = server.webhookUrl;
  try {
    await owl.commit("main", { "README.md": "Owl\n" });
    console.log("\nprobes");
    for (const [index, [name, text]] of Object.entries(VALUES).entries()) {
      const tag = `v1.${index + 1}.0`;
      await server.rest();
      const waits: number[] = [];
      const workerData = { url: server.webhookUrl, delivery: pushToOwl(github) };
      const prober = new Worker(new URL("prober.mjs", import.meta.url), { workerData });
      prober.on("message", (wait) => waits.push(wait)).unref();
      await once(prober, "message");
      await charts.commit("main", { "values.yaml": `tag: v1.0.0\n${text}` });
      await owl.release(tag);
      for (let round = 0; !charts.pulls.some(({ title }) => title.endsWith(tag)); round += 1) {
        assert(round < 3000, `No pull request came for ${tag}`);
        await sleep(100);
      }
      await prober.terminate();
      const longest = percentile(waits, 100);
      show(`${name}, longest of ${waits.length} waits`, `${longest.toFixed(0)} ms`, {
        text: `${GOAL_MS} ms`,
        isMet: longest < GOAL_MS,
      });
    }
    return [];
  } finally {
    await server.kill();
    await github.close();
  }
}

/** It must be recorded as a job, though that finds nothing to do. */
function pushToOwl(github: GitHub): RequestInit {
  const body = JSON.stringify(github.deliveries.find(({ event }) => event === "push")?.payload);
  const signature = createHmac("sha256", github.app.webhookSecret).update(body).digest("hex");
  const headers = {
    "x-github-event": "push",
    "x-github-delivery": randomUUID(),
    "x-hub-signature-256": `sha256=${signature}`,
  };
  return { method: "POST", headers, body };
}
