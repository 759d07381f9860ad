import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { type GitHub, type Repository, startGitHub } from "../test/stand-in/github.ts";
import type { Figures } from "./measure.ts";
import { assets, HELD, repository } from "./provider.ts";
import { type Served, serve } from "./served.ts";
import { percentile, show } from "./verdict.ts";

const [WARM_UP, ROUNDS] = [2, 7];

interface Scene {
  github: GitHub;
  app: Served;
  owl: Repository;
  charts: Repository;
}

/** From a release's webhook to its opened pull request, beside git alone doing the same change. */
export async function release(folder: string): Promise<Figures[]> {
  const rounds = await staged(join(folder, "unpaced"), "0s", async (scene) => {
    const bare = await bareGit(scene, folder);
    const all = [];
    for (let round = 0; round < WARM_UP + ROUNDS; round += 1) {
      const { files, ...ours } = await bump(scene, round);
      all.push({ ...ours, bareMs: await bare(`bare-${round}`, files) });
      await merge(scene);
    }
    return all.slice(WARM_UP);
  });
  const paced = await staged(join(folder, "paced"), "1s", (scene) => bump(scene, 0));
  const median = (key: "openedMs" | "restedMs" | "bareMs"): number =>
    percentile(
      rounds.map((round) => round[key]),
      50,
    );
  const times = median("openedMs") / median("bareMs");
  const requests = Math.max(...rounds.map((round) => round.requests.length));
  console.log("\nrelease");
  show("git fetch, commit and push", `${median("bareMs").toFixed(0)} ms`);
  show("webhook to pull request", `${median("openedMs").toFixed(0)} ms`);
  show("times git alone", `${times.toFixed(1)} ×`, { text: "3 ×", isMet: times <= 3 });
  show("webhook to the job's last request", `${median("restedMs").toFixed(0)} ms`);
  show("API requests of the whole job", `${requests}`, { text: "12", isMet: requests <= 12 });
  for (const line of rounds.at(-1)?.requests ?? []) console.log(`      ${line}`);
  show("the same, with no asset cached", `${paced.requests.length}`);
  show("paced, pull request to last request", `${(paced.restedMs - paced.openedMs).toFixed(0)} ms`);
  return [];
}

async function staged<Value>(
  data: string,
  interval: string,
  play: (scene: Scene) => Promise<Value>,
): Promise<Value> {
  const github = await startGitHub();
  const owl = await github.createRepository("acme/owl", { files: { "README.md": "" } });
  await owl.release(HELD, { assets: assets(HELD) });
  const charts = await github.createRepository("acme/charts", { files: repository() });
  await github.install("acme");
  const app = await serve(github, data, { env: { CHARTWRIGHT_WRITE_INTERVAL: interval } });
  try {
    github.webhookUrl = app.webhookUrl;
    await app.rest();
    return await play({ github, app, owl, charts });
  } finally {
    await app.kill();
    await github.close();
  }
}

async function bump({ github, app, owl, charts }: Scene, round: number) {
  const tag = `v0.${15 + round}.0`;
  github.holdDeliveries();
  await owl.release(tag, { assets: assets(tag) });
  const asked: { route: string; at: number }[] = [];
  const stop = github.intercept(({ method, route }) => {
    asked.push({ route: `${method} ${route}`, at: performance.now() });
  });
  const [from, start] = [github.requests.length, performance.now()];
  // GitHub sends several events for one release; any of them starts the same job.
  await github.releaseDeliveries((held) => held.filter(({ action }) => action === "published"));
  // Asking the server whether it is done would take its time.
  await sleep(1000);
  await app.rest();
  stop();
  const opened = asked.find(({ route }) => route === "POST /repos/{owner}/{repo}/pulls");
  const { head = "" } = charts.pulls.at(-1) ?? {};
  const paths = (await charts.git("diff", "--name-only", "main", head)).split("\n");
  if (!opened || paths.length !== 5) throw new Error(`${tag} did not change its five files`);
  const requests = github.requests.slice(from).filter(({ git, download }) => !git && !download);
  return {
    openedMs: opened.at - start,
    restedMs: (asked.at(-1)?.at ?? 0) - start,
    requests: requests.map(({ method, route, status }) => `${status} ${method} ${route}`),
    files: Object.entries(await charts.files(head)).filter(([path]) => paths.includes(path)),
  };
}

async function merge({ app, charts }: Scene): Promise<void> {
  await charts.merge(charts.pulls.at(-1)?.number ?? 0);
  await app.rest();
}

/** Works on a copy that the App is not installed on, so that git must send all that the App did. */
async function bareGit(
  { github }: Scene,
  folder: string,
): Promise<(branch: string, files: [string, string][]) => Promise<number>> {
  await github.createRepository("maintainer/charts", { files: repository() });
  const login = Buffer.from(`maintainer:${github.personalToken("maintainer")}`).toString("base64");
  const settings = ["user.name=a", "user.email=a@example.com"];
  settings.push(`http.extraHeader=Authorization: Basic ${login}`);
  const git = (cwd: string, ...args: string[]): Promise<unknown> =>
    promisify(execFile)("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], {
      cwd,
      env: { PATH: process.env.PATH },
    });
  const checkout = join(folder, "checkout");
  await git(folder, "clone", `${github.url}/maintainer/charts.git`, checkout);
  return async (branch, files) => {
    const start = performance.now();
    await git(checkout, "fetch");
    for (const [path, text] of files) writeFileSync(join(checkout, path), text);
    await git(checkout, "commit", "--all", "--message", branch);
    await git(checkout, "push", "origin", `HEAD:refs/heads/${branch}`);
    return performance.now() - start;
  };
}
