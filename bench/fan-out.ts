import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Repository, startGitHub } from "../test/stand-in/github.ts";
import type { Figures } from "./measure.ts";
import { components, configMap, HELD, metadata, NEXT } from "./provider.ts";
import { serve } from "./served.ts";
import { show } from "./verdict.ts";

const IDLE_MS = 30_000;
const updates = [
  { appVersion: "zoo" },
  { provider: "zoo/templates/owl.yaml", asset: "components.yaml" },
];
const FILES = {
  ".github/chartwright.yml": JSON.stringify({
    upstreams: { owl: { github: "acme/owl", updates } },
  }),
  "zoo/Chart.yaml": `apiVersion: v2\nname: zoo\nversion: 0.3.0\nappVersion: ${HELD}\n`,
  "zoo/templates/owl.yaml": configMap("owl", components("owl", HELD, 10)),
};

/** One release, and as many pull requests as it has followers. */
export async function fanOut(folder: string): Promise<Figures[]> {
  console.log("\nfan-out");
  const [few, many] = [await spread(folder, 50), await spread(folder, 500)];
  const times = many / few;
  show("500 against 50", `${times.toFixed(1)} ×`, { text: "12 ×", isMet: times <= 12 });
  return [];
}

async function spread(folder: string, count: number): Promise<number> {
  const github = await startGitHub();
  const owl = await github.createRepository("acme/owl", { files: { "README.md": "" } });
  await owl.release(HELD, { assets: assets(HELD) });
  const followers: Repository[] = [];
  for (let index = 0; index < count; index += 1)
    followers.push(await github.createRepository(`acme/charts-${index}`, { files: FILES }));
  await github.install("acme");
  const app = await serve(github, join(folder, `${count}`));
  try {
    github.webhookUrl = app.webhookUrl;
    await app.rest();
    const [from, start] = [github.requests.length, performance.now()];
    await owl.release(NEXT, { assets: assets(NEXT) });
    await app.rest();
    const seconds = (performance.now() - start) / 1000;
    if (followers.some(({ pulls }) => pulls.length !== 1))
      throw new Error("Not every follower has exactly one pull request");
    const asked = github.requests.slice(from).filter(({ git }) => !git);
    const downloads = asked.filter(({ download, status }) => download && status === 200);
    const lookups = asked.filter(({ path }) => path.startsWith("/repos/acme/owl/"));
    const peak = app.megabytes("VmHWM");
    await sleep(IDLE_MS);
    const idle = app.megabytes("VmRSS");
    show(`${count} repositories`, `${seconds.toFixed(1)} s`);
    show("  requests", `${asked.length}`);
    show("  of which to the upstream", `${lookups.length}`);
    show("  assets downloaded", `${downloads.length}`);
    show("  peak memory", `${peak.toFixed(0)} MB`, { text: "400 MB", isMet: peak < 400 });
    show("  idle afterwards", `${idle.toFixed(0)} MB`, { text: "150 MB", isMet: idle < 150 });
    return seconds;
  } finally {
    await app.kill();
    await github.close();
  }
}

function assets(tag: string): Record<string, string> {
  return { "components.yaml": components("owl", tag, 10), "metadata.yaml": metadata(tag) };
}
