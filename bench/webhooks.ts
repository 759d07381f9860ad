import { createHmac, randomUUID } from "node:crypto";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type GitHub, startGitHub } from "../test/stand-in/github.ts";
import type { Figures } from "./measure.ts";
import { serve } from "./served.ts";
import { percentile, show } from "./verdict.ts";

const BARE = fileURLToPath(new URL("bare-probot.mjs", import.meta.url));
const [AT_ONCE, PER_ROUND, ROUNDS] = [32, 2000, 5];

interface Signed {
  body: Buffer;
  headers: Record<string, string>;
}

/** How fast deliveries are acknowledged, when each must reach the disk as a job of its own. */
export async function webhooks(folder: string): Promise<Figures[]> {
  const github = await startGitHub();
  const charts = await github.createRepository("acme/charts", { files: { "README.md": "" } });
  await github.install("acme");
  await charts.commit("main", { "README.md": "Charts\n" });
  // Jobs stall at their first request, so that only the acknowledging is measured.
  github.intercept(({ path }) => (path.endsWith("/access_tokens") ? "hang" : undefined));
  const servers = [
    await serve(github, join(folder, "bare"), { args: [BARE] }),
    await serve(github, join(folder, "app")),
  ];
  try {
    const [bareSize, size] = servers.map((server) => server.megabytes("VmRSS").toFixed(0));
    const rounds = servers.map((): Awaited<ReturnType<typeof send>>[] => []);
    for (let round = 0; round <= ROUNDS; round += 1) {
      const deliveries = pushes(github, round);
      for (const [index, { webhookUrl }] of servers.entries()) {
        const result = await send(webhookUrl, deliveries);
        if (round > 0) rounds[index]?.push(result);
      }
    }
    const [bare, ours] = rounds.map((all) => ({
      rate: percentile(
        all.map(({ rate }) => rate),
        50,
      ),
      p99: percentile(
        all.flatMap(({ waits }) => waits),
        99,
      ),
    }));
    if (!bare || !ours) return [];
    const share = ours.rate / bare.rate;
    console.log("\nwebhooks");
    show("bare Probot", `${bare.rate.toFixed(0)}/s`);
    show("bare Probot, p99", `${bare.p99.toFixed(0)} ms`);
    show("Chartwright", `${ours.rate.toFixed(0)}/s`);
    show("Chartwright, p99", `${ours.p99.toFixed(0)} ms`, {
      text: "100 ms",
      isMet: ours.p99 < 100,
    });
    show("share of the bare rate", share.toFixed(2), { text: "0.5", isMet: share >= 0.5 });
    show("memory once started, bare Probot", `${bareSize} MB`);
    show("memory once started, Chartwright", `${size} MB`);
    return [];
  } finally {
    await Promise.all(servers.map((server) => server.kill()));
    await github.close();
  }
}

/** The stand-in's own push event, each time from another repository. */
function pushes(github: GitHub, round: number): Signed[] {
  const { payload = {} } = github.deliveries.find(({ event }) => event === "push") ?? {};
  return Array.from({ length: PER_ROUND }, (_, index) => {
    const repository = Object.assign({}, payload.repository, { id: round * PER_ROUND + index + 1 });
    const body = Buffer.from(JSON.stringify({ ...payload, repository }));
    const signature = createHmac("sha256", github.app.webhookSecret).update(body).digest("hex");
    const headers = {
      "content-type": "application/json",
      "x-github-event": "push",
      "x-github-delivery": randomUUID(),
      "x-hub-signature-256": `sha256=${signature}`,
    };
    return { body, headers };
  });
}

async function send(url: string, all: Signed[]): Promise<{ rate: number; waits: number[] }> {
  const agent = new Agent({ keepAlive: true });
  const post = ({ body, headers }: Signed): Promise<number> =>
    new Promise((resolve, reject) => {
      request(url, { method: "POST", headers, agent }, (answer) => {
        answer.resume().on("end", () => resolve(answer.statusCode ?? 0));
      })
        .on("error", reject)
        .end(body);
    });
  const [waiting, start] = [all.values(), performance.now()];
  const waits: number[] = [];
  const sender = async (): Promise<void> => {
    for (const delivery of waiting) {
      const sent = performance.now();
      const status = await post(delivery);
      if (status >= 300) throw new Error(`A delivery was answered with ${status}`);
      waits.push(performance.now() - sent);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sender)).finally(() => agent.destroy());
  return { rate: (1000 * all.length) / (performance.now() - start), waits };
}
