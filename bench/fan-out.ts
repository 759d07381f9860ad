import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Repository, startGitHub } from "../test/stand-in/github.ts";
import type { Figures } from "./measure.ts";
import { components, configMap, HELD, metadata, NEXT } from "./provider.ts";
import { serve } from "./served.ts";
import { percentile, show } from "./verdict.ts";

const ROUNDS = 3;
/** V8 may wait 100 s before it gives memory back. */
const IDLE_MS = 120_000;
const updates = [
  { appVersion: "zoo" },
  { provider: "zoo/templates/owl.yaml", asset: "components.yaml" },
];
const FILES = {
  ".github/chartwright.yml": JSON.stringify({
    discover: true,
    upstreams: { owl: { github: "acme/owl", updates } },
  }),
  "zoo/Chart.yaml": `apiVersion: v2\nname: zoo\nversion: 0.3.0\nappVersion: ${HELD}\n`,
  "zoo/templates/owl.yaml": configMap("owl", components("owl", HELD, 10)),
};

interface Spread {
  seconds: number;
  requests: number;
  lookups: number;
  downloads: number;
  peak: number;
  idle: number;
}

/** One release, and as many pull requests as it has followers. */
export async function fanOut(folder: string): Promise<Figures[]> {
  const [few, many]: [Spread[], Spread[]] = [[], []];
  for (let round = 1; round <= ROUNDS; round += 1) {
    few.push(await spread(join(folder, `few-${round}`), 50, 0));
    many.push(await spread(join(folder, `many-${round}`), 500, round === ROUNDS ? IDLE_MS : 0));
  }
  console.log("\nfan-out");
  const seconds = report(50, few);
  const times = report(500, many) / seconds;
  const { idle = Number.NaN } = many.at(-1) ?? {};
  show("  idle afterwards", `${idle.toFixed(0)} MB`, { text: "150 MB", isMet: idle < 150 });
  show("500 against 50", `${times.toFixed(1)} ×`, { text: "12 ×", isMet: times <= 12 });
  return [];
}

/** Shows the median time, which it gives, and the most of everything else. */
function report(count: number, rounds: Spread[]): number {
  const most = (key: keyof Spread): number => Math.max(...rounds.map((round) => round[key]));
  const all = rounds.map(({ seconds }) => seconds);
  const [seconds, peak] = [percentile(all, 50), most("peak")];
  show(`${count} repositories`, `${seconds.toFixed(1)} s`);
  show("  each round", all.map((each) => each.toFixed(1)).join(", "));
  show("  requests", `${most("requests")}`);
  show("  of which to the upstream", `${most("lookups")}`);
  show("  assets downloaded", `${most("downloads")}`);
  show("  peak memory", `${peak.toFixed(0)} MB`, { text: "600 MB", isMet: peak < 600 });
  return seconds;
}

async function spread(data: string, count: number, idleMs: number): Promise<Spread> {
  const github = await startGitHub();
  const owl = await github.createRepository("acme/owl", { files: { "README.md": "" } });
  await owl.release(HELD, { assets: assets(HELD) });
  const followers: Repository[] = [];
  for (let index = 0; index < count; index += 1)
    followers.push(await github.createRepository(`acme/charts-${index}`, { files: FILES }));
  await github.install("acme");
  const app = await serve(github, data);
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
    const peak = app.megabytes("VmHWM");
    await sleep(idleMs);
    return {
      seconds,
      requests: asked.length,
      lookups: asked.filter(({ path }) => path.startsWith("/repos/acme/owl/")).length,
      downloads: asked.filter(({ download, status }) => download && status === 200).length,
      peak,
      idle: app.megabytes("VmRSS"),
    };
  } finally {
    await app.kill();
    await github.close();
  }
}

function assets(tag: string): Record<string, string> {
  return { "components.yaml": components("owl", tag, 10), "metadata.yaml": metadata(tag) };
}
