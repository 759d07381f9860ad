// Runs the real server against a real Gitea on loopback, and leaves both up for a browser.
import { once } from "node:events";
import { providerExample } from "../test/gitea/provider.ts";
import { GiteaRepo } from "../test/gitea/repository.ts";
import { GiteaBot } from "../test/gitea/serve.ts";
import { BOT_SCOPES, giteaOnPath, startGitea, until } from "../test/gitea/server.ts";
import { example } from "./read.ts";

if (!giteaOnPath()) {
  console.error(
    "gitea is not on PATH. conda-forge has it: run `micromamba create -p DIR -c conda-forge gitea`, and add DIR/bin to PATH.",
  );
  process.exit(1);
}

const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
console.log("Starting Gitea…");
const gitea = await startGitea();
let server: GiteaBot | undefined;

async function play(): Promise<void> {
  const bot = await gitea.user("chartwright", BOT_SCOPES);
  const maintainer = await gitea.user("maintainer");
  const { charts, release } = await providerExample(gitea, bot, "example");
  const { ".github/chartwright.yml": config = "", ...files } = example("site");
  const site = await GiteaRepo.create(gitea, "example/site", {
    ...files,
    ".gitea/chartwright.yml": config.replace("github:", "gitea:"),
  });
  await site.allow(bot, "admin");
  for (const repo of [charts, site]) await repo.allow(maintainer, "write");

  server = await GiteaBot.create(gitea, bot, "example", {
    CHARTWRIGHT_HELM: process.env.CHARTWRIGHT_HELM ?? "",
  });
  await server.start();
  const dashboard = await until("the dashboard", async () => (await charts.issues())[0]);
  console.log("example/heron-provider releases v0.5.0, and Gitea sends a signed webhook…");
  await release("v0.5.0", "## Features\n\n- Nodes can read their join token from a Secret (#12).");
  const pull = await until("the pull request", async () => (await charts.pulls())[0]);
  await server.rest();
  console.log(`
${pull.title}

  Pull request  ${pull.html_url}
  Dashboard     ${dashboard.html_url}
  Sign in       ${gitea.url}/user/login
                as ${maintainer.login}, with the password ${maintainer.password}

Comment /chartwright help or /chartwright level minor there. Merge it, and its charts are published.
Ctrl-C stops Gitea and the bot, and deletes all that they hold.`);
}

try {
  await Promise.race([play().then(() => stopped), stopped]);
} finally {
  await server?.kill();
  await gitea.close();
}
process.exit(0);
